import { expect, test } from "vitest"
import { shownTodos, todosAfter } from "./Todos.ts"

const create = (todos, id, subject) => todosAfter(todos, "TaskCreate", {}, { task: { id, subject } })
const update = (todos, input, success = true) => todosAfter(todos, "TaskUpdate", input, { success })

test("TodoWrite replaces the list", () => {
  const todos = [
    { content: "Prune", status: "completed" },
    { content: "Water", status: "in_progress" },
  ]
  expect(todosAfter(create([], "1", "Old"), "TodoWrite", { todos }, {})).toEqual([
    { text: "Prune", state: "done" },
    { text: "Water", state: "doing" },
  ])
})

test("tasks are made, changed and deleted, and a finished list gives way to the next", () => {
  const two = create(create([], "1", "Prune"), "2", "Water")
  expect(update(two, { taskId: "1", status: "completed" }, false)).toBeUndefined()
  expect(update(two, { taskId: "9", status: "completed" })).toBeUndefined()
  const one = update(two, { taskId: "2", status: "deleted" })
  const done = update(one, { taskId: "1", status: "completed", subject: "Prune pears" })
  expect(shownTodos(done)).toEqual([{ text: "Prune pears", state: "done" }])
  expect(shownTodos(create(done, "3", "Pick"))).toEqual([{ text: "Pick", state: "open" }])
})
