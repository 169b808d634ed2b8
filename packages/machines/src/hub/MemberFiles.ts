// Gives a member the files that people have sent to it, and their words. It gets no other file.
import { Downloads } from "@c3/core/inbound/Downloads"
import { Preparation } from "@c3/core/inbound/Preparation"
import { Outbox } from "@c3/core/outbound/Outbox"
import { DownloadFailed } from "@c3/core/ports/Channel"
import { quotable } from "@c3/core/ports/Message"
import { Routes } from "@c3/core/routes/Routes"
import { Store } from "@c3/core/store/Store"
import { refuse } from "@c3/util/Refusal"
import { Effect, Stream, Struct } from "effect"
import { piecesOf } from "../link/Files.ts"
import { makeAllowance } from "./Allowance.ts"
import { queueRepo } from "./QueueRepo.ts"

/** Each costs money at the speech provider. */
const TRANSCRIPTS_AN_HOUR = 30

export const makeMemberFiles = Effect.gen(function* () {
  const [{ sql }, downloads, routes] = yield* Effect.all([Store, Downloads, Routes])
  const [preparation, outbox] = yield* Effect.all([Preparation, Outbox])
  const queue = queueRepo(sql)
  const spendTranscript = makeAllowance(TRANSCRIPTS_AN_HOUR)

  const find = Effect.fnUntraced(function* (machine: string, fileId: string) {
    const [route] = yield* queue.routesWithFile(machine, fileId)
    const file = route === undefined ? undefined : yield* downloads.find(route, fileId)
    return route === undefined || !file ? undefined : { ...file, route: routes.get(route) }
  })

  return {
    download: (machine: string, fileId: string): Stream.Stream<Uint8Array, DownloadFailed> =>
      Effect.gen(function* () {
        const file = yield* find(machine, fileId)
        if (!file)
          return yield* new DownloadFailed({ retry: false, message: "The hub no longer has the file." })
        const path = yield* downloads.fetch(file.route.channel, file.attachment)
        return Stream.mapError(piecesOf(path), ({ message }) => new DownloadFailed({ retry: true, message }))
      }).pipe(Stream.unwrap),

    /** Treats the recording as if it had just arrived, and returns its words. */
    transcribe: Effect.fnUntraced(function* (machine: string, fileId: string) {
      const file = yield* find(machine, fileId)
      if (!file)
        return yield* refuse(
          "This topic has had no recording with that file_id. Copy it from the message's attachment.",
        )
      const attachments = [Struct.omit(file.attachment, "problem", "transcribed", "quoted")]
      const unheard = { ...Struct.omit(file.origin, "replyTo"), text: "", attachments }
      const preparer = preparation.preparerFor(unheard)
      if (preparer?.name !== "stt")
        return yield* refuse("That is no recording, or transcription is turned off on the hub.")
      if (!(yield* spendTranscript(machine)))
        return yield* refuse(
          `A machine can ask for ${TRANSCRIPTS_AN_HOUR} transcripts an hour. Ask the user to type it.`,
        )
      const { message, announce } = yield* preparer.prepare(file.route, unheard)
      const [heard] = message.attachments ?? []
      if (!heard?.transcribed)
        return yield* refuse(
          `${heard?.problem} Ask the user to type it, or to run \`c3 stt check\` on the hub.`,
        )
      if (announce)
        yield* outbox.post(file.route.id, announce(undefined), {
          priority: "notice",
          replyTo: quotable(file.origin),
        })
      return message.text
    }),
  }
})
