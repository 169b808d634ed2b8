// What a task is, and what follows from its fields. It is stored as JSON, so new fields must be optional.
import { OutboxId } from "@c3/core/ports/Content"
import { RouteId } from "@c3/core/ports/Route"
import { Usage } from "@c3/core/ports/Usage"
import { Schema } from "effect"
import { Condition } from "../loops/Condition.ts"
import { Landing } from "./GitMerge.ts"
import { Changes, Worktree } from "./Worktree.ts"

/** The number that people know a task by. */
export const TaskId = Schema.Number.pipe(Schema.brand("TaskId"))
export type TaskId = typeof TaskId.Type

const Strings = Schema.Array(Schema.String)
const MaybeString = Schema.optional(Schema.String)
const MaybeNumber = Schema.optional(Schema.Number)
const MaybeBoolean = Schema.optional(Schema.Boolean)

const Ending = Schema.Literal("done", "failed", "cancelled", "exhausted")
export type Ending = typeof Ending.Type

const Spent = Schema.Struct({
  ms: Schema.Number,
  costUsd: Schema.Number,
  iterations: Schema.Number,
  /** Input and output, without cached input. */
  tokens: MaybeNumber,
})

const Iteration = Schema.Struct({
  /** What comes next, so that a restart repeats as little as possible. */
  stage: Schema.Literal("work", "check", "passed", "failed"),
  summary: Schema.String,
  /** The check's output. */
  feedback: Schema.String,
  changedFiles: Schema.Boolean,
  turnFailed: Schema.Boolean,
  /** The task's totals when the iteration began. */
  from: Spent,
})
export type Iteration = typeof Iteration.Type

const Loop = Schema.Struct({
  condition: Condition,
  type: Schema.Literal("bridge", "agent"),
  max: Schema.Number,
  maxCostUsd: Schema.Number,
  iterations: Schema.Array(Iteration),
})
export type Loop = typeof Loop.Type

const RemovedAs = Schema.Literal("merged", "discarded", "empty", "gone")

/** A worktree is removed in two steps: `trash` saves what exists only there, in the trash `entry`, and `remove` deletes it. */
const Removal = Schema.Struct({
  step: Schema.Literal("trash", "remove"),
  as: RemovedAs,
  entry: Schema.String,
})
export type Removal = typeof Removal.Type

/** The user's checkout is untouched until there is a `landing`. `at` is when that began. */
const Merge = Schema.Struct({
  step: Schema.Literal("merge"),
  landing: Schema.optional(Landing),
  at: MaybeNumber,
})

/** The quote and attachments of a message: `text` as a model reads them, and the downloaded `files`. */
const MessageContext = Schema.Struct({ text: Schema.String, files: Strings })
export type MessageContext = typeof MessageContext.Type

const Question = Schema.Struct({
  key: Schema.String,
  title: Schema.String,
  detail: Schema.String,
  /** Absent for an offer, and for permission to run in place. */
  about: Schema.optional(Schema.Literal("budget", "sandbox")),
})

/** What the start notice says. Lists of names are stored as they are shown. */
const Notice = Schema.Struct({
  post: Schema.optional(OutboxId),
  /** A chat command posts it as its answer. */
  answersCommand: MaybeBoolean,
  /** Such as "is queued behind #3". */
  wait: MaybeString,
  remark: MaybeString,
  /** Why the agent's commands have no sandbox. */
  noSandbox: MaybeString,
  isAuto: MaybeBoolean,
  copied: MaybeString,
  failed: MaybeString,
  ignored: MaybeString,
  uncommitted: MaybeString,
  uncommittedVersion: MaybeString,
  /** Submodules and nested repositories with uncommitted changes. */
  repositories: MaybeString,
  /** Untracked secret files that were not copied. */
  secrets: MaybeString,
  setup: MaybeString,
})
export type Notice = typeof Notice.Type

const Team = Schema.Struct({
  name: Schema.String,
  members: Strings,
  stage: Schema.Literal("plan", "replan", "sum-up", "over"),
})
export type Team = typeof Team.Type

const Amount = Schema.Number.pipe(Schema.between(0, Number.MAX_SAFE_INTEGER))

