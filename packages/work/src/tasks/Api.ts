import { endpoint } from "@c3/core/runtime/Endpoints"
import { Schema } from "effect"

const { String: Text, Number: Amount, NullOr, optional } = Schema
const Flag = optional(Schema.Boolean)

export const TaskView = Schema.Struct({
  id: Amount,
  kind: Schema.Literal("task", "loop", "team"),
  agent: Text,
  goal: Text,
  /** A loop is never `queued`: it is `running`, and `queued` below is true. */
  state: Schema.Literal("queued", "running", "waiting", "done", "exhausted", "cancelled", "failed"),
  queued: Schema.Boolean,
  iterations: optional(Amount),
  max: optional(Amount),
  type: optional(Text),
  doneWhen: optional(Text),
  parent: NullOr(Amount),
  reason: NullOr(Text),
  summary: Text,
  createdAt: Amount,
  durationMs: Amount,
  costUsd: NullOr(Amount),
  work: NullOr(Text),
  branch: NullOr(Text),
  worktree: NullOr(Text),
  changes: NullOr(Schema.Struct({ files: Amount, added: Amount, removed: Amount })),
})
export type TaskView = typeof TaskView.Type

export const IterationView = Schema.Struct({
  iteration: Amount,
  outcome: Schema.Literal("passed", "failed", "open", "unfinished"),
  summary: Text,
  feedback: Text,
  durationMs: Amount,
  costUsd: NullOr(Amount),
})
export type IterationView = typeof IterationView.Type

export const Roster = Schema.Struct({ name: Text, lead: Text, members: Schema.Array(Text) })
export type Roster = typeof Roster.Type

/** `text` is for people, and `data` for `--json`. */
const answer = <A, I>(data: Schema.Schema<A, I>) => Schema.Struct({ text: Text, data })
const Told = Schema.Struct({ text: Text })
const TaskViews = answer(Schema.Array(TaskView))

export const ACTIONS = ["cancel", "merge", "discard", "continue", "approve", "reject"] as const
export type ActionName = (typeof ACTIONS)[number]

export const Dispatch = endpoint(
  "tasks/dispatch",
  Schema.Struct({ agent: Text, goal: Text, inPlace: Flag }),
  answer(TaskView),
)
export const StartLoop = endpoint(
  "tasks/loop",
  Schema.Struct({
    agent: Text,
    goal: Text,
    inPlace: Flag,
    doneWhen: Text,
    max: optional(Text),
    type: optional(Text),
    maxCost: optional(Text),
    maxMinutes: optional(Text),
  }),
  answer(TaskView),
)
export const ListTasks = endpoint(
  "tasks/list",
  Schema.Struct({
    agent: optional(Text),
    loops: Flag,
    active: Flag,
    queued: Flag,
    limit: Schema.NonNegativeInt,
  }),
  TaskViews,
)
export const ShowTask = endpoint("tasks/show", Schema.Struct({ id: Text }), answer(TaskView))
export const ReadDiff = endpoint("tasks/diff", Schema.Struct({ id: Text }), Told)
export const ControlTask = endpoint(
  "tasks/control",
  Schema.Struct({ id: Text, action: Schema.Literal(...ACTIONS), text: optional(Text) }),
  Told,
)
export const KillTasks = endpoint("tasks/kill", Schema.Struct({ agent: Text }), Told)
export const LoopStatus = endpoint("tasks/loop-status", Schema.Struct({ which: optional(Text) }), TaskViews)
export const LoopHistory = endpoint(
  "tasks/loop-history",
  Schema.Struct({ id: Text }),
  answer(Schema.Array(IterationView)),
)
export const CreateTeam = endpoint("teams/create", Roster, Told)
export const DeleteTeam = endpoint("teams/delete", Schema.Struct({ name: Text }), Told)
export const TeamDispatch = endpoint(
  "teams/dispatch",
  Schema.Struct({ name: Text, goal: Text, inPlace: Flag }),
  answer(TaskView),
)
export const TeamStatus = endpoint(
  "teams/status",
  Schema.Struct({ name: optional(Text) }),
  answer(Schema.Array(Schema.Struct({ ...Roster.fields, tasks: Schema.Array(TaskView) }))),
)
