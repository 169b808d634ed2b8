// Joins one conversation in Grok's leader, and catches up on it.
import type { Controls } from "@c3/core/ports/Controls"
import type { HostLink } from "@c3/core/ports/HostLink"
import type { Session } from "@c3/core/ports/Session"
import type { Connection } from "@c3/core/ports/SessionState"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect, Predicate, Schema, type Scope } from "effect"
import { type JobQueue, makeJobQueue } from "../../shared/JobQueue.ts"
import {
  decodeNotice,
  type GrokUpdate,
  type Incoming,
  Listing,
  lostWithNotice,
  type Notice,
} from "../protocol/Protocol.ts"
import { dialogKey, isDialogKey, makeDialogs } from "./Dialogs.ts"
import { dialLeader, type Leader } from "./Leader.ts"
import { makeOwnCalls } from "./OwnCalls.ts"
import { makePushes } from "./Pushes.ts"
import { latestTurn, makeTurns } from "./Turns.ts"

/** Stands for the last turn of a conversation that had none when c3 joined it. */
const START = "start"
/** A load turns Grok's default mode back on, always-approve included, unless told not to. It turns none off. */
const KEEP_MODE = { yoloMode: false, autoMode: false }

/** What the parts of the driver share about one conversation that c3 has joined in the leader. */
export interface JoinedConversation extends JobQueue, Pick<Connection, "report"> {
  readonly sessionId: string
  readonly leader: Leader
}

export interface JoinedSession extends Session, Pick<JobQueue, "caughtUp"> {
  readonly lost: Effect.Effect<never, Refusal>
  readonly beforeTool: Effect.Effect<void>
}

/**
 * Joins a conversation beside its terminal, and returns once core knows what it missed there. The leader does not
 * tell of Grok's auto mode, so the session always counts as one that runs tools without asking.
 */
export const join = Effect.fnUntraced(function* (
  link: HostLink["Type"],
  socket: string,
  sessionId: string,
  { session, report }: Connection,
): Effect.fn.Return<JoinedSession, Refusal, Scope.Scope> {
  const { lastId } = session.turn
  const isFirstJoin = lastId === null
  /** The replayed history that core has not been told of, and the turn before it. */
  let missed: Array<GrokUpdate> = []
  let reportedTurn: string | undefined
  const replayed = (update: GrokUpdate): void => {
    if (update.sessionUpdate === "turn_completed" && (isFirstJoin || update.prompt_id === lastId))
      [missed, reportedTurn] = [[], update.prompt_id]
    else missed.push(update)
  }
  const duringJoin: Array<Notice | Incoming> = []
  let receive = (message: Notice | Incoming): void => void duringJoin.push(message)
  const requested = new Set<string>()
  const { host, label } = session.info

  const leader = yield* dialLeader(socket, (message) => {
    if (message.id !== undefined) {
      if (!Predicate.isRecord(message.params) || message.params.sessionId !== sessionId) return
      requested.add(dialogKey(message))
      return receive(message)
    }
    const notice = decodeNotice(message)
    if (!notice) {
      const lost = lostWithNotice(message)
      return lost && link.unreadable({ ...lost, host, label, conversation: sessionId })
    }
    if (!("update" in notice.params && notice.params._meta?.isReplay)) receive(notice)
    else if (notice.params.sessionId === sessionId) replayed(notice.params.update)
  })
  const joined: JoinedConversation = { ...(yield* makeJobQueue), sessionId, leader, report }
  const pushes = yield* makePushes(joined)
  const dialogs = makeDialogs(joined)
  const turns = makeTurns(joined, pushes, dialogs)
  const ownCalls = makeOwnCalls()

  const summary = leader.request("_x.ai/sessions/list", {}).pipe(
    Effect.flatMap(Schema.decodeUnknown(Listing)),
    Effect.catchTag("ParseError", () =>
      refuse("this Grok lists its sessions in a way that c3 does not know"),
    ),
    Effect.map(({ result }) => result.sessions.find((it) => it.sessionId === sessionId)),
  )

  const handle = Effect.fnUntraced(function* (message: Notice | Incoming) {
    if ("id" in message) return yield* dialogs.requested(message)
    const { params } = message as Notice
    // A subagent has a session of its own, but asks in its parent's name.
    const isOwn = params.sessionId === sessionId
    if ("update" in params) {
      const { update } = params
      if (update.sessionUpdate === "interaction_resolved") yield* dialogs.resolved(update.tool_call_id)
      if ("toolCallId" in update) yield* dialogs.toolChanged(update, !isOwn)
      if (isOwn) yield* turns.read(update, false)
      yield* ownCalls.note(update)
    } else if (!isOwn) return
    else if ("entries" in params)
      yield* pushes.queueChanged({
        waiting: params.entries.map(({ id }) => id),
        running: params.runningPromptId,
      })
    else
      yield* turns.read(
        { sessionUpdate: "user_message_chunk", content: { type: "text", text: params.text } },
        false,
      )
  })

  yield* leader.request("initialize", { protocolVersion: 1, clientCapabilities: {} })
  // Loading a conversation that runs elsewhere would start a second copy of it.
  if (!(yield* summary)?.resident) return yield* refuse("Grok's leader does not run this conversation")
  yield* leader.request("session/load", {
    sessionId,
    cwd: session.info.cwd,
    mcpServers: [],
    _meta: KEEP_MODE,
  })
  // Open requests are sent again straight after the load, so this answer comes after them.
  yield* summary
  yield* link.closePrompts(
    session.info.id,
    (key) => isDialogKey(key) && !requested.has(key),
    "answered-at-desk",
  )
  // This marks the place in the history from which a later broker catches up.
  if (isFirstJoin)
    yield* report({ _tag: "TurnFinished", turnId: reportedTurn ?? START, outcome: "answered", text: "" })
  else if (lastId !== START && reportedTurn === undefined) missed = latestTurn(missed)
  for (const update of missed.splice(0))
    yield* Effect.zipRight(turns.read(update, true), ownCalls.note(update))
  // With no queue in between, `caughtUp` covers all that the leader has sent, such as the receipt before a result.
  receive = (message) => joined.add(handle(message))
  for (const message of duringJoin.splice(0)) receive(message)
  yield* pushes.withdraw(yield* link.unconfirmed(session.info.id))

  const controls: Controls = {
    interrupt: Effect.gen(function* () {
      const wasRunning = turns.running()
      // Sent in any case, as c3 may not have heard of a turn's start yet.
      yield* leader.notify("session/cancel", { sessionId })
      if (!wasRunning) return yield* refuse("Grok Build is not in a turn, so there is nothing to stop.")
    }),
    compact: Effect.gen(function* () {
      if (turns.running())
        return yield* refuse("Grok Build is in the middle of a turn. Wait for its end, or send /stop first.")
      const prompt = [{ type: "text", text: "/compact" }]
      yield* joined.fork(Effect.ignoreLogged(leader.request("session/prompt", { sessionId, prompt })))
    }),
    whyNot: (control) =>
      control === "newConversation" ? "Grok cannot do that from chat. Type /new at the terminal." : undefined,
  }

  return {
    deliver: pushes.deliver,
    answer: dialogs.answer,
    controls,
    caughtUp: joined.caughtUp,
    beforeTool: Effect.zipRight(ownCalls.announced, joined.caughtUp),
    lost: leader.lost,
  }
})
