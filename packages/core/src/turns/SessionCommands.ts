import { refuse, type Refusal } from "@c3/util/Refusal"
import { parseSwitch } from "@c3/util/Words"
import { Duration, Effect } from "effect"
import { type Content, say } from "../ports/Content.ts"
import type { Control } from "../ports/Session.ts"
import { Routes } from "../routes/Routes.ts"
import { Commands, type Invocation, requireAlone } from "../runtime/Commands.ts"
import { Sessions } from "../sessions/Sessions.ts"
import { makeSessionWait } from "../sessions/SessionWait.ts"
import { TurnRecords } from "../sessions/TurnRecords.ts"

const CONTROL_DEADLINE = Duration.seconds(30)
/** How long a turn may take to end once its host has been told to stop. */
const STOP_DEADLINE = Duration.seconds(10)

export const registerSessionCommands = Effect.gen(function* () {
  const sessions = yield* Sessions
  const routes = yield* Routes
  const records = yield* TurnRecords
  const until = yield* makeSessionWait

  const control = Effect.fnUntraced(function* (invocation: Invocation, action: Control) {
    if (action !== "interrupt") yield* requireAlone(action, invocation)
    const session = sessions.holder(invocation.route.id)
    if (!session) return yield* refuse("No session is attached here. /status says how to attach one.")
    const { label } = session.info
    if (!session.port) return yield* refuse(`${label} is reconnecting. Try again in a moment.`)
    yield* Effect.timeoutFail(session.port.control(action), {
      duration: CONTROL_DEADLINE,
      onTimeout: () => refuse(`${label} has not confirmed that within 30 seconds. It may still happen.`),
    })
  })

  const stop = Effect.fnUntraced(function* (
    invocation: Invocation,
  ): Effect.fn.Return<Content | undefined, Refusal> {
    const session = sessions.holder(invocation.route.id)
    const before = session?.running
    const lastReceipt = session?.confirmed
    yield* control(invocation, "interrupt")
    if (!session) return undefined
    const turn = before ?? session.running
    const hasEnded = (): boolean => turn === undefined || !session.working || session.running?.id !== turn.id
    if (!(yield* until(hasEnded, STOP_DEADLINE)))
      return say(`⚠️ ${session.info.label} was told to stop, and is still in its turn.`)
    const ended = turn && (yield* records.get(turn.id))
    // The end of a chat turn is posted anyway, and a receipt that came meanwhile has made it one.
    if (ended?.askers.some(({ route }) => route === invocation.route.id) || session.confirmed !== lastReceipt)
      return undefined
    if (ended?.outcome === "answered") return say("The turn had just finished.")
    return say("⏹ Stopped.", ended?.note ? `\n\n${ended.note}` : "")
  })

  yield* (yield* Commands).register(
    {
      name: "stop",
      synonyms: ["interrupt"],
      alsoIn: "conversation",
      summary: "Interrupt the running turn",
      urgent: true,
      overtakes: true,
      run: stop,
    },
    {
      name: "compact",
      alsoIn: "conversation",
      summary: "Compact the conversation",
      run: (invocation) => Effect.as(control(invocation, "compact"), say("🗜 Compacting the conversation.")),
    },
    {
      name: "new",
      synonyms: ["clear"],
      alsoIn: "conversation",
      summary: "Start a fresh conversation",
      overtakes: true,
      run: (invocation) => Effect.as(control(invocation, "new"), say("🆕 A fresh conversation has started.")),
    },
    {
      name: "mirror",
      usage: "[on|off]",
      summary: "Show turns typed at the desk too",
      details: "Their answers are then posted here. It is off at first, so they stay private.",
      run: Effect.fnUntraced(function* ({ route, args }) {
        const wanted = args === "" ? routes.setting(route.id, "mirror") !== undefined : parseSwitch(args)
        if (wanted === undefined) return yield* refuse("Send /mirror on or /mirror off.")
        yield* routes.setSetting(route.id, "mirror", wanted ? "on" : undefined)
        return say(
          wanted
            ? "Mirror is on: answers to turns typed at the desk are posted here too."
            : "Mirror is off: turns typed at the desk stay private.",
        )
      }),
    },
  )
})
