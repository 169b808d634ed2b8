// Has c3's plugin in a host's terminal do jobs. A job is a notification, and its answer comes as a `hook` call.
import type { Adapter } from "@c3/core/ports/HostDriver"
import { refuse, Refusal } from "@c3/util/Refusal"
import { Duration, Effect, Schema } from "effect"
import { randomUUID } from "node:crypto"
import { maybe } from "./Decoder.ts"
import { makeJobQueue } from "./JobQueue.ts"
import { makeCalls } from "./JsonRpc.ts"

const DEADLINE = Duration.seconds(25)

export const Done = Schema.Struct({
  kind: Schema.Literal("done"),
  id: Schema.Number,
  /** An adapter repeats an answer to the next broker, which numbers its jobs afresh. */
  broker: maybe(Schema.String),
  value: Schema.optional(Schema.Unknown),
  failure: maybe(Schema.String),
})

/** `results` has the schema of each job that returns something. */
export const makePluginJobs = Effect.fnUntraced(function* <
  Results extends Record<string, Schema.Schema.AnyNoContext>,
>(adapter: Adapter, label: string, results: Results, unreadable: (name: keyof Results & string) => void) {
  const own = randomUUID()
  const outgoing = yield* makeJobQueue
  const calls = makeCalls((job) => outgoing.add(adapter.notify("c3/job", { ...job, broker: own })))
  yield* Effect.addFinalizer(() => Effect.sync(() => calls.end(refuse(`${label} has quit.`))))

  const run = (name: string, params: object = {}): Effect.Effect<unknown, Refusal> =>
    Effect.timeoutFail(calls.request(name, params), {
      duration: DEADLINE,
      onTimeout: () => refuse(`${label} is not answering.`),
    })

  return {
    run,
    read: <Name extends keyof Results & string>(
      name: Name,
      params: object = {},
    ): Effect.Effect<Results[Name]["Type"], Refusal> =>
      Effect.flatMap(run(name, params), (value) =>
        Effect.mapError(Schema.decodeUnknown(results[name] as Schema.Schema<unknown>)(value), () => {
          unreadable(name)
          return new Refusal({ message: `c3 cannot read this version of ${label} (${name}). Update c3.` })
        }),
      ),
    /** For a job that returns only when the conversation is idle again. */
    runToEnd: calls.request,
    /** Fails when the plugin has hung up. */
    lost: calls.lost,
    isOpen: calls.isOpen,
    done: ({ id, broker = own, value, failure }: typeof Done.Type): void => {
      if (broker === own)
        calls.answered(
          id,
          failure === undefined ? Effect.succeed(value) : refuse(`${label} said: ${failure}`),
        )
    },
  }
})
