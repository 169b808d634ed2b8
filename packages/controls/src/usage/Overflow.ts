// Offers Compact and New under a turn that failed because the conversation no longer fits.
import { Bindings, versionOf } from "@c3/agents/Bindings"
import type { AgentSupervisor } from "@c3/agents/supervisor/AgentSupervisor"
import { buttonRows, type Content, prefaced } from "@c3/core/ports/Content"
import type { SessionState } from "@c3/core/ports/SessionState"
import { buttonCommand } from "@c3/core/runtime/Commands"
import { terminalVersion } from "@c3/core/sessions/SessionControls"
import type { Sessions } from "@c3/core/sessions/Sessions"
import { Turns } from "@c3/core/turns/Turns"
import { Effect } from "effect"
import { buttonFor } from "../Buttons.ts"
import { hasControl } from "../Panel.ts"
import { findTarget } from "../Target.ts"

const WAYS_OUT = [
  { control: "compact", text: "🗜 Compact", line: "/compact", advice: "compact it" },
  { control: "newConversation", text: "🆕 New", line: "/new", advice: "start a new one" },
] as const

const withWaysOut = Effect.fnUntraced(function* (session: SessionState, content: Content) {
  const target = session.route === null ? undefined : yield* findTarget(session.route)
  if (target?.session !== session) return content
  const usable = yield* Effect.filter(WAYS_OUT, ({ control }) => hasControl(target, control))
  // An old New must not end a later conversation.
  const version = target.agent
    ? versionOf((yield* Bindings).savedAt(target.route)?.conversation ?? "")
    : terminalVersion(session, session.conversation)
  const advice = usable.map((it) => it.advice).join(" or ") || "compact it or start a new one in the terminal"
  const others = (content.buttons ?? []).map((row) =>
    row.filter(({ data }) => buttonCommand(data) !== "/compact"),
  )
  const offered = usable.map(({ text, line }) => buttonFor({ version }, text, line))
  const words = `The conversation is too long for the model. To go on, ${advice}, and then write again.\n\n`
  return { ...prefaced(content, words), buttons: buttonRows(offered, ...others) }
})

export const offerWaysOut = Effect.gen(function* () {
  const services = yield* Effect.context<Sessions | Bindings | AgentSupervisor>()
  yield* (yield* Turns).decorate((session, { overflow }, content) =>
    overflow ? Effect.provide(withWaysOut(session, content), services) : Effect.succeed(content),
  )
})
