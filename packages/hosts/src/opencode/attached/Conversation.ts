// Reports a conversation's turns. It reads them from OpenCode's own record, so catching up is the same as following.
import type { SessionEvent } from "@c3/core/ports/Session"
import type { Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"
import type { Message } from "../protocol/Protocol.ts"
import { detailOf } from "../protocol/Requests.ts"
import {
  endOf,
  isCompaction,
  isTyped,
  isWriting,
  passagesOf,
  tokensInContext,
  tokensOf,
  type Turn,
  turnsIn,
  wordsOf,
} from "../protocol/Turns.ts"
import type { Plugin } from "./Plugin.ts"

export const TRANSPORT = "plugin"
const FIRST_PAGE = 100
const NEXT_PAGE = 6
const MAX_PAGE = 500

/** What core knows already. Earlier turns are history, and are not reported. */
export interface Known {
  readonly running: string | undefined
  readonly lastFinished: string | undefined
  readonly unconfirmed: ReadonlyArray<string>
  /** When the conversation was made, if core has heard none of it. */
  readonly newSince: number | undefined
}

interface Listener {
  readonly report: (event: SessionEvent) => Effect.Effect<void>
  readonly beforeEnd: Effect.Effect<void, Refusal>
}

const firstUnreported = (turns: ReadonlyArray<Turn>, known: Known, isBusy: boolean): number => {
  const index = turns.findIndex(
    ({ id, prompts, steps }, at) =>
      id === known.running ||
      (known.lastFinished !== undefined && turns[at - 1]?.id === known.lastFinished) ||
      prompts.flatMap(tokensOf).some((token) => known.unconfirmed.includes(token)) ||
      (steps[0]?.info.time.created ?? 0) >= (known.newSince ?? Infinity) ||
      (isBusy && at === turns.length - 1 && steps.at(-1)?.info.time.completed === undefined),
  )
  return index < 0 ? turns.length : index
}

export const followConversation = (
  plugin: Plugin,
  id: string,
  known: Known,
  { report, beforeEnd }: Listener,
) => {
  /** The latest message that can no longer change. Only what follows it is read again. */
  let settled: Message | undefined
  /** Those up to `settled` that belong to the open turn, or that no step has taken in. */
  let kept: ReadonlyArray<Message> = []
  let isFirstLook = true
  let open: Turn | undefined
  let waiting: ReadonlyArray<Message> = []
  let isBusy = false
  let retrying: string | undefined
  let contextTokens: number | undefined
  const reported = new Set<string>()

  const once = (key: string, ...events: Array<SessionEvent>): Effect.Effect<unknown> =>
    Effect.suspend(() =>
      reported.has(key) ? Effect.void : reported.add(key) && Effect.forEach(events, report),
    )

  const readNew = Effect.gen(function* () {
    const from = settled?.info.time.created ?? 0
    const reaches = (page: ReadonlyArray<Message>): boolean =>
      isFirstLook
        ? known.running === undefined || page.some(({ info }) => info.id === known.running)
        : (page[0]?.info.time.created ?? 0) < from
    for (let limit = isFirstLook ? FIRST_PAGE : NEXT_PAGE; ; limit = Math.min(limit * 5, MAX_PAGE)) {
      const page = (yield* plugin.read("session.messages", { sessionID: id, limit })) ?? []
      if (page.length === limit && limit < MAX_PAGE && !reaches(page)) continue
      // An undo at the desk may have removed the settled message.
      const at = page.findIndex(({ info }) => info.id === settled?.info.id)
      return at < 0 ? page.filter(({ info }) => info.time.created > from) : page.slice(at + 1)
    }
  })

  const reportSoFar = Effect.fnUntraced(function* ({ id: turnId, prompts, steps }: Turn) {
    const first = prompts.filter(({ info }) => info.time.created <= (steps[0]?.info.time.created ?? 0))
    const typed = first.findLast(isTyped)
    const isChat = first.some((it) => tokensOf(it).length > 0)
    const origin = isChat ? "chat" : typed || first.length === 0 ? "keyboard" : "background"
    yield* once("start", { _tag: "TurnStarted", origin, turnId })
    if (typed && !isChat) yield* once(typed.info.id, { _tag: "TypedAtDesk", text: wordsOf(typed), turnId })
    for (const prompt of prompts) {
      if (isTyped(prompt) && !first.includes(prompt)) yield* once(prompt.info.id, { _tag: "DeskUsed" })
      for (const token of tokensOf(prompt))
        yield* once(token, { _tag: "Received", token, transport: TRANSPORT, turnId })
    }
    for (const step of steps) {
      const passages = passagesOf(step)
      for (const part of step.parts) {
        const { id: key = "", text = "", tool, state } = part
        if (passages.includes(part))
          yield* once(
            key,
            { _tag: "TextStreamed", delta: text, fresh: true },
            { _tag: "Said", text, key, turnId },
          )
        else if (tool && !tool.startsWith("c3_") && state?.status !== "pending" && !isWriting(step))
          yield* once(key, { _tag: "ToolStarted", tool, detail: detailOf(part) })
      }
    }
  })

  const status = Effect.map(plugin.read("session.status"), (all) =>
    all[id]?.type === "idle" ? undefined : all[id],
  )

  const look = Effect.gen(function* () {
    const before = yield* status
    const messages = [...kept, ...(yield* readNew)]
    // A turn may begin while the messages are read.
    const now = before ?? (yield* status)
    const found = turnsIn(messages)
    const turns = found.turns.slice(isFirstLook ? firstUnreported(found.turns, known, now !== undefined) : 0)
    const skipped = found.turns[found.turns.length - turns.length - 1]?.steps.at(-1)
    const latest = found.turns.at(-1)
    contextTokens = (latest && tokensInContext(latest)) ?? contextTokens

    let running: Turn | undefined
    for (const turn of turns) {
      const isOver = turn !== latest || (!now && turn.steps.at(-1)?.info.time.completed !== undefined)
      if (!isCompaction(turn)) {
        yield* reportSoFar(turn)
        if (isOver) yield* Effect.zipRight(Effect.ignore(beforeEnd), report(endOf(turn)))
      }
      if (isOver) reported.clear()
      else running = turn
    }
    if (running && now?.message && now.message !== retrying)
      yield* report({ _tag: "Retrying", reason: now.message })

    const at = messages.findLastIndex(
      (it) =>
        it === skipped ||
        it.info.time.completed !== undefined ||
        (it.info.role !== "user" && !running?.steps.includes(it)),
    )
    const needed = new Set([...(running?.prompts ?? []), ...(running?.steps ?? []), ...found.waiting])
    settled = messages[at] ?? settled
    kept = at < 0 ? kept : messages.slice(0, at + 1).filter((it) => needed.has(it))
    isFirstLook = false
    open = running
    waiting = found.waiting
    isBusy = now !== undefined
    retrying = now?.message
  })

  return {
    id,
    look,
    isBusy: (): boolean => isBusy,
    hasOpenTurn: (): boolean => open !== undefined,
    contextTokens: (): number | undefined => contextTokens,
    /** The messages that are stored, and that no step has taken in. */
    waiting: (): ReadonlyArray<Message> => waiting,
    /** OpenCode allows it only between turns. */
    remove: Effect.fnUntraced(function* ({ info }: Message) {
      yield* plugin.run("session.deleteMessage", { sessionID: id, messageID: info.id })
      kept = kept.filter((it) => it.info.id !== info.id)
      waiting = waiting.filter((it) => it.info.id !== info.id)
    }),
    /** Whether one of these tools is running, and the words before it are reported. */
    isCalling: (...tools: Array<string>): boolean => {
      const step = open?.steps.at(-1)
      if (!step || isWriting(step)) return false
      return step.parts.some(({ tool = "", state }) => tools.includes(tool) && state?.status === "running")
    },
  }
}

export type Conversation = ReturnType<typeof followConversation>
