// One agent's message to another, on this broker and on the peer bus.
import { Schema } from "effect"
import { BROKER_NAME } from "./Settings.ts"

export const MAX_BYTES = 64 * 1024
export const MAX_NAME = 200
export const BUS_PATH = "/v1/messages"

const Name = Schema.String.pipe(Schema.minLength(1), Schema.maxLength(MAX_NAME))

export const AgentMessage = Schema.Struct({
  from: Name,
  to: Name,
  text: Schema.String.pipe(Schema.pattern(/\S/)),
  /** 1 for a message that no other agent's message led to. */
  hops: Schema.Int.pipe(Schema.positive()),
})
export type AgentMessage = typeof AgentMessage.Type

/** The body of a request on the peer bus. A retry has the same `id`. */
export const Envelope = Schema.Struct({
  ...AgentMessage.fields,
  id: Name,
  broker: Schema.String.pipe(Schema.pattern(BROKER_NAME)),
})
export type Envelope = typeof Envelope.Type

/** A message was not accepted. With `retry`, it may be later. */
export class Dropped extends Schema.TaggedError<Dropped>()("Dropped", {
  /** Completes "dropped: …". */
  reason: Schema.String,
  retry: Schema.Boolean,
}) {}

export const drop = (reason: string, retry = false): Dropped => new Dropped({ reason, retry })
