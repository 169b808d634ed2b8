// Runs one of core's CLI commands with no broker: under its lock, and with no channel, so nothing is polled or sent.
import { brokerLayer } from "@c3/core/Broker"
import { core } from "@c3/core/Feature"
import { type cliEndpoint, Endpoints } from "@c3/core/runtime/Endpoints"
import { allTables } from "@c3/core/runtime/Feature"
import { Lifecycle } from "@c3/core/runtime/Lifecycle"
import { Paths } from "@c3/core/runtime/Paths"
import { refuse } from "@c3/util/Refusal"
import { Effect, Schema } from "effect"
import { holdLock } from "./Lock.ts"

export const callOffline = Effect.fnUntraced(function* (
  { name, output }: ReturnType<typeof cliEndpoint>,
  body: object,
) {
  yield* Effect.catchTag(holdLock(yield* Paths), "AlreadyRunning", () =>
    refuse("c3 is just starting or stopping. Try again in a moment."),
  )
  const call = Effect.gen(function* () {
    yield* (yield* Lifecycle).close
    return Schema.decodeUnknownSync(output)(yield* (yield* Endpoints).call(name, body))
  })
  return yield* Effect.provide(call, brokerLayer([{ ...core, tables: yield* allTables }]))
}, Effect.scoped)