/** How a team's part stands, in the words of the machine that runs it. */
export const PartReport = Schema.Struct({
  /** Absent if it never became a task. */
  id: Schema.optional(Amount.pipe(Schema.int())),
  state: Schema.Literal("queued", "running", "waiting", ...Ending.literals),
  reason: Schema.optional(Schema.String.pipe(Schema.maxLength(2000))),
  summary: Schema.optional(Schema.String.pipe(Schema.maxLength(10_000))),
  spentMs: Schema.optional(Amount),
  usage: Schema.optional(
    Schema.partial(
      Schema.Struct({ inputTokens: Amount, outputTokens: Amount, cachedTokens: Amount, costUsd: Amount }),
    ),
  ),
  changes: Schema.optional(Schema.Struct({ files: Amount, added: Amount, removed: Amount })),
  work: Schema.optional(Schema.Literal("kept", ...RemovedAs.literals)),
})
export type PartReport = typeof PartReport.Type

/** A team's part that is a task on another machine. */
const RemotePart = Schema.Struct({
  /** The other machine starts one task for it, however often it is asked. */
  key: Schema.String,
  machine: Schema.String,
  agent: Schema.String,
  goal: Schema.String,
  teamRound: Schema.Number,
  /** Its share of the team's cap. */
  maxCostUsd: Schema.Number,
  /** Absent until the machine has answered. */
  report: Schema.optional(PartReport),
  /** The topic has been told that this waits for the machine to come back. */
  toldAway: Schema.optional(Schema.Literal("start", "stop")),
})
export type RemotePart = typeof RemotePart.Type

/** A task without its number. A loop is a task that repeats, and a team's job is a task of its lead. */
export const TaskData = Schema.Struct({
  agent: Schema.String,
  /** The agent's directory when the task was created. */
  directory: Schema.String,
  /** Where its cards and result go. */
  route: RouteId,
  goal: Schema.String,
  /** `offered` is not yet confirmed, and is listed nowhere. `waiting` is for a person or for a team's members. */
  state: Schema.Literal("offered", "queued", "running", "waiting", ...Ending.literals),
  createdAt: Schema.Number,
  maxMinutes: Schema.Number,
  /** Working time, without waits for a person. */
  spentMs: Schema.Number,
  usage: Usage,
  /** Caps count from here. Continuing a task moves it. */
  since: Spent,
  /** Follow-ups that the agent has not received yet. */
  notes: Strings,
  /** The agent's last message. */
  summary: Schema.String,
  /** Restarts of the broker since the task last finished a step. */
  restarts: Schema.Number,
  context: Schema.optional(MessageContext),
  /** Downloads that follow-ups name. */
  noteFiles: Schema.optional(Strings),
  /** How often it has been continued. Absent at first. */
  round: MaybeNumber,
  /** A loop has its own. A team's covers its parts. */
  maxCostUsd: MaybeNumber,
  /** What counts as a dollar of the cap where the runner reports no cost. */
  tokensPerUsd: MaybeNumber,
  /** An operator let this round run past the monthly budget. */
  mayPassBudget: MaybeBoolean,
  /** Its latest session. */
  session: MaybeString,
  /** Its session is opening, and waits for a tap on whether to trust the folder. */
  awaitsTrust: MaybeBoolean,
  /** It is running, and waits for a tap. Computed when the task is read. */
  onCard: MaybeBoolean,
  /** It was open in a backup that has been restored. */
  restored: MaybeBoolean,
  loop: Schema.optional(Loop),
  team: Schema.optional(Team),
  /** The team's task that it is a part of, and that task's round when it created this one. */
  parent: Schema.optional(TaskId),
  teamRound: MaybeNumber,
  remoteParts: Schema.optional(Schema.Array(RemotePart)),
  /** It is a part of a team's task on the hub, which has this number there. */
  partOf: Schema.optional(Schema.Struct({ key: Schema.String, parent: Schema.Number })),
  endedAt: MaybeNumber,
  /** Why it ended as it did. */
  reason: MaybeString,
  /** Set once the agent has received its first prompt. */
  conversation: MaybeString,
  /** A usage limit holds it, and its agent's other tasks, until then. */
  heldUntil: MaybeNumber,
  /** The card that it waits on. */
  question: Schema.optional(Question),
  /** `here` lets it run in `directory` if that is in no repository. `anywhere` makes it and a team's parts do so. */
  inPlace: Schema.optional(Schema.Literal("here", "anywhere")),
  worktree: Schema.optional(Worktree),
  /** Absent until the worktree is complete. `empty` was removed with nothing in it, and `gone` not by c3. */
  work: Schema.optional(Schema.Literal("kept", ...RemovedAs.literals)),
  /** A git step that has begun. It is recorded first, so that the next broker can finish it. */
  pending: Schema.optional(Schema.Union(Removal, Merge)),
  /** What went to the trash with its worktree, and how to get it back. */
  trash: MaybeString,
  /** Why its last merge was refused, if its agent can fix that. */
  obstacle: MaybeString,
  changes: Schema.optional(Changes),
  /** The outbox row with its latest result's buttons. */
  result: Schema.optional(OutboxId),
  notice: Schema.optional(Notice),
  /** The setup command has yet to succeed. An `edited` worktree may hold code that the agent wrote. */
  setupDue: Schema.optional(Schema.Literal("fresh", "edited")),
  /** A team's parts start with the person's uncommitted changes. */
  bringsChanges: MaybeBoolean,
  /** What c3 itself has to tell the agent in its next turn. */
  briefing: MaybeString,
  /** The agent's words for the whole change, and for what it has not committed yet. */
  subject: MaybeString,
  nextSubject: MaybeString,
  /** Something that c3 ran for it failed in the sandbox. */
  offersLetOut: MaybeBoolean,
  /** An operator let its check, setup command and git filters run outside the sandbox. */
  letOut: MaybeBoolean,
  checkRuns: Schema.optional(Schema.Literal("confined", "freely", "after-tap")),
  /** The changed files that its check is made of, as they are shown. */
  checkFiles: MaybeString,
})
export type TaskData = typeof TaskData.Type

