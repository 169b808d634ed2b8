// Declares a command of the `c3` program. The declaration feeds the parser, `--help` and the reference.
import { refuse, type Refusal } from "@c3/util/Refusal"
import type { FileSystem, Path, Terminal } from "@effect/platform"
import { Effect } from "effect"
import type { Feature, Features } from "./Feature.ts"
import type { Paths } from "./Paths.ts"

/** A flag or a positional word whose value is an `A`. It is plain data, so the build can list it. */
export interface Param<A = unknown> {
  readonly kind: "toggle" | "option" | "word" | "optionalWord" | "phrase"
  readonly name: string
  readonly usage: string
  /** Only flags have it. */
  readonly help?: string
  /** Never set. It carries the type. */
  readonly value?: A
}

export type Params<Values> = { readonly [Key in keyof Values]: Param<Values[Key]> }

export const toggle = (name: string, help: string): Param<boolean> => ({
  kind: "toggle",
  name,
  usage: `--${name}`,
  help,
})

export const option = (name: string, value: string, help: string): Param<string | undefined> => ({
  kind: "option",
  name,
  usage: `--${name} ${value}`,
  help,
})

export const word = (name: string): Param<string> => ({ kind: "word", name, usage: name })

export const optionalWord = (name: string): Param<string | undefined> => ({
  kind: "optionalWord",
  name,
  usage: `[${name}]`,
})

/** All the remaining words, joined with spaces. Undefined when there are none. */
export const phrase = (name: string): Param<string | undefined> => ({
  kind: "phrase",
  name,
  usage: `[${name}]`,
})

export const json: Param<boolean> = toggle("json", "Print JSON")
export const dryRun: Param<boolean> = toggle("dry-run", "Say what would change, and change nothing")

export interface CliUsage<Values = Record<string, unknown>> {
  /** One or more words, such as `queue list`. */
  readonly name: string
  readonly synonyms?: ReadonlyArray<string>
  readonly summary: string
  readonly details?: string
  readonly params: Params<Values>
}

type CliServices = Paths | Features | Terminal.Terminal | FileSystem.FileSystem | Path.Path

/** A failure's message is printed, and the exit code is 1. */
export type CliEffect<A = unknown> = Effect.Effect<A, { readonly message: string }, CliServices>

/** Runs in the CLI's own process, since it needs the terminal or must work with no broker. Otherwise write an `operation`. */
export interface LocalCommand<Values = Record<string, unknown>> extends CliUsage<Values> {
  /** Other features' steps whose flags the command takes too. */
  readonly flagsOf?: (features: ReadonlyArray<Feature>) => ReadonlyArray<{ readonly params?: object }>
  /** Ctrl-C is how it is meant to end, so that is no failure. */
  readonly runsUntilStopped?: boolean
  run(values: NoInfer<Values>): CliEffect
}

export const command = <Values>(declaration: LocalCommand<Values>): LocalCommand =>
  declaration as LocalCommand

/** A function whose module is loaded at the first call, so that the broker and other commands do not pay for it. */
export const lazy =
  <Args extends Array<unknown>, A, E, R>(load: () => Promise<(...args: Args) => Effect.Effect<A, E, R>>) =>
  (...args: Args): Effect.Effect<A, E, R> =>
    Effect.flatMap(Effect.promise(load), (run) => run(...args))

export const wholeNumber = (flag: string, value: string): Effect.Effect<number, Refusal> =>
  /^\s*-?\d+\s*$/.test(value)
    ? Effect.succeed(Number(value))
    : refuse(`${flag} takes a whole number, not "${value}".`)
