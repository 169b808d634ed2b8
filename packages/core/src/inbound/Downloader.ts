// Downloads every attachment, or records why it could not, before a session sees its message.
import { count, preview } from "@c3/util/Text"
import { Effect, Either, Schedule } from "effect"
import { DownloadFailed } from "../ports/Channel.ts"
import { say } from "../ports/Content.ts"
import type { Attachment } from "../ports/Message.ts"
import { Downloads } from "./Downloads.ts"
import { Preparation, type Prepared } from "./Preparation.ts"

const AT_ONCE = 4
const TRY_DEADLINE = "90 seconds"

/** After 1, 2, 4, 8 and 16 s, but never once a minute has passed: the topic's later messages are waiting. */
const downloadBackoff = Schedule.exponential("1 second").pipe(
  Schedule.intersect(Schedule.recurs(5)),
  Schedule.whileInput((failure: DownloadFailed) => failure.retry),
  Schedule.upTo("1 minute"),
)

const heldLine = (held: number | undefined): string =>
  held === undefined ? "" : `\n📨 Held: ${count(held, "message")} queued. Send /status to check.`

const isUntried = ({ path, problem }: Attachment): boolean => path === undefined && problem === undefined

export const registerDownloader = Effect.gen(function* () {
  const downloads = yield* Downloads
  const slots = yield* Effect.makeSemaphore(AT_ONCE)

  const fetch = (channel: string, attachment: Attachment): Effect.Effect<string, DownloadFailed> =>
    downloads.fetch(channel, attachment).pipe(
      Effect.timeoutFail({
        duration: TRY_DEADLINE,
        onTimeout: () => new DownloadFailed({ retry: true, message: "The download took too long." }),
      }),
      slots.withPermits(1),
      Effect.retry(downloadBackoff),
    )

  yield* (yield* Preparation).register({
    name: "download",
    placeholder: "[downloading]",
    wants: ({ attachments = [] }) => attachments.some(isUntried),
    prepare: Effect.fnUntraced(function* (route, original): Effect.fn.Return<Prepared> {
      const warnings: Array<string> = []
      const download = Effect.fnUntraced(function* (attachment: Attachment): Effect.fn.Return<Attachment> {
        if (!isUntried(attachment)) return attachment
        const result = yield* Effect.either(fetch(route.channel, attachment))
        if (Either.isRight(result)) return { ...attachment, path: result.right }
        const { message, retry } = result.left
        const name = attachment.name
          ? `“${preview(attachment.name)}”`
          : `this ${attachment.kind.replace("_", " ")}`
        warnings.push(
          `⚠️ c3 could not download ${name}. ${message}${retry ? " The agent can try again." : ""}`,
        )
        const advice = retry ? "Call download_attachment to try again." : "The sender has been told."
        return { ...attachment, problem: `Not downloaded. ${message} ${advice}` }
      })
      const { attachments = [] } = original
      const message = {
        ...original,
        attachments: yield* Effect.forEach(attachments, download, { concurrency: AT_ONCE }),
      }
      return warnings.length === 0
        ? { message }
        : { message, announce: (held) => say(warnings.join("\n"), heldLine(held)) }
    }),
  })
})
