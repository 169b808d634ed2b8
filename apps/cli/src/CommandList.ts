// The CLI's commands as plain data. The build saves this list, so that help and parsing load no feature.
import type { CliUsage } from "@c3/core/runtime/CliCommand"
import type { Feature } from "@c3/core/runtime/Feature"
import type { BrokerCommand } from "@c3/core/runtime/Operation"

/** A local command has the index of its feature. */
export type ListedCommand = BrokerCommand | (CliUsage & { readonly feature: number })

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

export const listCommands = (features: ReadonlyArray<Feature>): ReadonlyArray<CommandGroup> => {
  const groups = features.map(({ title, operations, localCommands }, feature): CommandGroup => ({
    title,
    commands: [
      ...operations.flatMap(({ cliCommands }) => cliCommands),
      ...localCommands.map((it) => ({ ...it, feature })),
    ],
  }))
  const all = groups.flatMap(({ commands }) => commands)
  return [
    {
      title: "Getting started",
      commands: FIRST_STEPS.flatMap((first) => all.filter(({ name }) => name === first)),
    },
    ...groups.map(({ title, commands }) => ({
      title,
      commands: commands.filter(({ name }) => !FIRST_STEPS.includes(name)),
    })),
  ].filter(({ commands }) => commands.length > 0)
}
