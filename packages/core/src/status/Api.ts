import { Schema } from "effect"
import { Message } from "../ports/Message.ts"
import { Empty, endpoint } from "../runtime/Endpoints.ts"
import { BrokerStatus } from "./Status.ts"

/** Core's part of the control API. */

export const GetStatus = endpoint("status", Empty, BrokerStatus)

export const ReloadConfig = endpoint("reload", Empty, Empty)

/** `pids` are the caller's ancestors, nearest first. */
export const Ping = endpoint(
  "ping",
  Schema.Struct({ pids: Schema.Array(Schema.Number) }),
  Schema.Struct({ route: Schema.String }),
)

export const QueuedRow = Schema.Struct({
  route: Schema.String,
  state: Schema.Literal("queued", "aside"),
  storedAt: Schema.Number,
  possibleRepeat: Schema.Boolean,
  message: Message,
})
export type QueuedRow = typeof QueuedRow.Type

const OneOrAll = Schema.Struct({ route: Schema.optional(Schema.String) })

/** Those that hold something. */
export const ListQueues = endpoint(
  "queue/list",
  Empty,
  Schema.Array(
    Schema.Struct({
      id: Schema.Number,
      name: Schema.String,
      queued: Schema.Number,
      aside: Schema.Number,
      oldestAt: Schema.NullOr(Schema.Number),
    }),
  ),
)

export const ReadQueue = endpoint("queue/read", OneOrAll, Schema.Array(QueuedRow))

export const RestoreQueue = endpoint("queue/restore", OneOrAll, Schema.Struct({ restored: Schema.Number }))

export const ReadUnsent = endpoint(
  "queue/unsent",
  OneOrAll,
  Schema.Array(
    Schema.Struct({ route: Schema.String, failure: Schema.NullOr(Schema.String), part: Schema.Unknown }),
  ),
)
