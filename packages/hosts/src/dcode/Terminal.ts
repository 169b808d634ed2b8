// One dcode terminal as a session: pushes and interrupts go to its event socket.
import type { Hello } from "@c3/core/ports/Hello"
import type { HostLink } from "@c3/core/ports/HostLink"
import type { Session, SessionInfo } from "@c3/core/ports/Session"
import type { Connection } from "@c3/core/ports/SessionState"
import { randomId } from "@c3/util/RandomId"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Deferred, Duration, Effect } from "effect"
import type { HookCards } from "../shared/HookCards.ts"
import { findEventSocket, promptsFor, sendEvent } from "./EventSocket.ts"

export const transport = "event socket"
/** An idle dcode takes a prompt at once. */
const RECEIPT_DEADLINE = Duration.seconds(30)

const NO_SOCKET = "it was started without DEEPAGENTS_CODE_EXTERNAL_EVENT_SOCKET=1"
const MAY_HAVE_RETRACTED =
  "If a message was still waiting in dcode's own queue, dcode took that back instead of stopping. Then send /stop and that message again."
const UNCONFIRMED =
  "c3 pressed Esc in dcode, which does not confirm a stop. If a menu was open there, it only closed that."

interface Push {
  readonly token: string
  /** How many prompts it took. */
  readonly parts: number
  /** False if a stop took it out of dcode's queue. */
  readonly taken: Deferred.Deferred<boolean>
}

/** What the terminal's hooks and its port share. */
interface State {
  push?: Push | undefined
  /** The turn that chat asked to stop. */
  stopped?: string | undefined
  /** For the person at the desk, with the next hook's output. */
  notice?: string | undefined
  /** Where the running turn begins in the transcript. */
  turnStart?: number | undefined
  /** The passages of this turn that core has had. */
  readonly said: Set<string>
  /** With no hooks: the prompts pushed since the last `reply`. */
  unanswered: number
}

/** `info.reportsAnswers` says whether its hooks run. If so, `info.pid` is the terminal's own. */
export const openTerminal = Effect.fnUntraced(function* (
  link: HostLink["Type"],
  cards: HookCards,
  info: SessionInfo,
) {
  const state: State = { said: new Set(), unanswered: 0 }
  let socket: string | undefined

  const awaitReceipt = (push: Push): Effect.Effect<boolean, Refusal> =>
    Effect.suspend(() => {
      // dcode holds a prompt for as long as the turn before it runs.
      const wasWorking = own.session.working
      const overdue = Effect.suspend(() =>
        wasWorking || own.session.working
          ? awaitReceipt(push)
          : refuse("it did not start on it within 30 seconds"),
      )
      return Effect.catchTag(
        Effect.timeout(Deferred.await(push.taken), RECEIPT_DEADLINE),
        "TimeoutException",
        () => overdue,
      )
    })

  const deliver: Session["deliver"] = Effect.fnUntraced(
    function* (batch) {
      const { token, text } = batch
      const prompts = promptsFor(text)
      const push = (state.push = {
        token,
        parts: prompts.length,
        taken: yield* Deferred.make<boolean>(),
      })
      for (const payload of prompts) {
        yield* sendEvent(socket ?? (yield* refuse(NO_SOCKET)), {
          kind: "prompt",
          payload,
          correlation_id: token,
        })
        state.unanswered++
      }
      if (!info.reportsAnswers) return yield* own.report({ _tag: "Received", token, transport })
      if (!(yield* awaitReceipt(push))) yield* deliver(batch)
    },
    Effect.ensuring(Effect.sync(() => (state.push = undefined))),
  )

  const pressEscape = Effect.suspend(() =>
    socket
      ? sendEvent(socket, { kind: "signal", payload: "interrupt", correlation_id: randomId() })
      : refuse(`c3 cannot stop dcode, as ${NO_SOCKET}. Press Esc there instead.`),
  )
  const reportStop = (turnId: string, text: string, note?: string): Effect.Effect<void> =>
    own.report({ _tag: "TurnFinished", turnId, outcome: "interrupted", text, note })

  const stopUnhooked = Effect.gen(function* () {
    yield* pressEscape
    const text = state.unanswered > 1 ? MAY_HAVE_RETRACTED : ""
    state.unanswered = Math.max(0, state.unanswered - 1)
    yield* reportStop(randomId(), text, UNCONFIRMED)
  })

  const stop = Effect.gen(function* () {
    const turnId = own.session.running?.hostId ?? undefined
    // The end of the turn closes the card, and the hook that waits on it then stops dcode for certain.
    if (turnId && cards.isWaiting(own)) return yield* reportStop((state.stopped = turnId), "")
    // Esc takes back each prompt that waits in dcode's queue before it stops the turn.
    const queued = turnId ? state.push : undefined
    yield* Effect.repeatN(pressEscape, queued?.parts ?? 0)
    if (!turnId)
      return yield* refuse("dcode does not seem to be in a turn. c3 pressed Esc there all the same.")
    yield* reportStop((state.stopped = turnId), "", UNCONFIRMED)
    if (queued) yield* Deferred.succeed(queued.taken, false)
  })

  const own: Connection = yield* link.connect(info, {
    deliver,
    answer: cards.answer,
    controls: {
      whyNot: () => "dcode cannot do that from chat. Do it at the terminal.",
      interrupt: info.reportsAnswers ? stop : stopUnhooked,
      showAtDesk: info.reportsAnswers
        ? (_topic, notice) => Effect.sync(() => void (state.notice = notice ?? state.notice))
        : undefined,
    },
  })

  return {
    own,
    state,
    /** dcode may open its socket only after it has started c3. */
    lookForSocket: Effect.fnUntraced(function* (env: Hello["env"], pids: ReadonlyArray<number>) {
      if (socket) return
      socket = findEventSocket(env, pids)
      if (socket) yield* own.report({ _tag: "ReachChanged", reach: { mode: "push", transport } })
      else if (own.session.state._tag === "Starting")
        yield* own.report({ _tag: "ReachChanged", reach: { mode: "pull", reason: NO_SOCKET } })
    }),
  }
})

export type Terminal = Effect.Effect.Success<ReturnType<typeof openTerminal>>
