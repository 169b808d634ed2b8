// `/unmask`: sends an operator, in their private chat, what the filter for secrets hid in a message.
import { refuse } from "@c3/util/Refusal"
import { Effect } from "effect"
import { bold, say } from "../../ports/Content.ts"
import { NO_THREAD } from "../../ports/Route.ts"
import { Routes } from "../../routes/Routes.ts"
import { chatCommand } from "../../runtime/Operation.ts"
import { Outbox } from "../Outbox.ts"

export const unmask = chatCommand({
  name: "unmask",
  section: "broker",
  summary: "Get a message in your DM with its keys unmasked",
  details: "Send it as a reply to that message, or tap the message's button. c3's own secrets stay masked.",
  urgent: true,
  run: Effect.fnUntraced(function* ({ route, message }) {
    const [outbox, routes] = yield* Effect.all([Outbox, Routes])
    const target = message.event ? message.id : message.replyTo?.id
    if (target === undefined)
      return yield* refuse("Send /unmask as a reply to the message that you want to see.")
    const content = (yield* outbox.findSent(route.channel, route.chat, target))?.unmasked
    if (!content)
      return yield* refuse(
        "That message has nothing to unmask. c3 never shows its own secrets, and keeps the others for 7 days, or until a card closes.",
      )
    const { id: chat, name } = message.sender
    const place = { channel: route.channel, chat, thread: NO_THREAD, kind: "dm", name } as const
    const own = routes.find(place) ?? (yield* routes.ensure(place))
    const spans = [...say(bold(`🔓 From ${route.name}:`), "\n").spans, ...content.spans]
    yield* outbox.post(own.id, { ...content, spans }, { priority: "answer" })
    return route.chat === chat ? undefined : say(`🔓 Sent to the DM of ${name}.`)
  }),
})
