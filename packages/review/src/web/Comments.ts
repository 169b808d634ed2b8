// Sends the comments of a review to the agent or the task, as one message.
import { InboxRepo } from "@c3/core/inbound/InboxRepo"
import { QueueLimits } from "@c3/core/inbound/QueueLimits"
import { Outbox } from "@c3/core/outbound/Outbox"
import { bold, say } from "@c3/core/ports/Content"
import { Routes } from "@c3/core/routes/Routes"
import { operation } from "@c3/core/runtime/Operation"
import { Store } from "@c3/core/store/Store"
import { refuse } from "@c3/util/Refusal"
import { isSecretFile } from "@c3/util/SecretFiles"
import { count, shorten } from "@c3/util/Text"
import { checkText } from "@c3/work/tasks/TaskRequest"
import { Tasks } from "@c3/work/tasks/Tasks"
import { Clock, Effect } from "effect"
import { type Comment, SendComments } from "../Api.ts"
import { shownName } from "../git/Names.ts"
import { routeOf } from "../Targets.ts"
import { ViewRepo } from "../ViewRepo.ts"

const QUOTED = 200
const SENDER = { id: 0, name: "operator", role: "operator" } as const

/** The line is quoted, since its number may have moved. A copy is posted in the chat, so a secret file's is not. */
const passageOf = ({ path, line, side, code, text }: Comment): string =>
  [
    `${shownName(path, 1000)}:${line}${side === "old" ? " (a removed line, by its old number)" : ""}`,
    ...(isSecretFile(path) || code.trim() === "" ? [] : [`> ${shorten(code.trim(), QUOTED)}`]),
    text.trim(),
  ].join("\n")

export const sendComments = operation({
  ...SendComments,
  run: Effect.fnUntraced(function* ({ target, key, comments, note }: typeof SendComments.input.Type) {
    const [views, store, inbox, limits, outbox] = yield* Effect.all([
      ViewRepo,
      Store,
      InboxRepo,
      QueueLimits,
      Outbox,
    ])
    if (comments.length === 0 && note.trim() === "") return yield* refuse("There is no comment to send.")
    const passages = [
      "I reviewed the changes. Please address these comments.",
      note.trim(),
      ...comments.map(passageOf),
    ]
    const text = yield* checkText(passages.filter(Boolean).join("\n\n"))
    const route = yield* routeOf(target)
    yield* store.requireDisk
    const id = yield* views.save({ kind: "comments", key })
    if (yield* views.isUsed(id)) return "They were sent already."
    const copy = (to: string) =>
      outbox.post(route, say(bold(`💬 Review comments${to}`), "\n", { style: "quote", text }), {
        priority: "answer",
        alert: false,
      })

    if ("task" in target) {
      const tasks = yield* Tasks
      const said = yield* tasks.continue((yield* tasks.get(target.task)).id, { text })
      yield* store.transaction(Effect.all([views.use(id), copy(` for task #${target.task}`)]))
      return said
    }
    const message = { id: 0, sender: SENDER, text, sentAt: yield* Clock.currentTimeMillis }
    const deliver = Effect.all([copy(""), inbox.add(route, [message]), limits.enforceCount(route)])
    yield* store.transaction(Effect.whenEffect(deliver, views.use(id)))
    return `Sent ${comments.length > 0 ? count(comments.length, "comment") : "your note"} to ${(yield* Routes).get(route).name}.`
  }, Effect.uninterruptible),
}).web()
