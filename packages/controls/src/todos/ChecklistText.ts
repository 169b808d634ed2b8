// Cuts a todo list down to what one message shows, and puts that in words.
import { bold, type Content, type Piece, say } from "@c3/core/ports/Content"
import { Todo } from "@c3/core/ports/Facts"
import { preview } from "@c3/util/Text"
import { Schema } from "effect"

const MAX_ITEMS = 25
const MAX_TEXT = 120
const MARKS = { done: "✅", doing: "▶️", open: "⬜" } as const

export const Checklist = Schema.Struct({
  items: Schema.Array(Todo),
  /** How many items before these were left out. They are all done. */
  skipped: Schema.Number,
  done: Schema.Number,
  total: Schema.Number,
})
export type Checklist = typeof Checklist.Type

/** A long list keeps the part where the work is. */
export const checklistOf = (todos: ReadonlyArray<Todo>): Checklist => {
  const next = todos.findIndex(({ state }) => state !== "done")
  const skipped = Math.max(0, Math.min(next < 0 ? Infinity : next - 2, todos.length - MAX_ITEMS))
  const items = todos.slice(skipped, skipped + MAX_ITEMS)
  return {
    items: items.map(({ text, state }) => ({ text: preview(text, MAX_TEXT), state })),
    skipped,
    done: todos.filter(({ state }) => state === "done").length,
    total: todos.length,
  }
}

export const isFinished = ({ done, total }: Checklist): boolean => done === total

const countShared = (before: Checklist, after: Checklist): number =>
  after.items.filter(({ text }) => before.items.some((it) => it.text === text)).length

/** It shows no words that `before` has not shown. */
export const onlyTicks = (before: Checklist, after: Checklist): boolean =>
  before.total === after.total && countShared(before, after) === after.items.length

/** More work after a finished list is a new list too, since its message is far up by then. */
export const continues = (before: Checklist, after: Checklist): boolean =>
  isFinished(before)
    ? onlyTicks(before, after)
    : countShared(before, after) > 0 || (before.total > MAX_ITEMS && before.total === after.total)

export const checklistContent = ({ items, skipped, done, total }: Checklist, subject: string): Content => {
  const later = total - skipped - items.length
  return {
    ...say(
      "📝 ",
      bold(subject ? `${subject}: to do` : "To do"),
      ` · ${done} of ${total} done`,
      skipped > 0 ? `\n${MARKS.done} … ${skipped} earlier` : "",
      ...items.flatMap(({ text, state }): ReadonlyArray<Piece> => [
        `\n${MARKS[state]} `,
        state === "doing" ? bold(text) : text,
      ]),
      later > 0 ? `\n… and ${later} more` : "",
    ),
    single: true,
  }
}
