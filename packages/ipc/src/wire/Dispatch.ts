// Runs each frame's op and sends its answer. No frame can make it fail.
import type { CoreServices } from "@c3/core/Core"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { Effect, FiberSet } from "effect"
import type { Frame } from "./Frames.ts"
import type { Answer, Ops, Peer } from "./Peer.ts"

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
    const work = Effect.suspend(() => op.run(frame)).pipe(
      Effect.catchAllDefect(crashed),
      Effect.match({ onSuccess: send, onFailure: ({ message }) => fail(message) }),
    )
    if (!op.slow?.(frame)) yield* work
    else if ((yield* FiberSet.size(running)) < MAX_RUNNING) fork(work)
    else fail(`${MAX_RUNNING} calls are running. Wait for their answers.`)
  })

  return { dispatch, idle: FiberSet.awaitEmpty(running) }
})
