// Reads the arguments, and prints help or runs a command.
import { runInBroker, type Values } from "@c3/client/BrokerCommand"
import { fail, print } from "@c3/client/Output"
import type { CliServices, Param } from "@c3/core/runtime/CliCommand"
import { VERSION } from "@c3/core/runtime/Version"
import { parseSwitch } from "@c3/util/Words"
import { Args, CliConfig } from "@effect/cli"
import { Effect, Option, Record } from "effect"
import type { CommandGroup, ListedCommand } from "./CommandList.ts"
import { loadFeature } from "./Features.ts"
import { commandHelp, commandsUnder, familyHelp, isFlag, overviewHelp, usageLine } from "./Help.ts"
import { useProxy } from "./Proxy.ts"
import { replacementOf, suggestion } from "./Unknown.ts"

const USAGE_ERROR = 2

const normalize = (typed: string): string => typed.toLowerCase().replaceAll("_", "-")

/** The command with the longest name that starts the arguments. `install-claude` is `install claude`. */
const findCommand = (
  all: ReadonlyArray<ListedCommand>,
  args: ReadonlyArray<string>,
): readonly [command: ListedCommand, rest: Array<string>] | undefined => {
  for (let length = Math.min(3, args.length); length > 0; length--) {
    const typed = normalize(args.slice(0, length).join(" "))
    const command = all.find(({ name, synonyms = [] }) => name === typed || synonyms.includes(typed))
    if (command) return [command, args.slice(length)]
  }
  const [, verb, host] = /^((?:un)?install)-(.+)$/i.exec(args[0] ?? "") ?? []
  return verb && host ? findCommand(all, [verb, host, ...args.slice(1)]) : undefined
}

const wordParser = ({ kind, name }: Param): Args.Args<string | undefined> => {
  const word = Args.text({ name })
  if (kind === "phrase") return Args.map(Args.repeated(word), (words) => words.join(" ") || undefined)
  return kind === "word" ? word : Args.map(Args.optional(word), Option.getOrUndefined)
}

/**
 * @effect/cli binds the words. The flags are read here, as its `Options` take an unknown flag for a word, and the
 * word after a toggle for its value. A failure is a sentence for the person.
 */
const parse = Effect.fnUntraced(function* ({ name: command, params }: ListedCommand, args: Array<string>) {
  const [positional, flags] = Record.partition(params, isFlag)
  const values = Record.map(flags, ({ kind }): Values[string] => (kind === "toggle" ? false : undefined))
  const words: Array<string> = []
  for (let arg = args.shift(); arg !== undefined && arg !== "--"; arg = args.shift()) {
    const [, name, inline] = /^(?:--|[–—]-?)([a-z][\w-]*)(?:=(.*))?$/is.exec(arg) ?? []
    const [key, flag] = Object.entries(flags).find(([, it]) => name && it.name === normalize(name)) ?? []
    if (name === undefined) words.push(arg)
    else if (key === undefined) return yield* Effect.fail(`c3 ${command} has no flag --${name}.`)
    else {
      const isToggle = flag?.kind === "toggle"
      values[key] = isToggle ? parseSwitch(inline ?? "on") : (inline ?? args.shift())
      if (values[key] === undefined)
        return yield* Effect.fail(`--${name} needs ${isToggle ? "on or off" : "a value"}.`)
    }
  }
  let rest = [...words, ...args]
  for (const [key, param] of Object.entries(positional))
    [rest, values[key]] = yield* Effect.mapError(
      Args.validate(wordParser(param), rest, CliConfig.defaultConfig),
      () => `c3 ${command} needs ${param.name}.`,
    )
  return rest.length > 0 ? yield* Effect.fail(`c3 ${command} does not take "${rest[0]}".`) : values
})

const run = Effect.fnUntraced(function* (command: ListedCommand, values: Values) {
  yield* useProxy(process.env)
  if (!("feature" in command)) return yield* runInBroker(command, values)
  for (const it of (yield* loadFeature(command.feature)).localCommands)
    if (it.name === command.name) yield* it.run(values)
})

const execute = (command: ListedCommand, args: Array<string>) =>
  Effect.matchEffect(parse(command, args), {
    onFailure: (problem) => fail(USAGE_ERROR, problem, usageLine(command), `More: c3 ${command.name} --help`),
    onSuccess: (values) => Effect.catchAll(run(command, values), ({ message }) => fail(1, message)),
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
  if (found) return wantsHelp ? print(...commandHelp(all, found[0])) : execute(...found)
  const family = commandsUnder(all, first.toLowerCase())
  if (family.length === 0) return unknown(suggestion(all, first))
  return wantsHelp
    ? print(...familyHelp(family))
    : fail(USAGE_ERROR, `c3 ${first} needs one of these.`, ...familyHelp(family))
}
