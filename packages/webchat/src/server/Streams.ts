import { Commands } from "@c3/core/runtime/Commands"
import { supervise } from "@c3/core/runtime/Workers"
import { Status } from "@c3/core/status/Status"
import { Effect, Schedule } from "effect"
import type { ServerResponse } from "node:http"
import { finished } from "node:stream"
import { Audience } from "../Audience.ts"
import { History } from "../History.ts"
import { type ChatEvent, type Conversation, HEARTBEAT_MS } from "../Protocol.ts"
import { CHANNEL } from "../Settings.ts"
import { type Exchange, reject } from "./Http.ts"

const MAX_STREAMS = 32
/** A browser that has fallen this far behind is cut off, and catches up from the history. */
const MAX_BEHIND_BYTES = 4 * 1024 * 1024
const SETTLE = "100 millis"

/** The event streams: one JSON value a line. */
export const makeStreams = Effect.gen(function* () {
  const audience = yield* Audience
  const history = yield* History
  const status = yield* Status
  const commands = yield* Commands
  const streams = new Set<ServerResponse>()
  const stale = audience.listChanged
  let told: string | undefined

  const tellConversations = Effect.gen(function* () {
    const own = (yield* status.read).routes.filter(({ channel }) => channel === CHANNEL)
    const conversations = yield* Effect.forEach(own, ({ id, name, state, queued, holder }) =>
      Effect.map(history.latest(id), (latest): Conversation => {
        const who = holder && { label: holder.label, cwd: holder.cwd }
        return { id, name, state, held: queued, holder: who, latest }
      }),
    )
    if (told === JSON.stringify(conversations)) return
    told = JSON.stringify(conversations)
    yield* audience.tell({ type: "conversations", conversations })
  })
  yield* Effect.all([
    stale.await,
    stale.close,
    supervise(
      "The list of conversations",
      Effect.when(tellConversations, () => streams.size > 0),
    ),
    Effect.sleep(SETTLE),
  ]).pipe(Effect.forever, Effect.forkScoped)

  /** Runs until the browser hangs up, or its login ends. */
  const open = Effect.fnUntraced(function* ({ response }: Exchange, isLoggedIn: Effect.Effect<boolean>) {
    if (streams.size >= MAX_STREAMS) return yield* reject(429, "Too many tabs are open. Close some.")
    response.writeHead(200, { "content-type": "application/x-ndjson" })
    const write = (event: ChatEvent): void => {
      if (response.writableLength > MAX_BEHIND_BYTES) response.destroy()
      else response.write(`${JSON.stringify(event)}\n`)
    }
    const menu = commands.all().map(({ name, usage = "", summary }) => ({ name, usage, summary }))
    write({ type: "hello", commands: menu })
    const leave = audience.join(write)
    streams.add(response)
    told = undefined
    stale.unsafeOpen()
    const beat = Effect.sync(() => write({ type: "heartbeat" }))
    yield* Effect.repeat(Effect.zipRight(beat, isLoggedIn), {
      schedule: Schedule.spaced(HEARTBEAT_MS),
      while: (isStillIn) => isStillIn,
    }).pipe(
      Effect.raceFirst(Effect.async<void>((resume) => void finished(response, () => resume(Effect.void)))),
      Effect.ensuring(
        Effect.sync(() => {
          leave()
          streams.delete(response)
          response.destroy()
        }),
      ),
    )
  })

  return { open, hangUp: Effect.sync(() => streams.forEach((response) => response.destroy())) }
})
