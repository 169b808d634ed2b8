// The chat commands for tasks.
import { Outbox } from "@c3/core/outbound/Outbox"
import { Uploads } from "@c3/core/outbound/Uploads"
import { block, type Content, say } from "@c3/core/ports/Content"
import { quotable } from "@c3/core/ports/Message"
import { type Command, Commands, type Invocation } from "@c3/core/runtime/Commands"
import { Status } from "@c3/core/status/Status"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Duration, Effect, Either, Fiber, FiberSet, Option } from "effect"
import { resolveButtons, versionOf } from "./Buttons.ts"
import { parseAddressed, unquote } from "./Grammar.ts"
import { awaitsVerdict, isActive, type Task, titleOf } from "./Task.ts"
import { makeLedger } from "./TaskRepo.ts"
import { contextOf, dispatchExample, makeOrders, type Order } from "./TaskRequest.ts"
import { type Request, Tasks } from "./Tasks.ts"
import { lineOf, listOf, reportOf } from "./Wording.ts"

export const SECTION = "tasks"
export const LISTED = 15
const INLINE_DIFF = 3000
/** The chat's later messages wait this long for a merge. Hooks can take minutes. */
const MERGE_WAIT = Duration.seconds(5)

type Answer = ReturnType<Command["run"]>

/** Answers with a post that a reply can follow up. */
export const makeAnswerer = Effect.map(
  makeLedger,
  (ledger) =>
    (task: Task, content: Content, { route, message }: Invocation): Effect.Effect<undefined> =>
      Effect.as(
        ledger.post({ ...task, route: route.id }, content, {
          priority: "answer",
          replyTo: quotable(message),
          alert: false,
        }),
        undefined,
      ),
)

/**
 * Runs an operation for a command, and posts its answer or its refusal as the task's. After a tap on an outdated
 * button it shows the task as it is now.
 */
export const makeOperator = Effect.gen(function* () {
  const outbox = yield* Outbox
  const ledger = yield* makeLedger
  const answer = yield* makeAnswerer

  /** Buttons from before they had versions hold only on the last result of a task that has not run since. */
  const shownBy = Effect.fnUntraced(function* (task: Task, { route, message, shown }: Invocation) {
    if (message.event?.kind !== "tap" || shown !== undefined) return shown
    const sent = yield* outbox.findSent(route.channel, route.chat, message.id)
    const isUntouched = task.round === undefined && task.changes?.head === undefined
    const isResting = task.endedAt !== undefined || awaitsVerdict(task)
    return sent && sent.id === task.result && isUntouched && isResting ? versionOf(task) : "unknown"
  })

  return Effect.fnUntraced(function* (
    task: Task,
    invocation: Invocation,
    operate: (request: Request) => Effect.Effect<string | undefined, Refusal>,
  ) {
    const shown = yield* shownBy(task, invocation)
    const done = yield* Effect.either(operate({ shown, context: contextOf(invocation.message) }))
    if (Either.isRight(done))
      return done.right === undefined ? undefined : yield* answer(task, say(done.right), invocation)
    const now = yield* ledger.read(task.id)
    const refusal = say(`⚠️ ${done.left.message}`)
    if (shown !== undefined && shown !== versionOf(now)) {
      const { spans, ...report } = reportOf(now)
      return yield* answer(
        now,
        { ...report, spans: [...refusal.spans, ...say("\n\n").spans, ...spans] },
        invocation,
      )
    }
    const resolve = resolveButtons(now)
    return yield* answer(now, resolve.length > 0 ? { ...refusal, buttons: [resolve] } : refusal, invocation)
  })
})

export const makeStarter = Effect.gen(function* () {
  const tasks = yield* Tasks
  const answer = yield* makeAnswerer
  return Effect.fnUntraced(function* (
    order: Effect.Effect<Order, Refusal>,
    invocation: Invocation,
    confirm: boolean,
  ) {
    const whole = { ...(yield* order), context: contextOf(invocation.message) }
    if (confirm) return yield* Effect.as(tasks.offer(whole), undefined)
    const { task, text } = yield* tasks.submit(whole)
    return yield* answer(task, say(text), invocation)
  })
})

export const makeCanceller = Effect.map(
  Effect.all([Tasks, makeOperator]),
  ([tasks, operate]) =>
    (task: Task, invocation: Invocation): Answer =>
      operate(task, invocation, (request) =>
        // In its own chat, its result says so.
        Effect.map(tasks.cancel(task.id, request), (text) =>
          isActive(task) && task.route === invocation.route.id ? undefined : text,
        ),
      ),
)

