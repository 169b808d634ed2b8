import { print } from "@c3/client/Output"
import type { CliServices, Param } from "@c3/core/runtime/CliCommand"
import { VERSION } from "@c3/core/runtime/Version"
import { Args, CliConfig, Command, CommandDescriptor, HelpDoc, Options } from "@effect/cli"
import { Console, Effect, Either, Option } from "effect"
import { stripVTControlCharacters } from "node:util"
import { type CommandGroup, type ListedCommand } from "./CommandList.ts"
import { commandHelp, commandsUnder, familyHelp, isFlag, overviewHelp, usageLine } from "./Help.ts"
import { useProxy } from "./Proxy.ts"
// Reads the arguments, and prints help or runs a command.
import { runCommand, type Values } from "./RunCommand.ts"
import { replacementOf, suggestion } from "./Unknown.ts"

const USAGE_ERROR = 2

const fail = (code: number, ...lines: ReadonlyArray<string>): Effect.Effect<void> =>
  Effect.zipRight(
    Console.error(lines.join("\n")),
    Effect.sync(() => void (process.exitCode = code)),
  )

/** The command with the longest name that starts the arguments. `install-claude` is `install claude`. */
const findCommand = (
  all: ReadonlyArray<ListedCommand>,
  args: ReadonlyArray<string>,
): { readonly command: ListedCommand; readonly rest: ReadonlyArray<string> } | undefined => {
  for (let length = Math.min(3, args.length); length > 0; length--) {
    const typed = args.slice(0, length).join(" ").toLowerCase().replaceAll("_", "-")
    const command = all.find(({ name, synonyms = [] }) => name === typed || synonyms.includes(typed))
    if (command) return { command, rest: args.slice(length) }
  }
  const [, verb, host] = /^((?:un)?install)-(.+)$/i.exec(args[0] ?? "") ?? []
  return verb && host ? findCommand(all, [verb, host, ...args.slice(1)]) : undefined
}

/** Puts flags first, each with its value, because the parser takes an unknown flag for a word and a word for a value. */
const arrange = (
  command: ListedCommand,
  args: ReadonlyArray<string>,
): Either.Either<Array<string>, string> => {
  const flags = Object.values(command.params).filter(isFlag)
  const given: Array<string> = []
  const words: Array<string> = []
  const rest = [...args]
  for (let arg = rest.shift(); arg !== undefined; arg = rest.shift()) {
    if (arg === "--") words.push(...rest.splice(0))
    else {
      const [, name, inline] = /^(?:--|[–—]-?)([a-z][\w-]*)(?:=(.*))?$/is.exec(arg) ?? []
      const flag = flags.find((it) => it.name === name?.toLowerCase().replaceAll("_", "-"))
      if (name !== undefined && !flag) return Either.left(`c3 ${command.name} has no flag --${name}.`)
      const value = inline ?? (flag?.kind === "option" ? rest.shift() : "true")
      if (value === undefined) return Either.left(`--${name} needs a value.`)
      if (flag) given.push(`--${flag.name}`, value)
      else words.push(arg)
    }
  }
  return Either.right(words.length > 0 ? [...given, "--", ...words] : given)
}

const parserOf = ({ kind, name }: Param): Options.Options<unknown> | Args.Args<unknown> => {
  switch (kind) {
    case "toggle":
      return Options.boolean(name)
    case "option":
      return Options.text(name).pipe(Options.optional, Options.map(Option.getOrUndefined))
    case "word":
      return Args.text({ name })
    case "optionalWord":
      return Args.text({ name }).pipe(Args.optional, Args.map(Option.getOrUndefined))
    case "phrase":
      return Args.text({ name }).pipe(
        Args.repeated,
        Args.map((words) => words.join(" ") || undefined),
      )
  }
}

const execute = Effect.fnUntraced(function* (command: ListedCommand, args: ReadonlyArray<string>) {
  const misused = (problem: string): Effect.Effect<void> =>
    fail(USAGE_ERROR, problem, usageLine(command), `More: c3 ${command.name} --help`)
  const arranged = arrange(command, args)
  if (Either.isLeft(arranged)) return yield* misused(arranged.left)
  const parsers = Object.fromEntries(
    Object.entries(command.params).map(([key, param]) => [key, parserOf(param)]),
  )
  const parsed = yield* Effect.either(
    CommandDescriptor.parse(
      Command.make("c3", parsers).descriptor,
      ["c3", ...arranged.right],
      CliConfig.defaultConfig,
    ),
  )
  if (Either.isLeft(parsed))
    return yield* misused(
      stripVTControlCharacters(HelpDoc.toAnsiText(parsed.left.error))
        .trim()
        .replace(/^Missing argument <(.*)>/, `c3 ${command.name} needs $1.`),
    )
  if (parsed.right._tag === "BuiltIn") return yield* misused("Those arguments are not understood.")
  const [extra] = parsed.right.leftover
  if (extra !== undefined) return yield* misused(`c3 ${command.name} does not take "${extra}".`)
  yield* Effect.catchAll(
    Effect.zipRight(useProxy(process.env), runCommand(command, parsed.right.value as Values)),
    ({ message }) => fail(1, message),
  )
})

export const runCli = (
  groups: ReadonlyArray<CommandGroup>,
  given: ReadonlyArray<string>,
): Effect.Effect<void, never, CliServices> => {
  const all = groups.flatMap(({ commands }) => commands)
  const end = given.includes("--") ? given.indexOf("--") : given.length
  const args = given.filter(
    (arg, at) => at >= end || !(/^(-h|(--|[–—])help)$/i.test(arg) || (at === 0 && arg === "help")),
  )
  const wantsHelp = args.length < given.length
  const [first = ""] = args
  if (args.length === 0 || (wantsHelp && /^(--)?all$/i.test(first)))
    return print(...overviewHelp(groups, args.length > 0))
  const unknown = (hint: string): Effect.Effect<void> =>
    fail(USAGE_ERROR, `c3 has no command "${first}". ${hint}`)
  const replacement = replacementOf(first)
  if (replacement) return unknown(replacement)
  if (/^(-v|(--|[–—])?version)$/i.test(first)) return print(VERSION)
  const found = findCommand(all, args)
  if (found) return wantsHelp ? print(...commandHelp(all, found.command)) : execute(found.command, found.rest)
  const family = commandsUnder(all, first.toLowerCase())
  if (family.length === 0) return unknown(suggestion(all, first))
  return wantsHelp
    ? print(...familyHelp(family))
    : fail(USAGE_ERROR, `c3 ${first} needs one of these.`, ...familyHelp(family))
}
