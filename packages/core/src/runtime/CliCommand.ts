import type { NotRunning } from "@c3/ipc/ControlClient"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Args, Options } from "@effect/cli"
import type { NodeContext } from "@effect/platform-node"
import { Effect, Option } from "effect"
import type { Paths } from "./Paths.ts"

/** A flag or a positional word. The same declaration feeds the parser, `--help` and the reference. */
export interface Param<A> {
  readonly parser: Options.Options<A> | Args.Args<A>
  readonly usage: string
  readonly flag?: { readonly name: string; readonly takesValue: boolean; readonly help: string }
}

export const toggle = (name: string, help: string): Param<boolean> => ({
  parser: Options.boolean(name),
  usage: `--${name}`,
  flag: { name, takesValue: false, help },
})

export const option = (name: string, value: string, help: string): Param<string | undefined> => ({
  parser: Options.text(name).pipe(Options.optional, Options.map(Option.getOrUndefined)),
  usage: `--${name} ${value}`,
  flag: { name, takesValue: true, help },
})

export const word = (name: string): Param<string> => ({ parser: Args.text({ name }), usage: name })

export const optionalWord = (name: string): Param<string | undefined> => ({
  parser: Args.text({ name }).pipe(Args.optional, Args.map(Option.getOrUndefined)),
  usage: `[${name}]`,
})

/** All the remaining words, joined with spaces. Undefined when there are none. */
export const phrase = (name: string): Param<string | undefined> => ({
  parser: Args.text({ name }).pipe(
    Args.repeated,
    Args.map((words) => words.join(" ") || undefined),
  ),
  usage: `[${name}]`,
})

export const json: Param<boolean> = toggle("json", "Print JSON")

export type CliServices = Paths | NodeContext.NodeContext

export interface CliCommand<Values = never> {
  /** One or more words, such as `queue list`. */
  readonly name: string
  readonly synonyms?: ReadonlyArray<string>
  readonly summary: string
  readonly details?: string
  readonly params: { readonly [Key in keyof Values]: Param<Values[Key]> }
  /** A failure's message is printed, and the exit code is 1. */
  run(values: Values): Effect.Effect<unknown, Refusal | NotRunning, CliServices>
}

export type AnyCommand = CliCommand<Record<string, unknown>>

export const command = <Values>(declaration: CliCommand<Values>): AnyCommand => declaration as AnyCommand

export const wholeNumber = (flag: string, value: string): Effect.Effect<number, Refusal> =>
  /^\s*-?\d+\s*$/.test(value)
    ? Effect.succeed(Number(value))
    : refuse(`${flag} takes a whole number, not "${value}".`)
