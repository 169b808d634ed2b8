// What to suggest for a command that c3 does not have.
import type { CliUsage } from "@c3/core/runtime/CliCommand"
import { AutoCorrect, CliConfig } from "@effect/cli"

/** Suggests a command whose name is at most two edits away, or else the help. */
export const suggestion = (all: ReadonlyArray<CliUsage>, typed: string): string => {
  const distance = (name: string): number =>
    AutoCorrect.levensteinDistance(name, typed.slice(0, 40), CliConfig.defaultConfig)
  const lengthGap = (name: string): number => Math.abs(name.length - typed.length)
  const [nearest] = all
    .flatMap(({ name, synonyms = [] }) => [name, ...synonyms])
    .map((name) => name.replace(/ .*/, ""))
    .filter((name) => distance(name) <= Math.min(2, typed.length / 2))
    .sort((left, right) => distance(left) - distance(right) || lengthGap(left) - lengthGap(right))
  return nearest ? `Did you mean: c3 ${nearest}` : "See: c3 --help"
}
