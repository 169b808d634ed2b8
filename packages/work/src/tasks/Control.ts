// The operation that cancels, merges, discards, continues, approves or rejects a task, and how it answers in chat.
import { Outbox } from "@c3/core/outbound/Outbox"
import { type Content, prefaced, say } from "@c3/core/ports/Content"
import { quotable } from "@c3/core/ports/Message"
import type { Invocation } from "@c3/core/runtime/Commands"
import { operation } from "@c3/core/runtime/Operation"
import { refuse } from "@c3/util/Refusal"
import { Duration, Effect, Either, Fiber, FiberSet, Option, Schema, String as Strings } from "effect"
import { resolveButtons, versionOf } from "./Buttons.ts"
import { awaitsVerdict, isActive, type Task, titleOf } from "./Task.ts"
import { TaskRepo } from "./TaskRepo.ts"
import { checkText, contextOf } from "./TaskRequest.ts"
import { type Request, Tasks } from "./Tasks.ts"
import { detailOf, lineOf, lines, reportOf } from "./TaskText.ts"

/** The chat's later messages wait this long for a merge. Hooks can take minutes. */
const MERGE_WAIT = Duration.seconds(5)

export const Action = Schema.Literal("cancel", "merge", "discard", "continue", "approve", "reject")

const ControlRequest = Schema.Struct({
  id: Schema.Union(Schema.String, Schema.Number),
  action: Schema.Literal(...Action.literals, "bring", "letOut"),
  text: Schema.optional(Schema.String),
  /** It is refused unless this is the loop's latest iteration. */
  iteration: Schema.optional(Schema.String),
  /** In the task's own topic, its result is the only answer. */
  quiet: Schema.optional(Schema.Boolean),
})
type Plan = Omit<typeof ControlRequest.Type, "id"> & { readonly task: Task }

/** Answers a chat command with a post that belongs to the task, so that a reply to it goes to the task. */
export const answer = Effect.fnUntraced(function* (
  task: Task,
  content: Content,
  { route, message }: Invocation,
) {
  const options = { priority: "answer", replyTo: quotable(message), alert: false } as const
  yield* (yield* TaskRepo).post({ ...task, route: route.id }, content, options)
  return undefined
})

const act = Effect.fnUntraced(function* ({ task, action, text = "", iteration }: Plan, request: Request) {
  if (iteration !== undefined && Number(iteration) !== task.loop?.iterations.length)
    return yield* refuse(`That was for try ${iteration}. For the latest, send /task ${task.id}`)
  return yield* (yield* Tasks)[action](task.id, { ...request, text })
})

/** The buttons that 0.1.0 posted have no version. One works only on the last result of a task that has not run since. */
const versionShown = Effect.fnUntraced(function* (task: Task, { route, message, shown }: Invocation) {
  if (message.event?.kind !== "tap" || shown !== undefined) return shown
  const sent = yield* (yield* Outbox).findSent(route.channel, route.chat, message.id)
  const isUntouched = task.round === undefined && task.changes?.head === undefined
  const isResting = task.endedAt !== undefined || awaitsVerdict(task)
  return sent && sent.id === task.result && isUntouched && isResting ? versionOf(task) : "unknown"
})

/** Acts, and posts the answer or the refusal. After a tap on an outdated button it shows the task as it is now. */
export const actInChat = Effect.fnUntraced(function* (plan: Plan, invocation: Invocation) {
  const { task } = plan
  const shown = yield* versionShown(task, invocation)
  const done = yield* Effect.either(act(plan, { shown, context: contextOf(invocation.message) }))
  if (Either.isRight(done)) {
    const isQuiet = plan.quiet && isActive(task) && task.route === invocation.route.id
    return isQuiet ? undefined : yield* answer(task, say(done.right), invocation)
  }
  const now = yield* (yield* TaskRepo).read(task.id)
  const refusal = `⚠️ ${done.left.message}`
  if (plan.action !== "bring" && shown !== undefined && shown !== versionOf(now))
    return yield* answer(now, prefaced(reportOf(now), refusal, "\n\n"), invocation)
  const resolve = resolveButtons(now)
  return yield* answer(
    now,
    { ...say(refusal), ...(resolve.length > 0 && { buttons: [resolve] }) },
    invocation,
  )
})

const mergeInChat = Effect.fnUntraced(function* (plan: Plan, invocation: Invocation) {
  const { task } = plan
  const { background } = yield* Tasks
  const fiber = yield* FiberSet.run(background, Effect.uninterruptible(actInChat(plan, invocation)))
  if (Option.isSome(yield* Effect.timeoutOption(Fiber.join(fiber), MERGE_WAIT))) return
  yield* answer(task, say(`⏳ Still merging ${titleOf(task)}. To stop that: /cancel ${task.id}`), invocation)
})

const findTask = Effect.fnUntraced(function* ({ id, text, ...rest }: typeof ControlRequest.Type) {
  return { ...rest, task: yield* (yield* Tasks).get(id), text: yield* checkText(text) }
})

/** In chat it posts its own answer, so give each chat command a `show` that returns nothing. */
export const controlOperation = (name: string) =>
  operation({
    name,
    input: ControlRequest,
    output: Schema.String,
    prepare: findTask,
    tap: ({ task, action, text }) =>
      Effect.succeed({
        title: `${Strings.capitalize(action)} ${titleOf(task)}?`,
        detail: lines(detailOf(task), task.changes && lineOf(task), text && `Message: ${text}`),
      }),
    run: (plan, caller) =>
      caller.via === "chat"
        ? Effect.as((plan.action === "merge" ? mergeInChat : actInChat)(plan, caller), "")
        : // The task may have changed while an agent's card was open.
          act(plan, { shown: caller.via === "tool" ? versionOf(plan.task) : undefined }),
  })

/** For a CLI command whose values are the task's number and any text. */
export const withAction =
  (action: typeof Action.Type) =>
  <Values extends { readonly id: string }>(values: Values) =>
    Effect.succeed({ ...values, action })
