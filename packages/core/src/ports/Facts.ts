// What a host says about a running session: its mode, model, context, plan limits and todo list.
import { Schema } from "effect"

/**
 * How much a session asks. `plan` changes nothing, `ask` asks before each change, `edits` edits files unasked,
 * `sandbox` also runs commands unasked inside a sandbox, and `auto` asks only where it sees a danger.
 */
export const Mode = Schema.Literal("plan", "ask", "edits", "sandbox", "auto")
export type Mode = typeof Mode.Type

/** How much of one of the plan's limits is used. */
export const PlanLimit = Schema.Struct({
  /** As people say it: "5-hour", "weekly" or "weekly Opus". */
  window: Schema.String,
  percent: Schema.Number,
  /** Milliseconds since the epoch. */
  resetsAt: Schema.optional(Schema.Number),
})
export type PlanLimit = typeof PlanLimit.Type

export const Todo = Schema.Struct({ text: Schema.String, state: Schema.Literal("open", "doing", "done") })
export type Todo = typeof Todo.Type

/** Each field is what the host has confirmed, and never what c3 has only asked for. */
export const Facts = Schema.Struct({
  /** `unchecked` is a mode that only the desk can choose, in which nothing asks. */
  mode: Schema.optional(Schema.Union(Mode, Schema.Literal("unchecked"))),
  /** `id` is one of `Controls.models` where the model is listed there. */
  model: Schema.optional(Schema.Struct({ id: Schema.String, label: Schema.String })),
  effort: Schema.optional(Schema.String),
  contextPercent: Schema.optional(Schema.Number),
  limits: Schema.optional(Schema.Array(PlanLimit)),
  /** The latest turn that ended with a plan, in a host that then waits for a message and asks c3 nothing. */
  planTurn: Schema.optional(Schema.String),
  /** The whole list, each time. */
  todos: Schema.optional(Schema.Array(Todo)),
})
export type Facts = typeof Facts.Type
