// Runs an operation's CLI command in the broker, and prints the answer.
import { lazy } from "@c3/core/runtime/CliCommand"
import { cliEndpoint } from "@c3/core/runtime/Endpoints"
import type { BrokerCommand } from "@c3/core/runtime/Operation"
import { configFile, Paths } from "@c3/core/runtime/Paths"
import { refuse } from "@c3/util/Refusal"
import { Console, Effect, Either } from "effect"
import { existsSync } from "node:fs"
import { callLockHolder, ensureRunning } from "./BrokerProcess.ts"
import { callBroker } from "./ControlClient.ts"
import { print } from "./Output.ts"

export type Values = Readonly<Record<string, string | boolean | undefined>>

const callOffline = lazy(async () => (await import("./Offline.ts")).callOffline)

export const runInBroker = Effect.fnUntraced(function* (
  { name, whenStopped }: BrokerCommand,
  values: Values,
) {
  // The shell may stand in a worktree that has just been merged or discarded.
  const cwd = Either.getOrUndefined(Either.try(() => process.cwd()))
  const call = [cliEndpoint(name), { values, cwd, timezone: process.env.TZ, pid: process.pid }] as const
  const isSetUp = existsSync(configFile(yield* Paths))
  if (whenStopped === "start") yield* ensureRunning
  const { text, raw } = yield* whenStopped === "offline"
    ? Effect.catchTag(callLockHolder(...call), "NotRunning", () => callOffline(...call))
    : Effect.catchTag(callBroker(...call), "NotRunning", (error) =>
        refuse(isSetUp ? error.message : "c3 is not set up. Run: c3 setup"),
      )
  if (text !== "") yield* raw && !process.stdout.isTTY ? Console.log(text) : print(text)
})
