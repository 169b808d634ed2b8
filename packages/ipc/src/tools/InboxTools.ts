// The tools that read what was sent to a session's topic: `download_attachment` and `fetch_queue`.
import { Delivery } from "@c3/core/inbound/Delivery"
import { Downloads } from "@c3/core/inbound/Downloads"
import { frameMessages } from "@c3/core/inbound/Framing"
import { InboxRepo, type Row } from "@c3/core/inbound/InboxRepo"
import type { Route } from "@c3/core/ports/Route"
import { MAX_BATCH } from "@c3/core/ports/Session"
import { Routes } from "@c3/core/routes/Routes"
import { optional, required } from "@c3/core/runtime/Fields"
import { tool } from "@c3/core/runtime/Operation"
import { heldRoute } from "@c3/core/runtime/Tools"
import { Sessions } from "@c3/core/sessions/Sessions"
import { refuse } from "@c3/util/Refusal"
import { count } from "@c3/util/Text"
import { Effect, Schema } from "effect"

const DEFAULT_LIMIT = 3
const MAX_NOT_READY = 5
/** Some hosts cut a tool's result at 10 KB, and then answer the ping that confirms all of it. */
const PAGE_BYTES = 9000

const onePage = (route: Route, rows: ReadonlyArray<Row>): ReadonlyArray<Row> => {
  let bytes = 0
  return rows.filter((row, index) => {
    bytes += Buffer.byteLength(frameMessages(route, [row])) + 1
    return index === 0 || bytes <= PAGE_BYTES
  })
}

const remainder = (remaining: number): string =>
  remaining > 0 ? `${remaining} remaining: call fetch_queue again for more.` : "0 remaining."

/** One message can be longer than a page, so its whole text also goes to a file. */
const saveIfLong = Effect.fnUntraced(function* (fileId: string, text: string) {
  if (Buffer.byteLength(text) <= PAGE_BYTES) return ""
  const file = { kind: "document", fileId, name: "message.txt" } as const
  const advice = yield* Effect.match((yield* Downloads).save("c3", file, Buffer.from(text)), {
    onSuccess: (path) => `read all of it in ${path}`,
    onFailure: () => "ask the sender for the rest.",
  })
  return `If any of this result is cut off, ${advice}\n`
})

const downloadAttachment = tool({
  name: "download_attachment",
  description:
    "Get the local path of a file that was sent to the attached topic. Needed only if its message gave none, or the file is gone.",
  input: Schema.Struct({ file_id: required(Schema.String, "The attachment's file_id") }),
  repeatable: true,
  run: Effect.fnUntraced(function* ({ file_id: fileId }, { session }) {
    const downloads = yield* Downloads
    const route = (yield* Routes).get(yield* heldRoute(session))
    const attachment = (yield* downloads.find(route.id, fileId.trim()))?.attachment
    if (!attachment)
      return yield* refuse(
        "No file with that file_id was sent to this topic. Copy it from the message's attachment.",
      )
    return yield* Effect.mapError(downloads.fetch(route.channel, attachment), ({ message }) =>
      refuse(`The file was not downloaded. ${message}`),
    )
  }),
})

const fetchQueue = tool({
  name: "fetch_queue",
  description: "Read the messages held for the attached topic, oldest first, a page at a time.",
  input: Schema.Struct({
    limit: optional(
      Schema.Union(Schema.Number, Schema.String),
      `How many: ${DEFAULT_LIMIT} by default, up to ${MAX_BATCH}, or "all" for a full page`,
    ),
    ack: optional(Schema.Boolean, "false only looks, and leaves the messages queued"),
  }),
  run: Effect.fnUntraced(function* ({ limit = DEFAULT_LIMIT, ack = true }, { session, awaitReceipt }) {
    const [delivery, inbox, routes, sessions] = yield* Effect.all([Delivery, InboxRepo, Routes, Sessions])
    const route = yield* heldRoute(session)
    const size = String(limit).trim().toLowerCase() === "all" ? MAX_BATCH : Math.floor(Number(limit))
    if (!(size >= 1)) return yield* refuse(`limit must be a number from 1 to ${MAX_BATCH}, or "all".`)
    const preparing = (yield* inbox.pending(route))
      .slice(0, Math.min(size, MAX_NOT_READY))
      .map((row) => `Not ready yet, and still queued: message ${row.message.id}, ${row.pending}\n`)
      .join("")
    const rows = onePage(routes.get(route), yield* delivery.peek(session, route, size))
    if (!ack) {
      if (rows.some(({ message }) => message.sender.role === "member")) yield* sessions.noteMember(session)
      const total = yield* inbox.countQueued(route, delivery.inFlightTokens(route))
      return `Showing ${rows.length} of ${count(total, "queued message")}, left in the queue.\n${preparing}${frameMessages(routes.get(route), rows)}`.trim()
    }
    const { batch, remaining, onTheirWay } = yield* delivery.fetch(session, route, Math.max(rows.length, 1))
    if (!batch)
      return preparing
        ? `${preparing}Fetch again shortly.`
        : onTheirWay + remaining > 0
          ? `Nothing to fetch now: ${count(onTheirWay + remaining, "message")} already on the way to you.`
          : "No messages are queued."
    const copy = yield* saveIfLong(batch.token, batch.text)
    yield* awaitReceipt(batch.token)
    // The token comes last, so that a truncated result does not count as read.
    return `${count(batch.items.length, "message")}, oldest first. ${remainder(remaining)}\n${preparing}${copy}${batch.text}`
  }),
})

export const inboxTools = [downloadAttachment, fetchQueue]
