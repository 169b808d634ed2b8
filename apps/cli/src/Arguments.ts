// Works out what the arguments ask for. It loads no library, so that help and short commands start quickly.
import type { Values } from "@c3/client/CommandCall"
import { VERSION } from "@c3/core/runtime/Version"
import { parseSwitch } from "@c3/util/Words"
import type { CommandGroup, ListedCommand } from "./CommandList.ts"
import { commandHelp, commandsUnder, familyHelp, isFlag, overviewHelp, usageLine } from "./Help.ts"
import { replacementOf } from "./Replaced.ts"

export type Wish =
  | { readonly _tag: "Help"; readonly lines: ReadonlyArray<string> }
  | { readonly _tag: "Misuse"; readonly lines: ReadonlyArray<string> }
  | { readonly _tag: "Unknown"; readonly typed: string }
  | { readonly _tag: "Run"; readonly command: ListedCommand; readonly values: Values }

export const USAGE_ERROR = 2
/** As in a shell. It keeps `c3 backup && rm …` from going on after Ctrl-C. */
export const INTERRUPTED = 130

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

/**
 * A failure is a sentence for the person. @effect/cli's parser would take an unknown flag for a word, and the word
 * after a toggle for its value.
 */
const parse = ({ name: command, params }: ListedCommand, args: Array<string>): Values | string => {
  const flags = Object.entries(params).filter(([, param]) => isFlag(param))
  const values: Record<string, Values[string]> = {}
  for (const [key, { kind }] of flags) values[key] = kind === "toggle" ? false : undefined
  const words: Array<string> = []
  for (let arg = args.shift(); arg !== undefined && arg !== "--"; arg = args.shift()) {
    const [, name, inline] = /^(?:--|[–—]-?)([a-z][\w-]*)(?:=(.*))?$/is.exec(arg) ?? []
    const [key, flag] = flags.find(([, it]) => name && it.name === normalize(name)) ?? []
    if (name === undefined) words.push(arg)
    else if (key === undefined) return `c3 ${command} has no flag --${name}.`
    else {
      const isToggle = flag?.kind === "toggle"
      values[key] = isToggle ? parseSwitch(inline ?? "on") : (inline ?? args.shift())
      if (values[key] === undefined) return `--${name} needs ${isToggle ? "on or off" : "a value"}.`
    }
  }
  const rest = [...words, ...args]
  for (const [key, param] of Object.entries(params)) {
    if (isFlag(param)) continue
    values[key] = param.kind === "phrase" ? rest.splice(0).join(" ") || undefined : rest.shift()
    if (param.kind === "word" && values[key] === undefined) return `c3 ${command} needs ${param.name}.`
  }
  return rest.length > 0 ? `c3 ${command} does not take "${rest[0]}".` : values
}

export const noCommand = (typed: string, hint: string): string => `c3 has no command "${typed}". ${hint}`

const help = (lines: ReadonlyArray<string>): Wish => ({ _tag: "Help", lines })
const misuse = (...lines: ReadonlyArray<string>): Wish => ({ _tag: "Misuse", lines })

export const readArguments = (groups: ReadonlyArray<CommandGroup>, given: ReadonlyArray<string>): Wish => {
  const all = groups.flatMap(({ commands }) => commands)
  const end = given.includes("--") ? given.indexOf("--") : given.length
  const args = given.filter(
    (arg, at) => at >= end || !(/^(-h|(--|[–—])help)$/i.test(arg) || (at === 0 && arg === "help")),
  )
  const wantsHelp = args.length < given.length
  const [first = ""] = args
  if (args.length === 0 || (wantsHelp && /^(--)?all$/i.test(first)))
    return help(overviewHelp(groups, args.length > 0))
  const replacement = replacementOf(first)
  if (replacement) return misuse(noCommand(first, replacement))
  if (/^(-v|(--|[–—])?version)$/i.test(first)) return help([VERSION])
  const [command, rest = []] = findCommand(all, args) ?? []
  if (command) {
    if (wantsHelp) return help(commandHelp(all, command))
    const values = parse(command, rest)
    return typeof values === "string"
      ? misuse(values, usageLine(command), `More: c3 ${command.name} --help`)
      : { _tag: "Run", command, values }
  }
  const family = commandsUnder(all, first.toLowerCase())
  if (family.length === 0) return { _tag: "Unknown", typed: first }
  return wantsHelp
    ? help(familyHelp(family))
    : misuse(`c3 ${first} needs one of these.`, ...familyHelp(family))
}
