// What the wire's ops are made of: the adapter's connection, an op's declaration and its fields.
import type { CoreServices } from "@c3/core/Core"
import type { Connection } from "@c3/core/ports/SessionState"
import { describeIssues } from "@c3/core/runtime/Endpoints"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect, Schema } from "effect"
import type { Frame } from "./Frames.ts"

/** One adapter's connection, as the ops see it. */
export interface Peer extends Pick<Connection, "session" | "report"> {
  /** Returns false if the frame could not be sent. */
  readonly send: (frame: Frame) => boolean
  /** A key for a card that a call waits on. The card closes with the connection. */
  readonly callKey: () => string
}

/** The fields of an answer, without its `op`. */
export type Answer = Readonly<Record<string, unknown>>

/** Returns the answer, or nothing when there is none or it has been sent. */
export type Answering = Effect.Effect<Answer | void, Refusal, CoreServices>

export interface Op {
  readonly run: (frame: Frame) => Answering
  /** The answer's op, and the field that it copies from the request. Without it, a failure is an `error`. */
  readonly answer?: { readonly op: string; readonly echo?: string; readonly failure: (err: string) => Answer }
  /** It may wait long, so later frames do not wait for it. */
  readonly slow?: (frame: Frame) => boolean
  /** It changes claims or queues, so a peer on another version is refused. */
  readonly needsSameVersion?: (frame: Frame) => boolean
}

export type Ops = Readonly<Record<string, Op>>

export const always = (): boolean => true

/** An op's `run`, with its fields decoded. Unknown fields are ignored. */
export const withFields = <A, I>(schema: Schema.Schema<A, I>, run: (fields: A) => Answering): Op["run"] => {
  const decode = Schema.decodeUnknownEither(schema)
  return (frame) =>
    Effect.matchEffect(decode(frame), {
      onFailure: (error) => refuse(`malformed ${frame.op}: ${describeIssues(error)}`),
      onSuccess: run,
    })
}

const withDefault = <A>(schema: Schema.Schema<A>, zero: A) =>
  Schema.optionalWith(schema, { exact: true, default: () => zero })

/** As in Go, an absent field and its zero value mean the same. */
export const field = {
  text: withDefault(Schema.String, ""),
  flag: withDefault(Schema.Boolean, false),
  integer: withDefault(Schema.Int, 0),
  texts: withDefault(Schema.Array(Schema.String), []),
  id: Schema.String.pipe(Schema.nonEmptyString(), Schema.maxLength(1024)),
}
