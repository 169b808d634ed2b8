import { Downloads } from "@c3/core/inbound/Downloads"
import { Inbox } from "@c3/core/inbound/Inbox"
import { Outbox } from "@c3/core/outbound/Outbox"
import type { Uploads } from "@c3/core/outbound/Uploads"
import { type Attachment, type Message, quotable } from "@c3/core/ports/Message"
import { Routes } from "@c3/core/routes/Routes"
import { Integer, optional, required } from "@c3/core/runtime/Fields"
import { heldRoute, Tools } from "@c3/core/runtime/Tools"
import { refuse } from "@c3/util/Refusal"
import { Effect, Fiber, FiberSet, Schema, Struct } from "effect"
import { AUDIBLE, type Listener } from "./Listener.ts"
import { readback } from "./Readback.ts"

const Input = Schema.Struct({
  file_id: required(Schema.String, "The file_id of the attachment"),
  message_id: optional(Integer, "The id of its message. It may be left out."),
})

export const registerRetranscribe = Effect.fnUntraced(function* (listener: Listener) {
  const downloads = yield* Downloads
  const routes = yield* Routes
  const inbox = yield* Inbox
  const outbox = yield* Outbox
  // These fibers belong to the broker, so they outlive the call that starts them.
  const fork = yield* FiberSet.runtime(yield* FiberSet.make())<Uploads>()

  const transcribe = Effect.fnUntraced(
    function* (route: number, message: Message, attachment: Attachment) {
      const path = yield* listener.download(routes.get(route), attachment)
      const text = yield* listener.transcribe(path, attachment)
      yield* outbox.post(route, yield* readback(text), { priority: "notice", replyTo: quotable(message) })
      const attachments = [{ ...attachment, path, transcribed: true }]
      return { ...message, text: listener.prefix() + text, edited: true, attachments }
    },
    Effect.mapError(({ message }) =>
      refuse(`${message} Ask the user to type it, or to run \`c3 stt check\`.`),
    ),
  )

  yield* (yield* Tools).register({
    name: "retranscribe",
    description:
      "Transcribe a voice note, video note or audio file from this topic again, and return its words.",
    input: Input,
    repeatable: true,
    run: Effect.fnUntraced(function* ({ file_id }, { session }) {
      const route = yield* heldRoute(session)
      if (!listener.enabled())
        return yield* refuse("Transcription is turned off by plugins.stt.enabled in c3's config.")
      const known = yield* downloads.find(route, file_id.trim())
      if (!known || !AUDIBLE.includes(known.attachment.kind))
        return yield* refuse(
          "This topic has had no recording with that file_id. Copy it from the message's attachment.",
        )
      const attachment = Struct.omit(known.attachment, "problem")
      const job = fork(transcribe(route, known.origin, attachment))
      // The words of a quoted recording must not be queued as those of whoever quoted it.
      const queueForLater = Effect.flatMap(Fiber.join(job), (revised) =>
        attachment.quoted ? Effect.void : Effect.asVoid(inbox.add(route, [revised])),
      )
      const revised = yield* Effect.onInterrupt(Fiber.join(job), () =>
        Effect.sync(() => void fork(Effect.ignore(queueForLater))),
      )
      return revised.text
    }),
  })
})
