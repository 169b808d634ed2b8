// Runs an operation's CLI command in the broker, and prints the answer.
import { lazy } from "@c3/core/runtime/CliCommand"
import { cliEndpoint } from "@c3/core/runtime/Endpoints"
import type { BrokerCommand } from "@c3/core/runtime/Operation"
import { configFile, Paths } from "@c3/core/runtime/Paths"
import { refuse } from "@c3/util/Refusal"
import { Console, Effect } from "effect"
import { existsSync } from "node:fs"
import { callLockHolder, ensureRunning } from "./BrokerProcess.ts"
import { outputOf, requestOf, type Values } from "./CommandCall.ts"
import { callBroker } from "./ControlClient.ts"

const callOffline = lazy(async () => (await import("./Offline.ts")).callOffline)

export const runInBroker = Effect.fnUntraced(function* (
  { name, whenStopped }: BrokerCommand,
  values: Values,
) {
  const call = [cliEndpoint(name), requestOf(values)] as const
  const isSetUp = existsSync(configFile(yield* Paths))
  if (whenStopped === "start") yield* ensureRunning
  const answer = yield* whenStopped === "offline"
    ? Effect.catchTag(callLockHolder(...call), "NotRunning", () => callOffline(...call))
    : Effect.catchTag(callBroker(...call), "NotRunning", (error) =>
        refuse(isSetUp ? error.message : "c3 is not set up. Run: c3 setup"),
      )
  if (answer.text !== "") yield* Console.log(outputOf(answer))
})
