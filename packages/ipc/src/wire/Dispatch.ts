import { refuse, type Refusal } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { Effect, FiberSet } from "effect"
import type { Frame } from "./Frames.ts"
import type { Answer, Op, Ops, Peer } from "./Peer.ts"

export const PROTOCOL_VERSION = 1
const MAX_RUNNING = 1000

const crashed = (defect: unknown): Effect.Effect<never, Refusal> =>
  Effect.zipRight(
    Effect.logError("An adapter's request crashed", defect),
    refuse("That failed inside c3. The broker's log has the details."),
  )

/** Runs each frame's op and sends its answer. Nothing that a frame holds can fail it. */
export const makeDispatch = Effect.fnUntraced(function* (peer: Peer, ops: Ops, version: number) {
  const running = yield* FiberSet.make()
  const fork = yield* FiberSet.runtime(running)<never>()

  const answering = (
    { answer }: Op,
    frame: Frame,
    work: () => Effect.Effect<Answer | void, Refusal>,
  ): Effect.Effect<unknown> => {
    const id = answer?.echo === undefined ? undefined : frame[answer.echo]
    const echo = answer?.echo && { [answer.echo]: typeof id === "string" || typeof id === "number" ? id : "" }
    const send = (fields: Answer): boolean => peer.send({ op: answer?.op ?? "error", ...echo, ...fields })
    return Effect.match(Effect.catchAllDefect(Effect.suspend(work), crashed), {
      onSuccess: (fields) => fields && send(fields),
      onFailure: ({ message }) => send(answer?.failure(message) ?? { err: message }),
    })
  }

  const dispatch = Effect.fnUntraced(function* (frame: Frame) {
    const op = Object.hasOwn(ops, frame.op) ? ops[frame.op] : undefined
    if (!op) return void peer.send({ op: "error", err: `unknown op "${preview(frame.op)}"` })
    if (version !== PROTOCOL_VERSION && op.needsSameVersion?.(frame))
      yield* answering(op, frame, () =>
        refuse(
          `${frame.op} is refused: the adapter speaks protocol version ${version}, and the broker ${PROTOCOL_VERSION}. Update the older one.`,
        ),
      )
    else if (!op.slow?.(frame)) yield* answering(op, frame, () => op.run(frame))
    else if ((yield* FiberSet.size(running)) < MAX_RUNNING) fork(answering(op, frame, () => op.run(frame)))
    else
      yield* answering(op, frame, () => refuse(`${MAX_RUNNING} calls are running. Wait for their answers.`))
  })

  return { dispatch, idle: FiberSet.awaitEmpty(running) }
})
