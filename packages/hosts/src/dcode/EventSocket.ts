// Finds dcode's event socket, and sends events to it.
import type { Hello } from "@c3/core/ports/Hello"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { isOwnUid } from "@c3/util/system/Platform"
import { preview } from "@c3/util/Text"
import { Duration, Effect, Schema } from "effect"
import { lstatSync } from "node:fs"
import { connect } from "node:net"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { createInterface } from "node:readline"
import { decoder } from "../shared/Decoder.ts"

/** dcode refuses a line over 64 KiB. The rest is room for the envelope. */
const MAX_PAYLOAD_BYTES = 63 * 1024
const ACK_DEADLINE = Duration.seconds(10)

/** Anyone may make a socket of that name in a shared temp folder, and would then read the chat. */
const isOwnSocket = (path: string): boolean => {
  try {
    const stats = lstatSync(path)
    return stats.isSocket() && isOwnUid(stats.uid)
  } catch {
    return false
  }
}

/** The socket is named after the terminal's pid, which is one of `pids`. */
export const findEventSocket = (env: Hello["env"], pids: ReadonlyArray<number>): string | undefined => {
  const chosen = env.DEEPAGENTS_CODE_EXTERNAL_EVENT_SOCKET_PATH
  // dcode strips these variables from an MCP server's environment, so the broker's own stand in.
  const folders = [
    env.XDG_RUNTIME_DIR || process.env.XDG_RUNTIME_DIR || `/run/user/${process.getuid?.()}`,
    env.TMPDIR || tmpdir(),
  ]
  const named = (ancestor: number): ReadonlyArray<string> =>
    folders.map((folder) => join(folder, "deepagents", `events-${ancestor}.sock`))
  return (chosen ? [chosen] : pids.flatMap(named)).find(isOwnSocket)
}

/** A text that does not fit on one line goes as several prompts, which say that they belong together. */
export const promptsFor = (text: string): ReadonlyArray<string> => {
  const parts = [""]
  let size = 0
  for (const [piece] of text.matchAll(/[^]{1,256}/gu)) {
    const bytes = Buffer.byteLength(JSON.stringify(piece))
    if (size + bytes > MAX_PAYLOAD_BYTES) size = 0
    parts.push(size === 0 && parts[0] ? piece : `${parts.pop()}${piece}`)
    size += bytes
  }
  if (parts.length === 1) return parts
  return parts.map((part, index) => {
    const advice =
      index === parts.length - 1 ? "Read the parts as one text." : "Do nothing until the last part has come."
    return `<c3-part number="${index + 1}" of="${parts.length}">${advice}</c3-part>\n${part}`
  })
}

const decodeAck = decoder(
  Schema.parseJson(
    Schema.Struct({
      ok: Schema.Boolean,
      correlation_id: Schema.optional(Schema.String),
      error: Schema.optional(Schema.String),
    }),
  ),
)

interface DcodeEvent {
  readonly kind: "prompt" | "signal"
  readonly payload: string
  readonly correlation_id: string
}

/** Returns once dcode has accepted the event. It drops idle connections, so each event has its own. */
export const sendEvent = (path: string, event: DcodeEvent): Effect.Effect<void, Refusal> =>
  Effect.async<void, Refusal>((resume) => {
    const socket = connect(path).on("error", () => {})
    const close = Effect.sync(() => socket.destroy())
    const fail = (reason: string): void => resume(Effect.zipRight(close, refuse(reason)))
    createInterface({ input: socket })
      .on("error", ({ code }: NodeJS.ErrnoException) => fail(`dcode's socket cannot be reached (${code})`))
      .on("close", () => fail("dcode closed its socket without an answer"))
      .on("line", (line) => {
        const ack = decodeAck(line)
        if (ack?.ok === false) fail(`dcode refused it: ${preview(ack.error ?? "no reason given", 200)}`)
        else if (ack?.correlation_id === event.correlation_id) resume(close)
      })
    socket.write(`${JSON.stringify(event)}\n`)
    return close
  }).pipe(
    Effect.timeoutFail({
      duration: ACK_DEADLINE,
      onTimeout: () => refuse("dcode did not answer within 10 seconds"),
    }),
  )
