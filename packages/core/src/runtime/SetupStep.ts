// What a feature adds to `c3 setup`, which sets up one channel and then connects the agents.
import type { JsonObject } from "@c3/util/JsonFile"
import type { CliEffect, Params } from "./CliCommand.ts"
import type { Feature } from "./Feature.ts"

type Flags = Record<string, unknown>

interface AgentsOutcome {
  readonly failures: ReadonlyArray<string>
  /** The steps that attach a session. `target` is what follows "attach". */
  readonly howToAttach: (target: string) => ReadonlyArray<string>
}

export type ConnectAgents = CliEffect<AgentsOutcome>

export interface ChannelStep<Values = Flags> {
  /** Completes "sets up only …". */
  readonly name: string
  /** Its line in the menu. */
  readonly choice: string
  /** Chosen without asking when it is set up already, or when there is no terminal. */
  readonly isDefault?: boolean
  /** Giving any of these flags chooses this channel. */
  readonly params: Params<Values>
  readonly isSetUp: (config: JsonObject) => boolean
  /** It runs `connectAgents` once the broker is up. */
  run(values: NoInfer<Values>, connectAgents: ConnectAgents): CliEffect
}

export interface SetupSteps {
  /** Runs before the default channel is set up, and may write the config. */
  readonly before?: () => CliEffect
  readonly channel?: ChannelStep
  readonly agents?: {
    readonly params?: Params<Flags>
    /** Runs first of all, so that a mistyped flag does not surface at the very end. */
    check?(values: Flags): CliEffect
    run(values: Flags): CliEffect<AgentsOutcome | void>
  }
  /** Offers to start c3 at login. It comes before the extras. */
  readonly service?: () => CliEffect
  /** Something optional that setup ends by offering. It asks only at a terminal, and says nothing if it is done. */
  readonly extra?: () => CliEffect
  /** What a newcomer may choose in place of a channel. It also runs when there is no terminal to ask at. */
  readonly demo?: { readonly choice: string; readonly run: () => CliEffect }
}

export const channelStep = <Values>(step: ChannelStep<Values>): ChannelStep => step as ChannelStep

export const stepsOf = <Kind extends keyof SetupSteps>(features: ReadonlyArray<Feature>, kind: Kind) =>
  features.map(({ setup }) => setup[kind]).filter((step) => step !== undefined)

/** In the menu's order, which has the default last. */
export const channelSteps = (features: ReadonlyArray<Feature>): ReadonlyArray<ChannelStep> =>
  stepsOf(features, "channel").sort((left, right) => Number(!right.isDefault) - Number(!left.isDefault))
