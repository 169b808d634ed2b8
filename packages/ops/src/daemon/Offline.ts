import { holdLock } from "@c3/client/Lock"
import { brokerLayer } from "@c3/core/Broker"
import { core } from "@c3/core/Feature"
import { type Endpoint, Endpoints } from "@c3/core/runtime/Endpoints"
import { allTables, type Features } from "@c3/core/runtime/Feature"
import { Lifecycle } from "@c3/core/runtime/Lifecycle"
import { Paths } from "@c3/core/runtime/Paths"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect, Schema } from "effect"
import { makePrivate } from "./Daemon.ts"

/** Runs one of core's endpoints under the broker's lock, with no channel, so nothing is polled, pushed or sent. */
export const callOffline = Effect.fnUntraced(function* <Request, Response, RequestJson, ResponseJson>(
  { name, input, output }: Endpoint<Request, Response, RequestJson, ResponseJson>,
  body: Request,
): Effect.fn.Return<Response, Refusal, Features | Paths> {
  const paths = yield* Paths
  const call = Effect.gen(function* () {
    yield* (yield* Lifecycle).close
    return Schema.decodeUnknownSync(output)(
      yield* (yield* Endpoints).call(name, Schema.encodeSync(input)(body)),
    )
  })
  const offline = brokerLayer([{ ...core, tables: yield* allTables }])
  return yield* Effect.zipRight(makePrivate(paths), holdLock(paths)).pipe(
    Effect.zipRight(Effect.provide(call, offline)),
    Effect.scoped,
    Effect.catchTag("AlreadyRunning", () =>
      refuse("c3 is just starting or stopping. Try again in a moment."),
    ),
  )
})
