// The text of `--help`. @effect/cli's own has colour codes even in a pipe, and lists nested commands wrongly.
import type { CliUsage, Param } from "@c3/core/runtime/CliCommand"
import { VERSION } from "@c3/core/runtime/Version"
import { table } from "@c3/util/Table"
import type { CommandGroup } from "./CommandList.ts"

export const isFlag = ({ help }: Param): boolean => help !== undefined

/** The name and the positional words. */
export const synopsis = ({ name, params }: CliUsage): string =>
  [name, ...Object.values(params).flatMap((param) => (isFlag(param) ? [] : [param.usage]))].join(" ")

export const usageLine = (command: CliUsage): string =>
  `Usage: c3 ${synopsis(command)}${Object.values(command.params).some(isFlag) ? " [flags]" : ""}`

const listing = (commands: ReadonlyArray<CliUsage>): ReadonlyArray<string> =>
  table(
    commands.map((command) => [synopsis(command), command.summary]),
    "  ",
  )

export const commandsUnder = (all: ReadonlyArray<CliUsage>, name: string): ReadonlyArray<CliUsage> =>
  all.filter((command) => command.name.startsWith(`${name} `))

const GROUPS_IN_FULL = 2
const NAMES_WIDTH = 76

const namesOf = (commands: ReadonlyArray<CliUsage>): ReadonlyArray<string> =>
  [...new Set(commands.map(({ name }) => (name.startsWith("setup ") ? name : name.replace(/ .*/, ""))))]
    .join(", ")
    .match(new RegExp(`\\S.{0,${NAMES_WIDTH}}(,|$)`, "g"))
    ?.map((line) => `  ${line}`) ?? []

/** To stay short, it lists the later groups' commands only by name, unless `inFull`. */
export const overviewHelp = (groups: ReadonlyArray<CommandGroup>, inFull: boolean): ReadonlyArray<string> => [
  `c3 ${VERSION}: every coding agent you run, in one Telegram group.`,
  "New here? Run `c3 demo`, then `c3 setup`.",
  ...groups.flatMap(({ title, commands }, index) => {
    if (inFull) return ["", title, ...listing(commands)]
    if (index >= GROUPS_IN_FULL)
      return [...(index === GROUPS_IN_FULL ? [""] : []), title, ...namesOf(commands)]
    // A command's own help lists those under it.
    const parents = commands.filter(
      ({ name }) => !commands.some((parent) => name.startsWith(`${parent.name} `)),
    )
    return ["", title, ...listing(parents)]
  }),
  "",
  `For one command: c3 COMMAND --help${inFull ? "" : "    For a line on each: c3 help all"}`,
]

export const familyHelp = (commands: ReadonlyArray<CliUsage>): ReadonlyArray<string> => [
  "Commands",
  ...listing(commands),
]

export const commandHelp = (all: ReadonlyArray<CliUsage>, command: CliUsage): ReadonlyArray<string> => {
  const flags = Object.values(command.params).flatMap(({ help, usage }) => (help ? [[usage, help]] : []))
  const children = commandsUnder(all, command.name)
  return [
    usageLine(command),
    "",
    `${command.summary}.`,
    ...(command.details ? [command.details] : []),
    ...(command.synonyms ? [`Also: ${command.synonyms.map((name) => `c3 ${name}`).join(", ")}`] : []),
    ...(flags.length > 0 ? ["", "Flags", ...table(flags, "  ")] : []),
    ...(children.length > 0 ? ["", ...familyHelp(children)] : []),
  ]
}
