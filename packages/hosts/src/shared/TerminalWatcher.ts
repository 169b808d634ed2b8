// Looks at a terminal through c3's plugin whenever it has changed, and reports only what is news.
import type { Facts } from "@c3/core/ports/Facts"
import type { Reach } from "@c3/core/ports/Session"
import type { Connection } from "@c3/core/ports/SessionState"
import type { Refusal } from "@c3/util/Refusal"
import { Deferred, Effect, Schedule } from "effect"
import { isDeepStrictEqual } from "node:util"
import { makeJobQueue } from "./JobQueue.ts"

const lookAgain = Schedule.union(Schedule.exponential("1 second"), Schedule.spaced("1 minute"))

export const makeTerminalWatcher = Effect.fnUntraced(function* (label: string, report: Connection["report"]) {
  const { fork } = yield* makeJobQueue
  const changed = yield* Effect.makeLatch()
  let reach: Reach | undefined
  let facts: Facts = {}

  const reportReach = (now: Reach): Effect.Effect<void> =>
    isDeepStrictEqual(now, reach) ? Effect.void : report({ _tag: "ReachChanged", reach: (reach = now) })

  return {
    fork,
    /** Open it to ask for a look. */
    changed,
    reportReach,
    facts: (): Facts => facts,
    reportFacts: (now: Facts): Effect.Effect<void> =>
      isDeepStrictEqual(now, facts) ? Effect.void : report({ _tag: "FactsChanged", facts: (facts = now) }),

    /** Looks after each change until the scope closes. While looks fail, the session takes no pushes. */
    keepLooking: (look: Effect.Effect<void, Refusal>): Effect.Effect<void> =>
      Effect.zipRight(changed.whenOpen(changed.close), look).pipe(
        Effect.tapError(({ message }) =>
          Effect.zipRight(reportReach({ mode: "pull", reason: message }), changed.open),
        ),
        Effect.catchAllDefect((defect) => Effect.logError(`The ${label} driver crashed`, defect)),
        Effect.retry(lookAgain),
        Effect.ignore,
        Effect.forever,
        fork,
      ),

    /** A look that its caller gives up on still runs to its end. */
    lookNow: (look: Effect.Effect<void, Refusal>): Effect.Effect<void, Refusal> =>
      Effect.flatMap(Deferred.make<void, Refusal>(), (done) =>
        Effect.zipRight(fork(Effect.intoDeferred(look, done)), done),
      ),
  }
})
