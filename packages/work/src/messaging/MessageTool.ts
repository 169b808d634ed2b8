import { Managed } from "@c3/agents/Managed"
import { Inbox } from "@c3/core/inbound/Inbox"
import { type SessionState } from "@c3/core/ports/SessionState"
import { makeConfirm } from "@c3/core/prompts/Confirm"
import { Routes } from "@c3/core/routes/Routes"
import { required } from "@c3/core/runtime/Fields"
import { chatRoute, Tools } from "@c3/core/runtime/Tools"
import { refuse } from "@c3/util/Refusal"
import { Effect, Option, Schema } from "effect"
import { Mailroom } from "./AgentMessages.ts"
import type { Send } from "./Sending.ts"

export const registerMessageTool = Effect.fnUntraced(function* (send: Send) {
  const inbox = yield* Inbox
  const tools = yield* Tools
  const routes = yield* Routes
  const managed = yield* Managed
  const mailroom = yield* Mailroom
  const confirm = yield* makeConfirm

  /** A model can act on a message before its host's receipt arrives, so rows on offer count too. */
  const takenIn = Effect.fnUntraced(function* (session: SessionState) {
    const offered = (yield* inbox.offeredTo(session.info.id)).map(({ message }) => message)
    return {
      hops: Math.max(session.turn.hops ?? 0, ...offered.map(({ hops }) => hops ?? 0)),
      heardMember: session.turn.heardMember || offered.some(({ sender }) => sender.role === "member"),
    }
  })

  yield* tools.register({
    name: "message_agent",
    description:
      "Send a message to another agent or topic that has opted in. It returns at once; any answer arrives later as a message. Never send a mere thanks or acknowledgement.",
    input: Schema.Struct({
      to: required(Schema.String, "An agent's or topic's name, or NAME@PEER for one on another machine"),
      text: required(Schema.String, "All that the receiver needs: it cannot see your conversation"),
    }),
    run: Effect.fnUntraced(function* ({ to, text }, context) {
      const { session } = context
      const origin = yield* chatRoute(session)
      const target = Option.getOrUndefined(yield* Effect.option(mailroom.find(to.trim())))
      if (target?.id === session.route) return yield* refuse(`${target.name} is your own topic.`)
      const { hops, heardMember } = yield* takenIn(session)
      // Otherwise a member could reach, through this agent, a session that runs tools without asking.
      if (heardMember)
        yield* confirm(context, "Message another agent on a group member's word?", `To: ${to}\n\n${text}`)
      const from =
        session.route === null
          ? (managed.agentOf(session.info.id)?.name ?? session.info.label)
          : mailroom.addressOf(routes.get(session.route))
      const outcome = yield* send({ from, to, text, hops: hops + 1 }, origin)
      return session.route !== null && mailroom.isOpen(session.route)
        ? outcome
        : `${outcome} No answer can reach you, since your own topic has not opted in (/agent_messages on).`
    }),
  })
})
