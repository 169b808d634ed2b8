// What a package brings to the broker and the CLI. `apps/cli/src/Features.ts` is the one list of them.
import { Context, Effect, Layer, type Scope } from "effect"
import type { Tables } from "../ports/Tables.ts"
import type { LocalCommand } from "./CliCommand.ts"
import type { Section } from "./ConfigKeys.ts"
import type { Checks } from "./Finding.ts"
import type { Operation } from "./Operation.ts"
import type { SetupSteps } from "./SetupStep.ts"

/** It provides the services `Out`, and needs `In` from core and from the features before it. */
export interface Feature<Out = never, In = unknown> {
  /** The heading of its commands in `c3 --help`, and of its keys in the reference. */
  readonly title: string
  readonly sections: ReadonlyArray<Section<unknown>>
  readonly tables: ReadonlyArray<Tables>
  readonly layer: Layer.Layer<Out, never, In>
  readonly operations: ReadonlyArray<Operation<In | Out>>
  /** Resumes the work of the last run, once every feature is built. After a crash it runs again, so it must be safe to repeat. */
  readonly start: Effect.Effect<unknown, never, In | Out | Scope.Scope>
  readonly localCommands: ReadonlyArray<LocalCommand>
  /** For `c3 doctor`. */
  readonly checks: Checks
  /** For `c3 setup`. */
  readonly setup: SetupSteps
}

type Needs<Ops> = Ops extends ReadonlyArray<infer One> ? (One extends Operation<infer R> ? R : never) : never

/** Fills in what a feature does not have, and infers the services that it needs. */
export const feature = <
  Out = never,
  In = never,
  StartIn = never,
  Ops extends ReadonlyArray<Pick<Operation, "cliCommands">> = [],
>(
  given: Partial<Omit<Feature, "layer" | "operations" | "start">> & {
    readonly title: string
    readonly layer?: Layer.Layer<Out, never, In>
    readonly operations?: Ops
    readonly start?: Effect.Effect<unknown, never, StartIn>
  },
) =>
  ({
    sections: [],
    tables: [],
    layer: Layer.empty,
    operations: [],
    start: Effect.void,
    localCommands: [],
    checks: {},
    setup: {},
    ...given,
  }) as unknown as Feature<Out, In | Exclude<StartIn | Needs<Ops>, Out | Scope.Scope>>

/** Loads every feature. That takes a while, so only commands that need them all do it. */
export class Features extends Context.Tag("c3/core/Features")<
  Features,
  Effect.Effect<ReadonlyArray<Feature>>
>() {}

export const allFeatures: Effect.Effect<ReadonlyArray<Feature>, never, Features> = Effect.flatten(Features)

export const allSections = Effect.map(allFeatures, (all) => all.flatMap(({ sections }) => sections))
export const allTables = Effect.map(allFeatures, (all) => all.flatMap(({ tables }) => tables))
