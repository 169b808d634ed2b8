// The tool that transcribes a recording again.
import { Downloads } from "@c3/core/inbound/Downloads"
import { InboxRepo } from "@c3/core/inbound/InboxRepo"
import { Outbox } from "@c3/core/outbound/Outbox"
import { quotable } from "@c3/core/ports/Message"
import { Routes } from "@c3/core/routes/Routes"
import { Integer, optional, required } from "@c3/core/runtime/Fields"
import { tool } from "@c3/core/runtime/Operation"
import { heldRoute } from "@c3/core/runtime/Tools"
import { OtherMachines } from "@c3/core/sessions/OtherMachines"
import { refuse } from "@c3/util/Refusal"
import { Effect, Fiber, Schema, Struct } from "effect"
import { AUDIBLE, Transcription } from "./Transcription.ts"

export const retranscribe = tool({
  name: "retranscribe",
  description:
    "Transcribe a voice note, video note or audio file from this topic again, and return its words.",
  input: Schema.Struct({
    file_id: required(Schema.String, "The file_id of the attachment"),
    message_id: optional(Integer, "The id of its message. It may be left out."),
  }),
  repeatable: true,
  run: Effect.fnUntraced(function* ({ file_id }, { session }) {
    const [inbox, outbox, routes, stt] = yield* Effect.all([InboxRepo, Outbox, Routes, Transcription])
    const route = yield* heldRoute(session)
    const onHub = (yield* OtherMachines).relay()?.transcribe?.(file_id.trim())
    if (onHub) return yield* onHub
    if (!stt.settings().enabled)
      return yield* refuse("Transcription is turned off by plugins.stt.enabled in c3's config.")
    const known = yield* (yield* Downloads).find(route, file_id.trim())
    if (!known || !AUDIBLE.includes(known.attachment.kind))
      return yield* refuse(
        "This topic has had no recording with that file_id. Copy it from the message's attachment.",
      )
    const attachment = Struct.omit(known.attachment, "problem")
    const job = Effect.gen(function* () {
      const path = yield* stt.download(routes.get(route), attachment)
      const text = yield* stt.transcribe(path, attachment)
      yield* outbox.post(route, yield* stt.readback(text), {
        priority: "notice",
        replyTo: quotable(known.origin),
      })
      const attachments = [{ ...attachment, path, transcribed: true }]
      return { ...known.origin, text: stt.prefix() + text, edited: true, attachments }
    }).pipe(
      Effect.mapError(({ message }) =>
        refuse(`${message} Ask the user to type it, or to run \`c3 stt check\`.`),
      ),
      Effect.annotateLogs({ route, session: session.info.id }),
    )
    const result = Fiber.join(stt.fork(job))
    // The words of a quoted recording must not be queued as those of whoever quoted it.
    const queue = Effect.flatMap(result, (revised) =>
      attachment.quoted ? Effect.void : inbox.add(route, [revised]),
    )
    return (yield* Effect.onInterrupt(result, () => Effect.sync(() => stt.fork(Effect.ignore(queue))))).text
  }),
})
