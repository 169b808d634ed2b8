// Downloads a file that someone sent. Each try asks for a new link, since one lasts only an hour.
import { type Channel, DownloadFailed } from "@c3/core/ports/Channel"
import { Effect } from "effect"
import type { Call, CallFailed } from "../BotClient.ts"
import { classify } from "../Failures.ts"

const MAX_BYTES = 20 * 2 ** 20
const TOO_BIG =
  "It is over 20 MB, the most that Telegram lets a bot download. Send a smaller file, or a link to it."

const tooBig = (): DownloadFailed => new DownloadFailed({ retry: false, message: TOO_BIG })

const explain = (failure: CallFailed): DownloadFailed => {
  if (failure.description.includes("file is too big")) return tooBig()
  const { kind, message } = classify(failure)
  const retry = kind === "later" || kind === "unknown" || /temporarily/.test(failure.description)
  return new DownloadFailed({ retry, message })
}

export const download =
  (call: Call): NonNullable<Channel["download"]> =>
  ({ fileId, size = 0 }) =>
    size > MAX_BYTES
      ? tooBig()
      : call(async (api, signal, readFile) => {
          const { file_path = "" } = await api.getFile({ file_id: fileId }, signal)
          return readFile(file_path)
        }, "5 minutes").pipe(Effect.mapError(explain))