export const registerTaskCommands = Effect.gen(function* () {
  const commands = yield* Commands
  const uploads = yield* Uploads
  const tasks = yield* Tasks
  const ledger = yield* makeLedger
  const operate = yield* makeOperator
  const cancel = yield* makeCanceller
  const merges = yield* FiberSet.make<undefined, never>()
  const orderTask = yield* makeOrders
  const start = yield* makeStarter
  const answer = yield* makeAnswerer

  const onTask = (
    name: string,
    summary: string,
    run: (task: Task, invocation: Invocation) => Answer,
  ): Command => ({
    name,
    usage: "NUMBER",
    section: SECTION,
    summary,
    run: (invocation) => Effect.flatMap(tasks.get(invocation.args), (task) => run(task, invocation)),
  })

  const withText = Effect.fnUntraced(function* ({ args }: Invocation) {
    const [, id = "", text = ""] = /^(\S*)([^]*)$/.exec(args) ?? []
    return { task: yield* tasks.get(id), text }
  })

  const merge = Effect.fnUntraced(function* (invocation: Invocation) {
    const { task, text } = yield* withText(invocation)
    const merged = operate(task, invocation, ({ shown }) =>
      tasks.merge(task.id, { shown, text: unquote(text) }),
    )
    const fiber = yield* FiberSet.run(merges, Effect.uninterruptible(merged))
    if (Option.isSome(yield* Effect.timeoutOption(Fiber.join(fiber), MERGE_WAIT))) return undefined
    const content = say(`⏳ Still merging ${titleOf(task)}. To stop that: /cancel ${task.id}`)
    return yield* answer(task, content, invocation)
  })

  const diff = Effect.fnUntraced(function* (task: Task, invocation: Invocation) {
    const found = yield* Effect.either(tasks.diff(task.id))
    if (Either.isLeft(found)) return yield* answer(task, say(`⚠️ ${found.left.message}`), invocation)
    const patch = found.right
    const heading = `📄 ${titleOf(task)}`
    if (patch === "")
      return yield* answer(
        task,
        say(`${heading} has no changes${task.state === "running" ? " yet" : ""}.`),
        invocation,
      )
    if (patch.length <= INLINE_DIFF) return yield* answer(task, say(`${heading}\n`, block(patch)), invocation)
    const path = yield* uploads.keep(`task-${task.id}.diff`, Buffer.from(`${patch}\n`))
    return yield* answer(task, { ...say(heading), media: [{ kind: "file", source: { path } }] }, invocation)
  })

  yield* commands.register(
    {
      name: "dispatch",
      usage: "AGENT TASK",
      section: SECTION,
      summary: "Give an agent a task, in a git worktree of its own",
      details: `It starts from the last commit, and queues if the agent is busy. For example: ${dispatchExample("backend")}`,
      takesFiles: true,
      run: (invocation) => {
        const { name, rest, inPlace, confirm } = parseAddressed(invocation.args)
        if (name === "") return refuse(`Name an agent and a task, as in: ${dispatchExample("backend")}`)
        const asked = { agent: name, goal: unquote(rest), route: invocation.route.id, inPlace }
        return start(orderTask(asked, dispatchExample), invocation, confirm)
      },
    },
    {
      name: "history",
      synonyms: ["tasks"],
      usage: "[AGENT]",
      section: SECTION,
      summary: "List the latest tasks, with time and cost",
      run: ({ args }) =>
        Effect.map(tasks.list({ agent: unquote(args) || undefined, limit: LISTED }), (found) =>
          say(
            listOf(found, "There are no tasks."),
            found.length > 0 ? "\n\nFor one of them: /task NUMBER" : "",
          ),
        ),
    },
    onTask("task", "Show a task, with its buttons", (task, invocation) =>
      answer(task, reportOf(task), invocation),
    ),
    {
      ...onTask("cancel", "Stop a queued or running task, and keep its work", cancel),
      urgent: true,
    },
    onTask("diff", "Show what a task changed", diff),
    {
      name: "merge",
      usage: "NUMBER [MESSAGE]",
      section: SECTION,
      summary: "Merge a task into the branch it started from",
      details: "With a message, it becomes one commit with that message.",
      run: merge,
    },
    onTask("discard", "Move a task's worktree and branch to the trash", (task, invocation) =>
      operate(task, invocation, (request) => tasks.discard(task.id, request)),
    ),
    {
      name: "continue",
      usage: "NUMBER [--resolve] [TEXT]",
      section: SECTION,
      summary: "Have a task go on",
      details: "A reply to its result does the same. With --resolve it puts right what stopped its merge.",
      takesFiles: true,
      run: (invocation) =>
        Effect.flatMap(withText(invocation), ({ task, text }) =>
          operate(task, invocation, (request) => tasks.continue(task.id, { ...request, text })),
        ),
    },
  )

  yield* (yield* Status).contribute(
    Effect.map(ledger.list({ active: true }), (found) => ({ notes: found.toReversed().map(lineOf) })),
  )
})
