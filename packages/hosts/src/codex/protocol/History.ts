// Reads a thread's past turns.
import type { PastTurn } from "@c3/core/ports/Controls"
import type { Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"
import { chatWordsIn } from "../../shared/Frames.ts"
import { type Client, readPages } from "./Client.ts"
import { isTyped, type RecordedTurn, textOf, tokenIn, toolOf } from "./Follower.ts"
import type { Turn } from "./Protocol.ts"

const TURNS_A_PAGE = 10
const ITEMS_A_PAGE = 100
/** Compactions and shell commands typed at the desk are turns too, and have nothing to show. */
const SPARE_TURNS = 10

/** Newest first. A thread with no turn yet has no history, and Codex refuses to list it. */
const listTurns = (client: Client, threadId: string, limit: number, cursor?: string) =>
  Effect.catchIf(
    client.call("thread/turns/list", { threadId, cursor, limit, itemsView: "notLoaded" }),
    ({ message }) => message.includes("not materialized"),
    () => Effect.succeed({ data: [] as ReadonlyArray<Turn> }),
  )

/** A review is recorded as two turns: the reviewer's, which never ends, and after that its own, with the result. */
const isReviewers = ({ id, rootTurnId, completedAt, items: [first] }: Turn): boolean =>
  (rootTurnId ?? id) !== id && !completedAt && first?.type === "userMessage" && !first.clientId

const withItems = Effect.fnUntraced(function* (
  client: Client,
  threadId: string,
  turn: Turn,
): Effect.fn.Return<RecordedTurn, Refusal> {
  const entries = yield* readPages((cursor) =>
    client.call("thread/items/list", { threadId, turnId: turn.id, cursor, limit: ITEMS_A_PAGE }),
  )
  const whole = { ...turn, items: entries.map(({ item }) => item) }
  return isReviewers(whole) ? { ...whole, id: turn.rootTurnId ?? turn.id, reviewer: turn.id } : whole
})

/** A review that has ended appears once. */
const merged = (turns: ReadonlyArray<RecordedTurn>): ReadonlyArray<RecordedTurn> =>
  turns.filter(({ id, reviewer }) => !reviewer || !turns.some((it) => it.id === id && it.completedAt))

/** The id after which to report a thread that c3 begins to follow. Its past stays private. */
export const startingPoint = Effect.fnUntraced(function* (
  client: Client,
  threadId: string,
): Effect.fn.Return<string, Refusal> {
  const { data } = yield* listTurns(client, threadId, 2)
  return (data[0]?.completedAt ? data[0] : data[1])?.id ?? ""
})

/** The turns after one, oldest first, with their items. */
export const turnsAfter = Effect.fnUntraced(function* (
  client: Client,
  threadId: string,
  after: string,
): Effect.fn.Return<ReadonlyArray<RecordedTurn>, Refusal> {
  const newestFirst = yield* readPages(
    (cursor) => listTurns(client, threadId, TURNS_A_PAGE, cursor),
    (page) => page.some(({ id }) => id <= after),
  )
  const later = newestFirst.filter(({ id }) => id > after).reverse()
  const turns = yield* Effect.forEach(later, (turn) => withItems(client, threadId, turn))
  return merged(turns).filter(({ id }) => id > after)
})

const pastTurnOf = ({ items, startedAt, reviewer }: RecordedTurn): PastTurn => {
  const messages = items.filter((it) => it.type === "userMessage")
  const prompts = messages.flatMap((it) => {
    const text = textOf(it)
    if (text.includes("<c3-message")) return chatWordsIn(text)
    return isTyped(it) || tokenIn(it.clientId) ? text : []
  })
  const isReview = reviewer !== undefined || items.some(({ type }) => type === "enteredReviewMode")
  return {
    prompt: isReview ? "/review" : prompts.join("\n\n"),
    typedAtDesk:
      !isReview && messages.slice(0, 1).some((it) => isTyped(it) && !textOf(it).includes("<c3-message")),
    answer: items.flatMap((it) => ("text" in it && it.text.trim()) || []).join("\n\n"),
    tools: items.filter(toolOf).length,
    at: startedAt ? startedAt * 1000 : undefined,
  }
}

export const recentTurns = Effect.fnUntraced(function* (
  client: Client,
  threadId: string,
  most: number,
): Effect.fn.Return<ReadonlyArray<PastTurn>, Refusal> {
  const found: Array<PastTurn> = []
  const seen = new Set<string>()
  for (const listed of (yield* listTurns(client, threadId, most + SPARE_TURNS)).data) {
    if (found.length >= most) break
    const turn = yield* withItems(client, threadId, listed)
    const past = pastTurnOf(turn)
    if (!seen.has(turn.id) && (past.prompt || past.answer || past.tools > 0)) found.unshift(past)
    seen.add(turn.id)
  }
  return found
})
