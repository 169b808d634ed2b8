// Follows a conversation's todo list through the calls of TodoWrite, or of TaskCreate, TaskUpdate and TaskList.
import type { Todo } from "@c3/core/ports/Facts"
import { Schema } from "effect"
import { decoder } from "../../shared/Decoder.ts"

const MAX_TODOS = 200
const STATES = { pending: "open", in_progress: "doing", completed: "done" } as const

const { Array: List, String: Text, Struct, optional } = Schema
const Status = Schema.Literal("pending", "in_progress", "completed")

/** The task tools name an item by its `id`. */
export const TrackedTodo = Struct({
  id: optional(Text),
  text: Text,
  state: Schema.Literal("open", "doing", "done"),
})
export type TrackedTodo = typeof TrackedTodo.Type

const decodeWrite = decoder(Struct({ todos: List(Struct({ content: Text, status: Status })) }))
const decodeCreated = decoder(Struct({ task: Struct({ id: Text, subject: Text }) }))
const decodeListed = decoder(Struct({ tasks: List(Struct({ id: Text, subject: Text, status: Status })) }))
const decodeUpdate = decoder(
  Struct({
    taskId: Text,
    subject: optional(Text),
    status: optional(Schema.Union(Status, Schema.Literal("deleted"))),
  }),
)
const hasSucceeded = Schema.is(Struct({ success: Schema.Literal(true) }))

export const isTodoTool = (tool: string): boolean => /^(TodoWrite|Task(Create|Update|List))$/.test(tool)

const after = (
  todos: ReadonlyArray<TrackedTodo>,
  tool: string,
  input: unknown,
  result: unknown,
): ReadonlyArray<TrackedTodo> | undefined => {
  if (tool === "TodoWrite")
    return decodeWrite(input)?.todos.map(({ content, status }) => ({ text: content, state: STATES[status] }))
  if (tool === "TaskList") {
    const tasks = decodeListed(result)?.tasks
    // The host forgets a list once all of it is done.
    if (tasks?.length === 0) return undefined
    return tasks?.map(({ id, subject, status }) => ({ id, text: subject, state: STATES[status] }))
  }
  if (tool === "TaskCreate") {
    const task = decodeCreated(result)?.task
    const kept = todos.every(({ state }) => state === "done") ? [] : todos.filter(({ id }) => id !== task?.id)
    return task && [...kept, { id: task.id, text: task.subject, state: "open" }]
  }
  const update = tool === "TaskUpdate" && hasSucceeded(result) ? decodeUpdate(input) : undefined
  if (!update || !todos.some(({ id }) => id === update.taskId)) return undefined
  const { taskId, subject, status } = update
  if (status === "deleted") return todos.filter(({ id }) => id !== taskId)
  return todos.map((it) =>
    it.id === taskId ? { ...it, text: subject ?? it.text, state: status ? STATES[status] : it.state } : it,
  )
}

/**
 * The list after a call that did not fail, or undefined if the call says nothing of it. `result` is the tool's
 * structured result. A task that is made once all the others are done begins a new list.
 */
export const todosAfter: typeof after = (...call) => after(...call)?.slice(-MAX_TODOS)

/** The list as `Facts.todos`. */
export const shownTodos = (todos: ReadonlyArray<TrackedTodo>): ReadonlyArray<Todo> =>
  todos.map(({ text, state }) => ({ text, state }))
