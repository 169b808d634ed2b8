// Declares the wire's ops, and runs each frame's op. No frame can make that fail.
import type { CoreServices } from "@c3/core/Core"
import type { Connection } from "@c3/core/ports/SessionState"
import { describeIssues } from "@c3/core/runtime/Endpoints"
import { untilStored } from "@c3/core/store/StoreFaults"
import { type Refusal, refuse } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { Effect, FiberSet, Schema } from "effect"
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

export const PROTOCOL_VERSION = 1
const MAX_RUNNING = 1000

const crashed = (defect: unknown): Effect.Effect<never, Refusal> =>
  Effect.zipRight(
    Effect.logError("An adapter's request crashed", defect),
    refuse("That failed inside c3. The broker's log has the details."),
  )

export const makeDispatch = Effect.fnUntraced(function* (peer: Peer, ops: Ops, version: number) {
  const running = yield* FiberSet.make()
  const fork = yield* FiberSet.runtime(running)<CoreServices>()

  const dispatch = Effect.fnUntraced(function* (frame: Frame) {
    const op = Object.hasOwn(ops, frame.op) ? ops[frame.op] : undefined
    if (!op) return void peer.send({ op: "error", err: `unknown op "${preview(frame.op)}"` })
    const { answer } = op
    const id = answer?.echo === undefined ? undefined : frame[answer.echo]
    const echo = answer?.echo && { [answer.echo]: typeof id === "string" || typeof id === "number" ? id : "" }
    const send = (fields: Answer | void): unknown =>
      fields && peer.send({ op: answer?.op ?? "error", ...echo, ...fields })
    const fail = (err: string): void => void send(answer?.failure(err) ?? { err })
    if (version !== PROTOCOL_VERSION && op.needsSameVersion?.(frame))
      return fail(
        `${frame.op} is refused: the adapter speaks protocol version ${version}, and the broker ${PROTOCOL_VERSION}. Update the older one.`,
      )
    const run = Effect.suspend(() => op.run(frame))
    // An adapter waits for no answer to some frames, so it would never send one again that the disk refused.
    const work = (answer ? run : untilStored(run)).pipe(
      Effect.catchAllDefect(crashed),
      Effect.match({ onSuccess: send, onFailure: ({ message }) => fail(message) }),
    )
    if (!op.slow?.(frame)) yield* work
    else if ((yield* FiberSet.size(running)) < MAX_RUNNING) fork(work)
    else fail(`${MAX_RUNNING} calls are running. Wait for their answers.`)
  })

  return { dispatch, idle: FiberSet.awaitEmpty(running) }
})
