import { type Channel, DownloadFailed } from "@c3/core/ports/Channel"
import { Effect } from "effect"
import { Bot } from "../Bot.ts"
import type { CallFailed } from "../BotClient.ts"
import { classify } from "../Failures.ts"

const MAX_DOWNLOAD = 20 * 2 ** 20
const DEADLINE = "5 minutes"

const tooBig = (): DownloadFailed =>
  new DownloadFailed({
    retry: false,
    message:
      "It is over 20 MB, the most that Telegram lets a bot download. Send a smaller file, or a link to it.",
  })

const explain = (failure: CallFailed): DownloadFailed => {
  if (failure.description.includes("file is too big")) return tooBig()
  const { kind, message } = classify(failure)
  const passes = kind === "later" || kind === "unknown" || /temporarily/.test(failure.description)
  return new DownloadFailed({ retry: passes, message })
}

/** Each try asks for a new link, since one lasts only an hour. */
export const makeDownload = Effect.map(
  Bot,
  (bot): NonNullable<Channel["download"]> =>
    ({ fileId, size = 0 }) =>
      size > MAX_DOWNLOAD
        ? tooBig()
        : Effect.mapError(
            bot.call(async (api, signal, readFile) => {
              const { file_path = "" } = await api.getFile({ file_id: fileId }, signal)
              return readFile(file_path)
            }, DEADLINE),
            explain,
          ),
)
