// What the features' setup steps share.
import { Config } from "@c3/core/runtime/Config"
import type { Section } from "@c3/core/runtime/ConfigKeys"
import { allFeatures } from "@c3/core/runtime/Feature"
import { Hooks } from "@c3/core/runtime/Hooks"
import { configFile, Paths } from "@c3/core/runtime/Paths"
import { type ConnectAgents, stepsOf } from "@c3/core/runtime/SetupStep"
import { ReloadConfig } from "@c3/core/status/Api"
import { Effect, Layer } from "effect"
import { ensureRunning } from "./BrokerProcess.ts"
import { callBroker } from "./ControlClient.ts"
import { print } from "./Output.ts"

/** The config as it is on disk now. Setup reads it afresh each time, since the broker writes it too. */
export const openConfig = (...sections: ReadonlyArray<Section<unknown>>) =>
  Effect.flatMap(Paths, (paths) =>
    Effect.provide(Config, Layer.provide(Config.layer(configFile(paths), sections), Hooks.layer)),
  )

export const startOrReload = Effect.zipRight(ensureRunning, callBroker(ReloadConfig, {}))

/** Checks the flags of every feature's `agents` step, and returns the effect that runs those steps. */
export const prepareAgentSteps = Effect.fnUntraced(function* (values: Record<string, unknown>) {
  const steps = stepsOf(yield* allFeatures, "agents")
  for (const step of steps) if (step.check) yield* step.check(values)
  return Effect.map(Effect.all(steps.map((step) => step.run(values))), (outcomes) => ({
    failures: outcomes.flatMap((it) => it?.failures ?? []),
    howToAttach: (target) => outcomes.flatMap((it) => it?.howToAttach(target) ?? []),
  })) satisfies ConnectAgents
})

/** An offer that fails is reported, and setup goes on, since c3 works without it. */
const offer = Effect.fnUntraced(function* (kind: "service" | "extra") {
  for (const step of stepsOf(yield* allFeatures, kind))
    yield* Effect.catchAll(step(), ({ message }) => print(`! ${message}`))
})
export const offerService = offer("service")
export const offerExtras = Effect.zipRight(offerService, offer("extra"))

export const nextSteps = (...steps: ReadonlyArray<string>): string =>
  ["\nc3 is set up and running. Next:", ...steps.map((it, at) => `  ${at + 1}. ${it.trim()}`)].join("\n")
