import { agents, agentServices } from "@c3/agents/Feature"
import { Runners } from "@c3/agents/Runners"
import { Tools } from "@c3/core/runtime/Tools"
import { work } from "@c3/work/Feature"
import { jobs } from "@c3/work/jobs/Feature"
import { readWhen } from "@c3/work/jobs/When"
import { messaging } from "@c3/work/messaging/Feature"
import { Effect, Layer, TestClock } from "effect"
import { makeBrokerWith, settle } from "./CoreBroker.ts"

/** Core, agents, messaging and jobs at the given time. Its runner only records how it was started. */
export const makeJobsBroker = Effect.fnUntraced(function* (start: string, config = {}) {
  // This loads both libraries, after which the broker comes to rest without real time passing.
  yield* readWhen("daily 09:00 until 31 March", { now: 0, zone: "UTC", floorMinutes: 15 })
  yield* TestClock.setTime(Date.parse(start))
  const launches = []
  const startSession = (launch) =>
    Effect.sync(() => {
      launches.push(launch)
      const send = ({ token }) =>
        Effect.zipRight(
          launch.report({ _tag: "Received", token }),
          launch.report({ _tag: "TurnFinished", outcome: "answered", text: "Done." }),
        )
      return { send, interrupt: Effect.void, commands: Effect.succeed([]), ended: Effect.never }
    })
  const runner = { name: "test", label: "Tester", program: "sh", install: "", start: startSession }
  const layer = Layer.provideMerge(
    agentServices,
    Runners.layer([runner], () => undefined),
  )
  const broker = yield* makeBrokerWith(
    [{ ...agents, layer }, { tables: work.tables }, messaging, jobs],
    config,
  )
  let calls = 0
  /** Gives the result, or the refusal's message. */
  const call = ({ connection: { session } }, name, args = {}) =>
    broker
      .get(Tools)
      .offeredTo(session.info)
      .find((tool) => tool.name === name)
      .run(args, { session, key: `call-${calls++}`, awaitReceipt: () => Effect.void })
      .pipe(
        Effect.catchAll(({ message }) => Effect.succeed(message)),
        Effect.zipLeft(settle),
      )
  return { ...broker, root: broker.folder, launches, call }
})
