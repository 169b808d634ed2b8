// What a task is, and what follows from its fields.
import { type Usage } from "@c3/core/ports/Usage"
import type { Condition } from "../loops/Condition.ts"
import type { Landing } from "./Merge.ts"
import type { Changes, Worktree } from "./Worktree.ts"

export type Ending = "done" | "failed" | "cancelled" | "exhausted"

/** `offered` is not yet confirmed, and is listed nowhere. `waiting` is for a person or for a team's members. */
export type State = "offered" | "queued" | "running" | "waiting" | Ending

export interface Iteration {
  /** What comes next, so that a restart repeats no more than it must. */
  readonly stage: "work" | "check" | "passed" | "failed"
  readonly summary: string
  /** What the check said. */
  readonly feedback: string
  readonly changedFiles: boolean
  readonly turnFailed: boolean
  /** The task's totals when it began. */
  readonly from: Spent
}

export interface Loop {
  readonly condition: Condition
  readonly type: "bridge" | "agent"
  readonly max: number
  readonly maxCostUsd: number
  readonly iterations: ReadonlyArray<Iteration>
}

export interface Team {
  readonly name: string
  readonly members: ReadonlyArray<string>
  readonly stage: "plan" | "replan" | "sum-up" | "over"
}

export interface Spent {
  readonly ms: number
  readonly costUsd: number
  readonly iterations: number
  /** Input and output, without cached input. */
  readonly tokens?: number | undefined
}

/** A worktree's way out: `trash` keeps what only it has, and `remove` deletes it. */
export interface Removal {
  readonly step: "trash" | "remove"
  readonly as: "merged" | "discarded" | "empty" | "gone"
  /** The id of its trash entry. */
  readonly entry: string
}

/** A git step that has begun. It is recorded first, so that the next broker can finish it. */
export type Pending =
  | Removal
  /** Nothing of the person's is touched before there is a `landing`. `at` is when that began. */
  | { readonly step: "merge"; readonly landing?: Landing; readonly at?: number }

/** What the message that gave a task pointed at. */
export interface Context {
  /** The quote and the attachments, as a model reads them. */
  readonly text: string
  readonly files: ReadonlyArray<string>
}

export interface Question {
  readonly key: string
  readonly title: string
  readonly detail: string
  /** Absent for an offer, and for leave to run in place. */
  readonly about?: "budget" | undefined
}

/** One agent's job. A loop is a task that repeats, and a team's job is a task of its lead. Stored as JSON. */
export interface Task {
  readonly id: number
  readonly agent: string
  /** The agent's directory when the task was given. */
  readonly directory: string
  /** Where its cards and result go. */
  readonly route: number
  readonly goal: string
  readonly state: State
  readonly createdAt: number
  readonly maxMinutes: number
  /** Working time, without waits for a person. */
  readonly spentMs: number
  readonly usage: Usage
  /** Caps count from here. Continuing a task moves it. */
  readonly since: Spent
  /** Follow-ups that the agent has not taken in yet. */
  readonly notes: ReadonlyArray<string>
  /** The agent's last words. */
  readonly summary: string
  /** Restarts of the broker since it last finished a step. */
  readonly restarts: number
  readonly context?: Context | undefined
  /** Downloads that follow-ups name. */
  readonly noteFiles?: ReadonlyArray<string> | undefined
  /** How often it has been continued. Absent at first. */
  readonly round?: number | undefined
  /** A loop has its own. A team's covers its parts. */
  readonly maxCostUsd?: number | undefined
  /** What counts as a dollar of the cap where the runner reports no cost. */
  readonly tokensPerUsd?: number | undefined
  /** An operator let this round run past the monthly budget. */
  readonly mayPassBudget?: boolean | undefined
  /** Its latest session. */
  readonly session?: string | undefined
  /** Its session is opening, and waits for a tap on whether to trust the folder. */
  readonly awaitsTrust?: boolean | undefined
  /** It is running, and waits for a tap. Worked out when the task is read. */
  readonly onCard?: boolean | undefined
  /** It was open in a backup that has been restored. */
  readonly restored?: boolean | undefined
  readonly loop?: Loop | undefined
  readonly team?: Team | undefined
  /** The team's task that it is a part of. */
  readonly parent?: number | undefined
  /** The round of the team's task that handed it out. */
  readonly teamRound?: number | undefined
  readonly endedAt?: number | undefined
  /** Why it ended as it did. */
  readonly reason?: string | undefined
  /** Set once the agent has taken in its brief. */
  readonly conversation?: string | undefined
  /** A usage limit holds it, and its agent's other tasks, until then. */
  readonly heldUntil?: number | undefined
  /** The card that it waits on. */
  readonly question?: Question | undefined
  /** `here` lets it run in `directory` if that is in no repository. `anywhere` makes it and a team's parts do so. */
  readonly inPlace?: "here" | "anywhere" | undefined
  readonly worktree?: Worktree | undefined
  /** Absent until the worktree is complete. `empty` was removed with nothing in it, and `gone` not by c3. */
  readonly work?: "kept" | Removal["as"] | undefined
  readonly pending?: Pending | undefined
  /** What went to the trash with its worktree, and how to get it back. */
  readonly trash?: string | undefined
  /** Why its last Merge was refused, if its agent can put that right. */
  readonly obstacle?: string | undefined
  readonly changes?: Changes | undefined
  /** The outbox row with its latest result's buttons. */
  readonly result?: number | undefined
}

export const isActive = ({ state }: Task): boolean =>
  state === "queued" || state === "running" || state === "waiting"

export const awaitsVerdict = ({ state, loop, question }: Task): boolean =>
  state === "waiting" && loop !== undefined && !question

export const kindOf = ({ loop, team }: Pick<Task, "loop" | "team">): "loop" | "team" | "task" =>
  loop ? "loop" : team ? "team" : "task"

/** Such as "Loop #4 (backend)". */
export const titleOf = ({ id, agent, loop, team }: Task): string =>
  team ? `Team task #${id} (${team.name})` : `${loop ? "Loop" : "Task"} #${id} (${agent})`

export const cwdOf = ({ worktree, directory }: Task): string => worktree?.cwd ?? directory

export const spentBy = ({ spentMs, usage, loop }: Task): Spent => ({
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
