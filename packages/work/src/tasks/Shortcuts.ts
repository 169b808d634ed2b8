// Sends replies and the DM's phrases to the task commands.
import { Agents } from "@c3/agents/Agents"
import { Bindings } from "@c3/agents/Bindings"
import { Outbox } from "@c3/core/outbound/Outbox"
import type { Message } from "@c3/core/ports/Message"
import type { Route } from "@c3/core/ports/Route"
import { Commands } from "@c3/core/runtime/Commands"
import { Hooks } from "@c3/core/runtime/Hooks"
import { Sessions } from "@c3/core/sessions/Sessions"
import { Effect } from "effect"
import { parseAddressed } from "./Grammar.ts"
import { awaitsVerdict } from "./Task.ts"
import { makeLedger } from "./TaskRepo.ts"

const APPROVE = /^approved?(?: (?:loop )?#?(\d+))?[.!]?$/i
const REJECT = /^reject(?: (?:loop )?#?(\d+))?(?:[.!]?$|\s*:([^]*))/i

/** Plain messages that stand for commands: a reply to a task, and the DM's forms without a slash. */
export const registerShortcuts = Effect.gen(function* () {
  const commands = yield* Commands
  const outbox = yield* Outbox
  const sessions = yield* Sessions
  const agents = yield* Agents
  const bindings = yield* Bindings
  const ledger = yield* makeLedger

  const verdict = (text: string, id: number | string): string | undefined => {
    const approval = APPROVE.exec(text)
    const rejection = REJECT.exec(text)
    if (approval) return `/loop_approve ${approval[1] ?? id}`
    return rejection ? `/loop_reject ${rejection[1] ?? id} ${rejection[2] ?? ""}` : undefined
  }

  const reply = Effect.fnUntraced(function* ({ channel, chat }: Route, { replyTo, text }: Message) {
    const sent = replyTo?.id === undefined ? undefined : yield* outbox.findSent(channel, chat, replyTo.id)
    const task = sent && (yield* ledger.postedAs(sent.id))
    if (!task) return undefined
    return (awaitsVerdict(task) && verdict(text.trim(), task.id)) || `/continue ${task.id} ${text}`
  })

  const bare = Effect.fnUntraced(function* (route: Route, text: string) {
    const [, stopped] = /^(?:stop|cancel) loop #?(\d+)\.?$/i.exec(text) ?? []
    if (stopped) return `/loop_cancel ${stopped}`
    const [, view, of] = /^loop (status|list|history)((?: #?\d+)?)[.?]?$/i.exec(text) ?? []
    if (view) return `/loop_${view}${of}`
    const [, verb, args = ""] = /^(dispatch|loop)\s+([^]+)$/i.exec(text) ?? []
    if (verb) {
      // "Loop over the files" is for the session. With none to hear it, it is a mistyped agent.
      const heard = sessions.holder(route.id) ?? bindings.agentAt(route.id)
      const meant =
        agents.find(parseAddressed(args).name) ?? (!heard && (/^d/i.test(verb) || /\suntil\s/i.test(args)))
      return meant ? `/${verb} --confirm ${args}` : undefined
    }
    const line = verdict(text, "")
    if (line === undefined) return undefined
    const waiting = (yield* ledger.open).filter((it) => awaitsVerdict(it) && it.route === route.id)
    if (waiting.length === 0) return undefined
    return verdict(text, waiting.length === 1 ? (waiting[0]?.id ?? "") : "?")
  })

  // A session's cards and its own posts are about its task too. An open card takes a reply as its answer.
  const hooks = yield* Hooks
  const claim = (session: string, rows: ReadonlyArray<number>): Effect.Effect<unknown> =>
    Effect.flatMap(ledger.ofSession(session), (task) => (task ? ledger.link(task.id, rows) : Effect.void))
  yield* hooks.on("promptClosed", ({ prompt }) =>
    prompt.card === undefined ? Effect.void : claim(prompt.owner, [prompt.card]),
  )

  yield* commands.addShortcut(
    Effect.fnUntraced(function* (route, message) {
      return (
        (yield* reply(route, message)) ??
        (route.kind === "dm" ? yield* bare(route, message.text.trim()) : undefined)
      )
    }),
  )
})
