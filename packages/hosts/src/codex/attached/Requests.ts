// Follows the requests that wait for a person, in one thread and its subagents.
import type { Closure, Verdict } from "@c3/core/ports/Prompt"
import type { SessionEvent } from "@c3/core/ports/Session"
import { Effect } from "effect"
import { type Card, promptKey, toCard } from "../protocol/Approvals.ts"
import type { Client } from "../protocol/Client.ts"
import { noteId } from "../protocol/Follower.ts"
import type { Item, Notification, ServerRequest } from "../protocol/Protocol.ts"

interface Waiting {
  readonly client: Client
  readonly request: ServerRequest
  readonly card: Card | undefined
}

/** History lacks a patch until it is applied. Only this view of the running turn has it. */
const lookUpPatch = Effect.fnUntraced(function* (client: Client, threadId: string, itemId: string) {
  const view = { threadId, excludeTurns: true, initialTurnsPage: { limit: 1, itemsView: "full" } } as const
  const opened = yield* Effect.orElseSucceed(client.call("thread/resume", view), () => undefined)
  return opened?.initialTurnsPage?.data[0]?.items.find(({ id }) => id === itemId)
})

/** A denial has no field for its reason, so that goes in as a message. */
const explain = ({ client, request }: Waiting, feedback: string): Effect.Effect<void> => {
  const { threadId, turnId } = request.params
  const input = [{ type: "text" as const, text: `I denied that: ${feedback}` }]
  const message = { threadId, input, clientUserMessageId: noteId() }
  return client.call("turn/steer", { ...message, expectedTurnId: turnId ?? "" }).pipe(
    Effect.orElse(() => client.call("thread/queue/add", message)),
    Effect.catchAll((error) =>
      Effect.logWarning(`The reason for a denial did not reach Codex: ${error.message}`),
    ),
  )
}

export const makeRequests = (report: (event: SessionEvent) => Effect.Effect<void>, folder: string) => {
  const waiting = new Map<string, Waiting>()
  const patches = new Map<string, Item>()
  /** Codex waits on a dialog for which it sent no request that c3 knows. */
  let isUnknownDialog = false
  const waitsAtDesk = (): boolean => isUnknownDialog || [...waiting.values()].some(({ card }) => !card)

  const settle = Effect.fnUntraced(function* (
    matches: (request: ServerRequest) => boolean,
    closure: Closure,
  ) {
    const waited = waitsAtDesk()
    for (const [key, { request, card }] of waiting) {
      if (!matches(request) || !waiting.delete(key)) continue
      if (card) yield* report({ _tag: "PromptSettled", key, closure })
      if (closure === "answered-at-desk") yield* report({ _tag: "DeskUsed" })
    }
    if (waited && !waitsAtDesk()) yield* report({ _tag: "WaitEnded" })
  })

  return {
    keys: () => [...waiting.keys()],
    noteUnknownDialog: Effect.fnUntraced(function* (isOpen: boolean) {
      if (isOpen === isUnknownDialog) return
      isUnknownDialog = isOpen
      if (isOpen) yield* report({ _tag: "WaitingAtDesk", what: "a dialog that c3 cannot show" })
      else if (!waitsAtDesk()) yield* report({ _tag: "WaitEnded" })
    }),
    /** Withdraws the cards of a thread that c3 no longer hears. */
    forget: (threadId: string) => settle(({ params }) => params.threadId === threadId, "cancelled"),

    /** The server repeats a request at each subscription, and a repeat is ignored. */
    asked: Effect.fnUntraced(function* (client: Client, request: ServerRequest, subagent?: string) {
      const key = promptKey(request)
      if (waiting.has(key)) return
      const { method, params } = request
      const patch =
        method === "item/fileChange/requestApproval"
          ? (patches.get(params.itemId) ?? (yield* lookUpPatch(client, params.threadId, params.itemId)))
          : undefined
      const card = toCard(request, folder, patch?.type === "fileChange" ? patch.changes : undefined)
      waiting.set(key, { client, request, card: "what" in card ? undefined : card })
      if ("what" in card) return yield* report({ _tag: "WaitingAtDesk", what: card.what })
      const shown =
        subagent && card.request.kind === "permission" ? { ...card.request, asker: subagent } : card.request
      yield* report({
        _tag: "PromptOpened",
        key,
        request: shown,
        use: card.use,
        outlivesTurn: subagent !== undefined,
      })
    }),

    notified: Effect.fnUntraced(function* ({ method, params }: Notification) {
      if (method === "item/started" && params.item.type === "fileChange")
        patches.set(params.item.id, params.item)
      else if (method === "item/completed") patches.delete(params.item.id)
      else if (method === "serverRequest/resolved")
        yield* settle(({ id }) => id === params.requestId, "answered-at-desk")
      else if (method === "turn/completed") {
        patches.clear()
        yield* settle((request) => request.params.turnId === params.turn.id, "cancelled")
      }
    }),

    answer: Effect.fnUntraced(function* (key: string, verdict: Verdict | undefined) {
      const open = waiting.get(key)
      if (!open?.card || !verdict) return open !== undefined
      if (verdict.choice === "deny" && verdict.feedback) yield* explain(open, verdict.feedback)
      return waiting.delete(key) && open.client.respond(open.request.id, open.card.result(verdict))
    }),
  }
}
