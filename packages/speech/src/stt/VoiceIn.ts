// Turns each stored voice note, video note and audio file into text, before a session gets it.
import { Preparation } from "@c3/core/inbound/Preparation"
import { Outbox } from "@c3/core/outbound/Outbox"
import type { DownloadFailed } from "@c3/core/ports/Channel"
import { code, type Content, say } from "@c3/core/ports/Content"
import { type Attachment, type Message, quotable } from "@c3/core/ports/Message"
import type { Route } from "@c3/core/ports/Route"
import { count } from "@c3/util/Text"
import { Array as Arrays, Duration, Effect, Either, Schedule } from "effect"
import { DEFAULTS, secondsOf } from "../Settings.ts"
import { NoTranscript } from "./Transcriber.ts"
import { AUDIBLE, Transcription } from "./Transcription.ts"

/** About a minute into `downloadRetry`. */
const TELL_AFTER_FAILURES = 6

/** From 2 s, doubling up to 5 minutes, until the note expires. */
const downloadRetry = (expiry: unknown) =>
  Schedule.exponential("2 seconds").pipe(
    Schedule.union(Schedule.spaced("5 minutes")),
    Schedule.upTo(Duration.seconds(secondsOf(expiry) || Number(secondsOf(DEFAULTS.expiry)))),
    Schedule.whileInput(({ retry }: DownloadFailed) => retry),
  )

const NEXT_FOR_PERSON = {
  unset: [
    "\nOn the computer, run ",
    code("c3 setup stt"),
    ". The audio is kept: then ask the agent to retranscribe it.",
  ],
  failed: [
    "\nThe audio is kept. Ask the agent to retranscribe it, or type your message. On the computer: ",
    code("c3 stt check"),
  ],
  unusable: [],
  unfetched: ["\nSend it again, or type your message."],
}

const NEXT_FOR_AGENT = {
  unset:
    "The audio is saved. Ask the user to type it, or to run `c3 setup stt`; after that, call retranscribe with its file_id.",
  failed:
    "The audio is saved. Call retranscribe with its file_id once. If that fails too, ask the user to type it.",
  unusable: "Ask the user to record it again or to type it.",
  unfetched: "Ask the user to send it again or to type it.",
}

const isUnheard = ({ kind, transcribed }: Attachment): boolean =>
  AUDIBLE.includes(kind) && transcribed === undefined

interface Heard {
  readonly attachment: Attachment
  readonly forAgent: string
  readonly forPerson: Content
}

const withWords = (heard: ReadonlyArray<Heard>, text: string): string =>
  [...heard.map(({ forAgent }) => forAgent), text].filter(Boolean).join("\n\n")

const announcement = (heard: ReadonlyArray<Heard>, held: number | undefined): Content => {
  const lines = heard.flatMap(({ forPerson }) => ["\n", ...forPerson.spans]).slice(1)
  if (held !== undefined) lines.push(`\n📨 Held: ${count(held, "message")} waiting for a session.`)
  return { ...say(...lines), media: heard.flatMap(({ forPerson }) => forPerson.media ?? []) }
}

export const registerVoiceIn = Effect.gen(function* () {
  const outbox = yield* Outbox
  const stt = yield* Transcription

  const download = (route: Route, message: Message, attachment: Attachment) => {
    let failures = 0
    const tell = (failure: DownloadFailed) => {
      const notice = say(`⏳ c3 cannot download this yet, and keeps trying. ${failure.message}`)
      return outbox.post(route.id, notice, { priority: "notice", replyTo: quotable(message) })
    }
    return stt.download(route, attachment).pipe(
      Effect.tapError((failure) => (++failures === TELL_AFTER_FAILURES ? tell(failure) : Effect.void)),
      Effect.retry(downloadRetry(stt.settings().voice_retry_expiry)),
      Effect.mapError(({ message }) => new NoTranscript({ kind: "unfetched", message })),
    )
  }

  const hear = Effect.fnUntraced(function* (route: Route, message: Message, given: Attachment) {
    const path = yield* Effect.either(download(route, message, given))
    const attachment = Either.isRight(path) ? { ...given, path: path.right } : given
    const text = yield* Effect.either(Effect.flatMap(path, (local) => stt.transcribe(local, given)))
    if (Either.isLeft(text))
      return {
        attachment: { ...attachment, transcribed: false, problem: text.left.message },
        forAgent: `[c3 could not transcribe this recording. ${NEXT_FOR_AGENT[text.left.kind]}]`,
        forPerson: say(`⚠️ Not transcribed. ${text.left.message}`, ...NEXT_FOR_PERSON[text.left.kind]),
      }
    return {
      attachment: { ...attachment, transcribed: true },
      forAgent: stt.prefix() + text.right,
      forPerson: yield* stt.readback(text.right),
    }
  })

  yield* (yield* Preparation).register({
    name: "stt",
    placeholder: "[Voice note, being transcribed]",
    passAfter: Duration.seconds(10),
    // A message imported from the Go C3 has its transcript already.
    wants: ({ attachments = [], text }) =>
      attachments.some(isUnheard) && stt.settings().enabled && !text.startsWith(stt.prefix()),
    prepare: Effect.fnUntraced(function* (route, message) {
      const { attachments = [], replyTo } = message
      const results = yield* Effect.forEach(attachments, (attachment) =>
        isUnheard(attachment) ? hear(route, message, attachment) : Effect.succeed(undefined),
      )
      // The words of a quoted recording are not the sender's, so they join the quote and are not read back.
      const [heard, quoted] = Arrays.partition(
        results.filter((result) => result !== undefined),
        ({ attachment }) => attachment.quoted === true,
      )
      return {
        message: {
          ...message,
          text: withWords(heard, message.text),
          ...(replyTo && { replyTo: { ...replyTo, text: withWords(quoted, replyTo.text) } }),
          attachments: attachments.map((attachment, index) => results[index]?.attachment ?? attachment),
        },
        ...(heard.length > 0 && { announce: (held) => announcement(heard, held) }),
      }
    }),
  })
})
