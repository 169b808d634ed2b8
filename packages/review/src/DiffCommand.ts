// `/diff`.
import { Uploads } from "@c3/core/outbound/Uploads"
import { block, say } from "@c3/core/ports/Content"
import { chatCommand } from "@c3/core/runtime/Operation"
import { answer } from "@c3/work/tasks/Control"
import { type Task, titleOf } from "@c3/work/tasks/Task"
import { Tasks } from "@c3/work/tasks/Tasks"
import { Effect } from "effect"

const INLINE_DIFF = 3000

const diffInChat = Effect.fnUntraced(function* (task: Task) {
  const patch = yield* (yield* Tasks).diff(task.id)
  const heading = `📄 ${titleOf(task)}`
  if (patch === "") return say(`${heading} has no changes${task.state === "running" ? " yet" : ""}.`)
  if (patch.length <= INLINE_DIFF) return say(`${heading}\n`, block(patch))
  const path = yield* (yield* Uploads).keep(`task-${task.id}.diff`, Buffer.from(`${patch}\n`))
  return { ...say(heading), media: [{ kind: "file", source: { path } } as const] }
})

export const diff = chatCommand({
  name: "diff",
  usage: "NUMBER",
  section: "tasks",
  summary: "Show what a task changed",
  run: Effect.fnUntraced(function* (invocation) {
    const task = yield* (yield* Tasks).get(invocation.args)
    // A reply to a refusal also goes to the task.
    const content = yield* Effect.catchAll(diffInChat(task), ({ message }) =>
      Effect.succeed(say(`⚠️ ${message}`)),
    )
    return yield* answer(task, content, invocation)
  }),
})
