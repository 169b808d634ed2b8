import { holdLock } from "@c3/client/Lock"
import { coreLayer } from "@c3/core/Core"
import { type Endpoint, Endpoints } from "@c3/core/runtime/Endpoints"
import { Lifecycle } from "@c3/core/runtime/Lifecycle"
import { configFile, databaseFile, Paths } from "@c3/core/runtime/Paths"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect, Schema } from "effect"
import { featureTables } from "../../../../apps/cli/src/Features.ts"
import { makePrivate } from "./Daemon.ts"

/** Runs one of core's endpoints under the broker's lock, with no channel, so nothing is polled, pushed or sent. */
export const callOffline = Effect.fnUntraced(function* <Request, Response, RequestJson, ResponseJson>(
  { name, request, response }: Endpoint<Request, Response, RequestJson, ResponseJson>,
  body: Request,
): Effect.fn.Return<Response, Refusal, Paths> {
  const paths = yield* Paths
  const call = Effect.gen(function* () {
    yield* (yield* Lifecycle).close
    return Schema.decodeUnknownSync(response)(
      yield* (yield* Endpoints).call(name, Schema.encodeSync(request)(body)),
    )
  })
  const core = coreLayer({
    configFile: configFile(paths),
    sections: [],
    database: databaseFile(paths),
    tables: featureTables,
  })
  return yield* Effect.zipRight(makePrivate(paths), holdLock(paths)).pipe(
    Effect.zipRight(Effect.provide(call, core)),
    Effect.scoped,
    Effect.catchTag("AlreadyRunning", () =>
      refuse("c3 is just starting or stopping. Try again in a moment."),
    ),
  )
})
