import { Preparation } from "@c3/core/inbound/Preparation"
import { Outbox } from "@c3/core/outbound/Outbox"
import { Uploads } from "@c3/core/outbound/Uploads"
import type { DownloadFailed } from "@c3/core/ports/Channel"
import { type Content, say } from "@c3/core/ports/Content"
import { type Attachment, type Message, quotable } from "@c3/core/ports/Message"
import type { Route } from "@c3/core/ports/Route"
import { Array as Arrays, Duration, Effect, Either, Schedule } from "effect"
import { parseSpan } from "../Settings.ts"
import { AUDIBLE, type Listener } from "./Listener.ts"
import { NEXT_FOR_AGENT, readback, warning, withHeldCount } from "./Readback.ts"
import { NoTranscript } from "./Transcriber.ts"

const PASS_AFTER = Duration.seconds(10)
const DEFAULT_EXPIRY = Duration.hours(24)
/** About a minute into `downloadRetry`. */
const TELL_AFTER_FAILURES = 6

/** From 2 s, doubling up to 5 minutes, until the note expires. */
export const downloadRetry = (expiry: Duration.Duration) =>
  Schedule.exponential("2 seconds").pipe(
    Schedule.union(Schedule.spaced("5 minutes")),
    Schedule.upTo(expiry),
    Schedule.whileInput(({ retry }: DownloadFailed) => retry),
  )

const isUnheard = ({ kind, transcribed }: Attachment): boolean =>
  AUDIBLE.includes(kind) && transcribed === undefined

interface Heard {
  readonly attachment: Attachment
  readonly forAgent: string
  readonly forPerson: Content
}

const withWords = (heard: ReadonlyArray<Heard>, text: string): string =>
  [...heard.map(({ forAgent }) => forAgent), text].filter(Boolean).join("\n\n")

/** Turns each stored voice note, video note and audio file into text, before a session gets it. */
export const registerVoiceIn = Effect.fnUntraced(function* (listener: Listener) {
  const outbox = yield* Outbox
  const uploads = yield* Uploads

  const download = (route: Route, message: Message, attachment: Attachment) => {
    const configured = parseSpan(listener.settings().plugins?.stt?.voice_retry_expiry)
    let failures = 0
    return listener.download(route, attachment).pipe(
      Effect.tapError((failure) =>
        ++failures === TELL_AFTER_FAILURES
          ? outbox.post(
              route.id,
              say(`⏳ c3 cannot download this yet, and keeps trying. ${failure.message}`),
              {
                priority: "notice",
                replyTo: quotable(message),
              },
            )
          : Effect.void,
      ),
      Effect.retry(downloadRetry(configured && !Duration.isZero(configured) ? configured : DEFAULT_EXPIRY)),
      Effect.mapError(({ message }) => new NoTranscript({ kind: "unfetched", message })),
    )
  }

  const hear = Effect.fnUntraced(function* (
    route: Route,
    message: Message,
    given: Attachment,
  ): Effect.fn.Return<Heard> {
    const path = yield* Effect.either(download(route, message, given))
    const attachment = Either.isRight(path) ? { ...given, path: path.right } : given
    const text = yield* Effect.either(Effect.flatMap(path, (local) => listener.transcribe(local, given)))
    if (Either.isLeft(text))
      return {
        attachment: { ...attachment, transcribed: false, problem: text.left.message },
        forAgent: `[c3 could not transcribe this recording. ${NEXT_FOR_AGENT[text.left.kind]}]`,
        forPerson: warning(text.left),
      }
    return {
      attachment: { ...attachment, transcribed: true },
      forAgent: listener.prefix() + text.right,
      forPerson: yield* Effect.provideService(readback(text.right), Uploads, uploads),
    }
  })

  yield* (yield* Preparation).register({
    name: "stt",
    placeholder: "[Voice note, being transcribed]",
    passAfter: PASS_AFTER,
    // A message imported from the Go C3 has its transcript already.
    wants: ({ attachments = [], text }) =>
      attachments.some(isUnheard) && listener.enabled() && !text.startsWith(listener.prefix()),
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
      const content: Content = {
        spans: heard.flatMap(({ forPerson }, index) => [
          ...(index ? say("\n").spans : []),
          ...forPerson.spans,
        ]),
        media: heard.flatMap(({ forPerson }) => forPerson.media ?? []),
      }
      return {
        message: {
          ...message,
          text: withWords(heard, message.text),
          ...(replyTo && { replyTo: { ...replyTo, text: withWords(quoted, replyTo.text) } }),
          attachments: attachments.map((attachment, index) => results[index]?.attachment ?? attachment),
        },
        ...(heard.length > 0 && { announce: (held) => withHeldCount(content, held) }),
      }
    }),
  })
})
