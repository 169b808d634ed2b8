import { redact } from "@c3/client/Redact"
import { type Folders, logFile } from "@c3/core/runtime/Paths"
import { Cause, Effect, type Layer, Logger, Metric } from "effect"
import { basename } from "node:path"
import { createStream, type RotatingFileStream } from "rotating-file-stream"

export const errorCount = Metric.counter("c3_log_errors")
export const warningCount = Metric.counter("c3_log_warnings")

// An Error's other fields can hold a request's address, so only its stack is written.
const describe = (part: unknown): string =>
  part instanceof Error
    ? (part.stack ?? part.message)
    : typeof part === "string"
      ? part
      : JSON.stringify(part)

let file: RotatingFileStream | undefined

/** After the file was deleted. The next line makes a new one. */
export const reopenLog = (): void => {
  file?.end()
  file = undefined
}

/** Writes `broker.log`, rotated at 5 MB with 3 old files kept, and the terminal too when there is one. */
export const logLayer = (folders: Folders): Layer.Layer<never> =>
  Logger.replaceScoped(
    Logger.defaultLogger,
    Effect.gen(function* () {
      // A failed write, as on a full disk, ends a stream. The next line tries a new one.
      const open = (): RotatingFileStream =>
        createStream(basename(logFile(folders)), {
          path: folders.state,
          size: "5M",
          rotate: 3,
          mode: 0o600,
        }).on("error", () => (file = undefined))
      yield* Effect.addFinalizer(() =>
        Effect.async<void>((resume) =>
          file ? void file.end(() => resume(Effect.void)) : resume(Effect.void),
        ),
      )
      return Logger.make(({ date, logLevel, message, cause }) => {
        const parts = [
          ...[message].flat().map(describe),
          ...(Cause.isEmpty(cause) ? [] : [Cause.pretty(cause)]),
        ]
        const line = redact(`${date.toISOString()} ${logLevel.label} ${parts.join(" ")}\n`)
        if (logLevel._tag === "Error") errorCount.unsafeUpdate(1, [])
        if (logLevel._tag === "Warning") warningCount.unsafeUpdate(1, [])
        file ??= open()
        file.write(line)
        if (process.stderr.isTTY) process.stderr.write(line)
      })
    }),
  )
