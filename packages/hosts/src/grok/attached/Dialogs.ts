// Relays Grok's requests. It shows each at the desk and to c3 at once, and takes the first answer.
import type { Closure, Verdict } from "@c3/core/ports/Prompt"
import { Deferred, Duration, Effect } from "effect"
import type { ToolCall } from "../../acp/protocol/Updates.ts"
import type { Incoming } from "../protocol/Protocol.ts"
import { DIALOGS, type GrokDialog } from "../protocol/Requests.ts"
import type { JoinedConversation } from "./Join.ts"

/** Grok says that a dialog has closed, but not how. The tool's next status shows that, if it comes this soon. */
const STATUS_WAIT = Duration.millis(500)
const VERDICT_WAIT = Duration.seconds(5)
const PREFIX = "grok:"

interface Open extends GrokDialog {
  readonly key: string
  readonly id: number | string
  readonly outlivesTurn: boolean
  readonly ended: Deferred.Deferred<Closure>
  waiting: boolean
}

export const isDialogKey = (key: string): boolean => key.startsWith(PREFIX)

/** A request keeps its id when it is sent again, and a model may reuse the id of a tool call. */
export const dialogKey = ({ id }: Incoming): string => `${PREFIX}${id}`

const closureOf = ({ status, content }: ToolCall): Closure => {
  if (status !== "failed") return "allowed-at-desk"
  const said = JSON.stringify(content ?? [])
  if (/User rejected|user elected to avoid/.test(said)) return "denied-at-desk"
  return /User cancelled|Failed to request permission/.test(said) ? "cancelled" : "answered-at-desk"
}

export const makeDialogs = ({ leader, report, fork, later }: JoinedConversation) => {
  const open = new Map<string, Open>()
  const subagentCalls = new Set<string>()
  const about = (toolCallId: string): ReadonlyArray<Open> =>
    [...open.values()].filter((dialog) => dialog.toolCallId === toolCallId)

  const close = Effect.fnUntraced(function* ({ key, ended }: Open, closure: Closure) {
    if (!open.delete(key)) return
    yield* report({ _tag: "PromptSettled", key, closure })
    yield* Deferred.succeed(ended, closure)
  })

  return {
    requested: Effect.fnUntraced(function* (message: Incoming) {
      const known = DIALOGS.get(message.method)
      const key = dialogKey(message)
      if (!known || message.id === undefined || open.has(key)) return
      const dialog = known.read(message.params)
      if (!dialog) return yield* report({ _tag: "WaitingAtDesk", what: known.what })
      const outlivesTurn = subagentCalls.has(dialog.toolCallId)
      const ended = yield* Deferred.make<Closure>()
      open.set(key, { ...dialog, key, id: message.id, outlivesTurn, ended, waiting: true })
      yield* report({ _tag: "PromptOpened", key, request: dialog.request, outlivesTurn })
    }),

    resolved: Effect.fnUntraced(function* (toolCallId: string) {
      for (const dialog of about(toolCallId)) {
        dialog.waiting = false
        const settle = close(dialog, "answered-at-desk")
        yield* dialog.request.kind === "permission" ? fork(Effect.delay(later(settle), STATUS_WAIT)) : settle
      }
    }),

    toolChanged: Effect.fnUntraced(function* (call: ToolCall, bySubagent: boolean) {
      if (call.status === undefined || call.status === "pending") {
        if (bySubagent) subagentCalls.add(call.toolCallId)
        return
      }
      subagentCalls.delete(call.toolCallId)
      for (const dialog of about(call.toolCallId)) if (!dialog.waiting) yield* close(dialog, closureOf(call))
    }),

    turnEnded: Effect.fnUntraced(function* (interrupted: boolean) {
      for (const dialog of open.values())
        if (!dialog.outlivesTurn)
          yield* close(dialog, interrupted || dialog.waiting ? "cancelled" : "answered-at-desk")
    }),

    answer: Effect.fnUntraced(function* (key: string, verdict: Verdict | undefined) {
      const dialog = open.get(key)
      const result = verdict && dialog?.resultFor(verdict)
      if (!verdict || !dialog?.waiting || !result) return false
      dialog.waiting = false
      yield* leader.respond(dialog.id, result)
      // The desk may have been a moment faster, which only the tool's fate shows.
      const closure = yield* Deferred.await(dialog.ended).pipe(
        Effect.timeout(VERDICT_WAIT),
        Effect.orElseSucceed(() => undefined),
      )
      return closure !== (verdict.choice === "deny" ? "allowed-at-desk" : "denied-at-desk")
    }),
  }
}

export type Dialogs = ReturnType<typeof makeDialogs>
