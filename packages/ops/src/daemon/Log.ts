// Writes the broker's log.
import { redact } from "@c3/client/Output"
import { type Folders, logFile } from "@c3/core/runtime/Paths"
import { Cause, Effect, type Layer, Logger, Metric } from "effect"
import { basename } from "node:path"
import { createStream, type RotatingFileStream } from "rotating-file-stream"

export const errorCount = Metric.counter("c3_log_errors")
export const warningCount = Metric.counter("c3_log_warnings")

// An Error's other fields can hold a request's address, so only its stack is written.
const describe = (part: unknown): string => {
  if (part instanceof Error) return part.stack ?? part.message
  return typeof part === "string" ? part : JSON.stringify(part)
}

const ROTATION = { size: "5M", rotate: 3, mode: 0o600 } as const

let file: RotatingFileStream | undefined
const forget = (): void => (file = undefined)

/** Call it after the file was deleted. The next line makes a new one. */
export const reopenLog = (): void => {
  file?.end()
  forget()
}

const logger = (folders: Folders) =>
  Logger.make(({ date, logLevel, message, cause, annotations }) => {
    const parts = [...[message].flat().map(describe), ...(Cause.isEmpty(cause) ? [] : [Cause.pretty(cause)])]
    const tags = Array.from(annotations, ([key, value]) => ` ${key}=${describe(value)}`).sort()
    // Annotations end the first line, ahead of any stack.
    const text = parts.join(" ").replace(/$/m, () => tags.join(""))
    const line = redact(`${date.toISOString()} ${logLevel.label} ${text}\n`)
    if (logLevel._tag === "Error") errorCount.unsafeUpdate(1, [])
    if (logLevel._tag === "Warning") warningCount.unsafeUpdate(1, [])
    // A failed write, as on a full disk, ends a stream. The next line tries a new one.
    file ??= createStream(basename(logFile(folders)), { ...ROTATION, path: folders.state }).on(
      "error",
      forget,
    )
    file.write(line)
    if (process.stderr.isTTY) process.stderr.write(line)
  })

const flush = Effect.promise(() => new Promise<void>((done) => (file ? file.end(done) : done())))

/** Logs to `broker.log`, and to the terminal too when there is one. */
export const logLayer = (folders: Folders): Layer.Layer<never> =>
  Logger.replaceScoped(
    Logger.defaultLogger,
    Effect.as(
      Effect.addFinalizer(() => flush),
      logger(folders),
    ),
  )
