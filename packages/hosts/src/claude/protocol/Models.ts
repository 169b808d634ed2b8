// Names Claude's models for people.
import type { Facts } from "@c3/core/ports/Facts"
import { String as Strings } from "effect"

/** "sonnet[1m]" reads "Sonnet (1M context)". */
export const aliasLabel = (alias: string): string =>
  alias === "opusplan"
    ? "Opus to plan, then Sonnet"
    : Strings.capitalize(alias).replace("[1m]", " (1M context)")

/** "claude-sonnet-5-6" has the id "sonnet", which /model takes, and the label "Sonnet 5.6". */
export const modelOf = (name: string): NonNullable<Facts["model"]> => {
  const [, family, major, minor] = /claude-([a-z]+)-(\d+)(?:-(\d\d?))?(?!\d)/.exec(name) ?? []
  if (family === undefined) return { id: name, label: name }
  const long = name.endsWith("[1m]") ? "[1m]" : ""
  return { id: family + long, label: aliasLabel(`${family} ${major}${minor ? `.${minor}` : ""}${long}`) }
}
