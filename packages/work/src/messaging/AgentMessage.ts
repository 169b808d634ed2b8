import { Schema } from "effect"
import { BROKER_NAME } from "./Settings.ts"

export const MAX_BYTES = 64 * 1024
export const MAX_NAME = 200
export const BUS_PATH = "/v1/messages"

const Name = Schema.String.pipe(Schema.minLength(1), Schema.maxLength(MAX_NAME))

/** One agent's message to another. */
export const Letter = Schema.Struct({
  from: Name,
  to: Name,
  text: Schema.String.pipe(Schema.pattern(/\S/)),
  /** 1 for a message that no other agent's message led to. */
  hops: Schema.Int.pipe(Schema.positive()),
})
export type Letter = typeof Letter.Type

/** The body of a request on the peer bus. A repeat has the same `id`. */
export const Envelope = Schema.Struct({
  ...Letter.fields,
  id: Name,
  broker: Schema.String.pipe(Schema.pattern(BROKER_NAME)),
})
export type Envelope = typeof Envelope.Type

/** A message was not taken. With `retry`, the same one may be taken later. */
export class Dropped extends Schema.TaggedError<Dropped>()("Dropped", {
  /** Completes "dropped: …". */
  reason: Schema.String,
  retry: Schema.Boolean,
}) {}

export const drop = (reason: string, retry = false): Dropped => new Dropped({ reason, retry })