export const Task = Schema.Struct({ id: TaskId, ...TaskData.fields })
export type Task = typeof Task.Type

export const isActive = ({ state }: Pick<Task, "state">): boolean =>
  state === "queued" || state === "running" || state === "waiting"

export const isOpenPart = ({ report }: RemotePart): boolean => !report || isActive(report)

export const awaitsVerdict = ({ state, loop, question }: Task): boolean =>
  state === "waiting" && loop !== undefined && !question

export const kindOf = ({ loop, team }: TaskData): "loop" | "team" | "task" =>
  loop ? "loop" : team ? "team" : "task"

/** Such as "Loop #4 (backend)". */
export const titleOf = ({ id, agent, loop, team }: Task): string =>
  team ? `Team task #${id} (${team.name})` : `${loop ? "Loop" : "Task"} #${id} (${agent})`

export const cwdOf = ({ worktree, directory }: Task): string => worktree?.cwd ?? directory

export const spentBy = ({ spentMs, usage, loop }: Task): typeof Spent.Type => ({
  ms: spentMs,
  costUsd: usage.costUsd ?? 0,
  iterations: loop?.iterations.length ?? 0,
  tokens: (usage.inputTokens ?? 0) + (usage.outputTokens ?? 0),
})

/** Queues an ended task again, with fresh caps. */
export const reopened = (task: Task): Partial<Task> => ({
  state: "queued",
  since: spentBy(task),
  round: (task.round ?? 0) + 1,
  mayPassBudget: undefined,
  obstacle: undefined,
  restarts: 0,
  endedAt: undefined,
  reason: undefined,
})

export const withLastIteration = ({ loop }: Task, change: Partial<Iteration>): Partial<Task> => ({
  loop: loop && {
    ...loop,
    iterations: loop.iterations.map((it, at, all) => (at === all.length - 1 ? { ...it, ...change } : it)),
  },
})

export const newIteration = (task: Task, stage: Iteration["stage"]): Iteration => ({
  stage,
  summary: "",
  feedback: "",
  changedFiles: false,
  turnFailed: false,
  from: spentBy(task),
})
