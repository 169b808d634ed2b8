// Machines' names.
import { refuse, type Refusal } from "@c3/util/Refusal"
import { foldName, preview } from "@c3/util/Text"
import { Effect } from "effect"
import { hostname } from "node:os"

const MAX_NAME = 20

export const checkName = (given: string): Effect.Effect<string, Refusal> => {
  const name = foldName(given)
  return /^[a-z\d][a-z\d-]*$/.test(name) && name.length <= MAX_NAME
    ? Effect.succeed(name)
    : refuse(
        `"${preview(given)}" cannot name a machine. Use up to ${MAX_NAME} letters, digits or -, such as devbox.`,
      )
}

/** A valid name that resembles a host's. */
const nameFrom = (host: string): string =>
  foldName(/^[\d.]+$/.test(host) ? host : (host.split(".")[0] ?? ""))
    .replace(/[^a-z\d]+/g, "-")
    .slice(0, MAX_NAME)
    .replace(/^-|-$/g, "") || "machine"

export const localName = (): string => nameFrom(hostname())
