// `/diff`, and the taps that browse it in one message.
import { inPlace } from "@c3/core/outbound/InPlace"
import { Uploads } from "@c3/core/outbound/Uploads"
import { type Content, say } from "@c3/core/ports/Content"
import type { Invocation } from "@c3/core/runtime/Commands"
import { chatCommand } from "@c3/core/runtime/Operation"
import { refuse } from "@c3/util/Refusal"
import { answer } from "@c3/work/tasks/Control"
import { Tasks } from "@c3/work/tasks/Tasks"
import { Effect } from "effect"
import type { Summary } from "../Api.ts"
import type { Changes } from "../git/Changes.ts"
import { NO_PROGRAMS, repositoryAt } from "../git/Repository.ts"
import { folderChanges, taskChanges, topicFolder } from "../Targets.ts"
import { ViewRepo } from "../ViewRepo.ts"
import { fileMessage, listMessage } from "./DiffMessages.ts"
import { type Tap, tapOf } from "./Taps.ts"

const MAX_PATCH = 20 * 2 ** 20

const firstPage = Effect.fnUntraced(function* ({ summary, files }: Changes) {
  const view = { kind: "changes", summary } as const
  return yield* listMessage(yield* (yield* ViewRepo).save(view, files), view, 0)
})

const patchOf = Effect.fnUntraced(function* ({ root, title, ahead, head, task }: Summary) {
  if (!ahead || !head) return yield* refuse("There are no commits to make a patch of.")
  const { read } = yield* repositoryAt(root)
  const patch = yield* read(["diff-tree", "-r", "-p", "-M", ...NO_PROGRAMS, ahead.from, head], {
    upTo: MAX_PATCH + 2 ** 17,
  })
  if (patch.length > MAX_PATCH) return yield* refuse("That patch is over 20 MB. Look at it file by file.")
  const path = yield* (yield* Uploads).keep(`${task ? `task-${task.id}` : title}.diff`, patch)
  return { ...say(`📄 ${title}`), media: [{ kind: "file", source: { path } }] } satisfies Content
})

/** A reply to what is said about a task goes to that task. */
const post = Effect.fnUntraced(function* (
  task: number | undefined,
  content: Content,
  invocation: Invocation,
) {
  return task === undefined ? content : yield* answer(yield* (yield* Tasks).get(task), content, invocation)
})

const browse = Effect.fnUntraced(function* ({ action, id, numbers }: Tap, invocation: Invocation) {
  const view = yield* (yield* ViewRepo).get(id, ["changes"], "Send /diff again.")
  const { task, root } = view.summary
  const [index = 0, seen, page = 0] = numbers
  if (action === "patch") return yield* post(task?.id, yield* patchOf(view.summary), invocation)
  if (action === "open") return yield* listMessage(id, view, 0)
  const content =
    action === "fresh"
      ? yield* firstPage(task ? yield* taskChanges(task.id) : yield* folderChanges(root))
      : action === "list"
        ? yield* listMessage(id, view, index)
        : yield* fileMessage(id, view, { index, seen, page, unfold: action === "whole" })
  const left = yield* inPlace(invocation, content)
  return left && (yield* post(task?.id, left, invocation))
})

export const diff = chatCommand({
  name: "diff",
  usage: "[NUMBER]",
  alsoIn: "review",
  summary: "See what has changed here, or in a task",
  details: "Tap a file to read its changes. With a task's number, as in /diff 4, it shows that task's.",
  run: Effect.fnUntraced(function* (invocation) {
    const { route, args } = invocation
    const tap = tapOf(invocation)
    if (tap) return yield* browse(tap, invocation)
    if (args === "") return yield* firstPage(yield* folderChanges(yield* topicFolder(route.id)))
    if (!/^#?\d+$/.test(args))
      return yield* refuse(
        "Send /diff alone for this folder's changes, or with a task's number, as in /diff 4",
      )
    const task = yield* (yield* Tasks).get(args)
    // A reply to a refusal also goes to the task.
    const content = yield* Effect.catchAll(Effect.flatMap(taskChanges(task.id), firstPage), ({ message }) =>
      Effect.succeed(say(`⚠️ ${message}`)),
    )
    return yield* answer(task, content, invocation)
  }),
})
