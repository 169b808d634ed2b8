// The CLI's commands as plain data. The build saves this list, so that help and parsing load no feature.
import type { CliUsage, LocalCommand } from "@c3/core/runtime/CliCommand"
import { cliEndpoint } from "@c3/core/runtime/Endpoints"
import type { Feature } from "@c3/core/runtime/Feature"
import type { BrokerCommand } from "@c3/core/runtime/Operation"
import { Array as Arrays } from "effect"

/** A local command has the index of its feature. */
export type ListedCommand =
  | (BrokerCommand & { readonly endpoint: string })
  | (CliUsage & Pick<LocalCommand, "runsUntilStopped"> & { readonly feature: number })

export interface CommandGroup {
  readonly title: string
  readonly commands: ReadonlyArray<ListedCommand>
}

/** A newcomer needs these first, in this order, whichever features bring them. */
const FIRST_STEPS = [
  "demo",
  "up",
  "setup",
  "setup token",
  "setup pair",
  "setup finish",
  "setup keys",
  "pair",
  "install",
  "uninstall",
  "import",
]

/** Features with the same title share a group. */
export const listCommands = (features: ReadonlyArray<Feature>): ReadonlyArray<CommandGroup> => {
  const all = features.flatMap(({ title, operations, localCommands }, feature) =>
    [
      ...operations
        .flatMap(({ cliCommands }) => cliCommands)
        .map((it) => ({ ...it, endpoint: cliEndpoint(it.name).name })),
      ...localCommands.map(({ flagsOf, params, ...usage }): ListedCommand => {
        const borrowed = flagsOf?.(features).map((step) => step.params) ?? []
        return { ...usage, feature, params: Object.assign({}, params, ...borrowed) }
      }),
    ].map((command) => ({ ...command, title })),
  )
  const rest = all.filter(({ name }) => !FIRST_STEPS.includes(name))
  return Object.entries({
    "Getting started": FIRST_STEPS.flatMap((first) => all.filter(({ name }) => name === first)),
    ...Arrays.groupBy(rest, ({ title }) => title),
  }).map(([title, commands]) => ({ title, commands }))
}
