// Puts the Go C3's queued messages in the inbox.
import { Inbox } from "@c3/core/inbound/Inbox"
import { markSeen, wasSeen } from "@c3/core/inbound/SeenRepo"
import type { Message } from "@c3/core/ports/Message"
import type { Place } from "@c3/core/ports/Route"
import { Store } from "@c3/core/store/Store"
import { Effect } from "effect"
import type { GoRow } from "./GoQueue.ts"

const marker = ({ key }: GoRow): string => `import:row:${key}`

const isLater = (one: Message, other: Message): boolean =>
  one.sentAt > other.sentAt || (one.sentAt === other.sentAt && one.id > other.id)

/** The rows that neither an earlier import nor c3's own poller has brought in. */
export const newRows = (place: Place, rows: ReadonlyArray<GoRow>) =>
  Effect.filter(
    rows,
    Effect.fnUntraced(function* (row) {
      const { message } = row
      if ((yield* (yield* Store).get(marker(row))) !== undefined) return false
      return message.edited || message.movedFrom !== undefined || !(yield* wasSeen(place, message))
    }),
  )

/** Stores the rows ahead of any newer ones that a running poller has queued. Needs a transaction. */
export const storeRows = Effect.fnUntraced(function* (
  route: Place & { readonly id: number },
  rows: ReadonlyArray<GoRow>,
  isAllowed: (row: GoRow) => boolean,
) {
  const { set } = yield* Store
  const inbox = yield* Inbox
  const messages = rows.filter(isAllowed).map(({ message }) => message)
  const newest = messages.reduce((best, it) => (best && isLater(best, it) ? best : it), messages[0])
  const newer = (yield* inbox.list(route.id, "queued")).filter(
    ({ token, message }) => newest && token === null && isLater(message, newest),
  )
  yield* inbox.remove(newer)
  yield* inbox.add(route.id, [...messages, ...newer.map(({ message }) => message)])
  const refused = rows.flatMap((row) => (isAllowed(row) ? [] : row.message))
  yield* inbox.add(route.id, refused, "aside")
  for (const row of rows) {
    const { message } = row
    yield* set(marker(row), "")
    // Telegram sends again what the Go broker had stored and not yet confirmed.
    if (message.movedFrom === undefined) yield* markSeen(route, message)
  }
})
