// Plain messages that stand for commands: a reply to a task, and the DM's phrases without a slash.
import { Agents } from "@c3/agents/Agents"
import { Bindings } from "@c3/agents/Bindings"
import { Outbox } from "@c3/core/outbound/Outbox"
import type { Message } from "@c3/core/ports/Message"
import type { Route } from "@c3/core/ports/Route"
import { shortcut } from "@c3/core/runtime/Operation"
import { Sessions } from "@c3/core/sessions/Sessions"
import { Effect } from "effect"
import { parseAddressed } from "./Grammar.ts"
import { awaitsVerdict } from "./Task.ts"
import { TaskRepo } from "./TaskRepo.ts"

const APPROVE = /^approved?(?: (?:loop )?#?(\d+))?[.!]?$/i
const REJECT = /^reject(?: (?:loop )?#?(\d+))?(?:[.!]?$|\s*:([^]*))/i

export const verdict = (text: string, id: number | string): string | undefined => {
  const approval = APPROVE.exec(text)
  const rejection = REJECT.exec(text)
  if (approval) return `/loop_approve ${approval[1] ?? id}`
  return rejection ? `/loop_reject ${rejection[1] ?? id} ${rejection[2] ?? ""}` : undefined
}

const reply = Effect.fnUntraced(function* ({ channel, chat }: Route, { replyTo, text }: Message) {
  const sent =
    replyTo?.id === undefined ? undefined : yield* (yield* Outbox).findSent(channel, chat, replyTo.id)
  const task = sent && (yield* (yield* TaskRepo).ofPost(sent.id))
  if (!task) return undefined
  return (awaitsVerdict(task) && verdict(text.trim(), task.id)) || `/continue ${task.id} ${text}`
})

const phrase = Effect.fnUntraced(function* (route: Route, text: string) {
  const [, stopped] = /^(?:stop|cancel) loop #?(\d+)\.?$/i.exec(text) ?? []
  if (stopped) return `/loop_cancel ${stopped}`
  const [, view, of] = /^loop (status|list|history)((?: #?\d+)?)[.?]?$/i.exec(text) ?? []
  if (view) return `/loop_${view}${of}`
  const [, verb, args = ""] = /^(dispatch|loop)\s+([^]+)$/i.exec(text) ?? []
  if (verb) {
    // "Loop over the files" is for the session. With no session there, the name is a mistyped agent.
    const hasSession = (yield* Sessions).holder(route.id) ?? (yield* Bindings).agentAt(route.id)
    const meant =
      (yield* Agents).find(parseAddressed(args).name) ??
      (!hasSession && (/^d/i.test(verb) || /\suntil\s/i.test(args)))
    return meant ? `/${verb} --confirm ${args}` : undefined
  }
  const line = verdict(text, "")
  if (line === undefined) return undefined
  const waiting = (yield* (yield* TaskRepo).open).filter((it) => awaitsVerdict(it) && it.route === route.id)
  if (waiting.length === 0) return undefined
  return verdict(text, waiting.length === 1 ? (waiting[0]?.id ?? "") : "?")
})

export const taskShortcuts = shortcut(
  Effect.fnUntraced(function* (route, message) {
    const line = yield* reply(route, message)
    return line ?? (route.kind === "dm" ? yield* phrase(route, message.text.trim()) : undefined)
  }),
)
