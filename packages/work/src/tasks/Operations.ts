// The commands and tools for tasks. Loops and teams reuse the exported parts.
import { Agents } from "@c3/agents/Agents"
import { restartAgent } from "@c3/agents/operations/Profiles"
import { plainText, say } from "@c3/core/ports/Content"
import { quotable } from "@c3/core/ports/Message"
import { option, optionalWord, phrase, toggle, wholeNumber, word } from "@c3/core/runtime/CliCommand"
import type { Invocation } from "@c3/core/runtime/Commands"
import { Integer, optional, required } from "@c3/core/runtime/Fields"
import { type Caller, operation } from "@c3/core/runtime/Operation"
import { refuse } from "@c3/util/Refusal"
import { shorten } from "@c3/util/Text"
import { Array as Arrays, Effect, Schema } from "effect"
import { Action, answer, controlOperation, withAction } from "./Control.ts"
import { unquote } from "./Grammar.ts"
import { StartNotice } from "./StartNotice.ts"
import { Task, type TaskData, titleOf } from "./Task.ts"
import { Filter } from "./TaskRepo.ts"
import { checkText, dispatchExample, hiddenFrom, newTask, originOf, TaskRequest } from "./TaskRequest.ts"
import { Tasks } from "./Tasks.ts"
import {
  detailOf,
  foreignLineOf,
  historyOf,
  jsonOf,
  lines,
  listOf,
  paragraphs,
  reportOf,
  startQuestion,
} from "./TaskText.ts"
import { addresseeOf } from "./TopicAgent.ts"

export const LISTED = 15
const TOOL_LISTED = 50
const TOOL_DIFF = 40_000
const section = "tasks"

export const TAP = "Waits for the user's tap in chat"
export const agentArg = required(Schema.String, "An agent's name, from list_agents")
export const goalArg = required(Schema.String, "What to do, complete in itself")
const idArg = required(Integer, "The number of the task or loop")
export const inPlace = toggle("in-place", "Work in the directory itself, with no worktree")
export const id = word("NUMBER")

const Started = Schema.Struct({ task: Task, text: Schema.String })
type Started = typeof Started.Type

/** For an operation whose `prepare` returns a new task. */
export const starting = {
  output: Started,
  tap: (task: TaskData) => Effect.succeed(startQuestion(task)),
  run: (task: TaskData, { via }: Caller) =>
    Effect.flatMap(Tasks, (tasks) =>
      tasks.submit({ ...task, notice: { ...task.notice, answersCommand: via === "chat" } }),
    ),
  show: ({ text }: Started) => `${text}\nThe result is posted in chat, so do not wait for it.`,
}

export const startingInChat = {
  takesFiles: true,
  // An offer is answered by its card.
  show: ({ task }: Started, { message }: Invocation) =>
    task.state === "offered"
      ? undefined
      : Effect.as(
          Effect.flatMap(StartNotice, ({ post }) => post(task.id, quotable(message))),
          undefined,
        ),
}

export const startingInCli = {
  json: ({ task }: Started) => jsonOf(task),
  show: ({ task, text }: Started) =>
    `${text}\nIts cards and result go to the operator's DM. To look: c3 task ${task.id}`,
}

const cliExample = (agent: string): string => `c3 dispatch ${agent} "add pagination to /users"`

const dispatch = operation({
  ...starting,
  name: "tasks/dispatch",
  summary: "Give an agent a task, in a git worktree of its own",
  input: TaskRequest,
  prepare: (request: typeof TaskRequest.Type, caller: Caller) =>
    Effect.flatMap(originOf(caller), (origin) =>
      newTask(request, origin, caller.via === "cli" ? cliExample : dispatchExample),
    ),
})
  .chat({
    ...startingInChat,
    name: "dispatch",
    usage: "[AGENT] TASK",
    section,
    details: `In a topic with a folder it needs no agent's name. It starts from the last commit, and queues if the agent is busy. For example: ${dispatchExample("backend")}`,
    parse: Effect.fnUntraced(function* (invocation) {
      const { rest, ...request } = yield* addresseeOf(invocation, checkText)
      if (request.agent === "") return yield* refuse(`Say what to do, as in: ${dispatchExample("backend")}`)
      return { ...request, goal: unquote(rest) }
    }),
  })
  .cli({
    ...startingInCli,
    name: "dispatch",
    details: `It returns at once. For example: ${cliExample("backend")}`,
    params: { agent: word("AGENT"), goal: phrase("TASK"), inPlace },
  })
  .tool({
    name: "dispatch",
    description: `Give an agent a task to do unattended, in a git worktree of its own. ${TAP}.`,
    args: Schema.Struct({ agent: agentArg, task: goalArg }),
    parse: ({ agent, task }) => Effect.succeed({ agent, goal: task }),
  })

const Listing = Schema.Struct({ tasks: Schema.Array(Task), hidden: Schema.Array(Schema.String) })

export const listing = {
  input: Filter,
  output: Listing,
  run: Effect.fnUntraced(function* (filter: Filter, caller: Caller) {
    const [tasks, hidden] = Arrays.partition(yield* (yield* Tasks).list(filter), yield* hiddenFrom(caller))
    return { tasks, hidden: hidden.map(foreignLineOf) }
  }),
}

export const listingInCli = (loops: boolean) => ({
  params: {
    agent: optionalWord("AGENT"),
    active: toggle("active", "Only those that have not ended"),
    limit: option("limit", "N", "How many; 100 by default"),
  },
  parse: (values: { agent: string | undefined; active: boolean; limit: string | undefined }) =>
    wholeNumber("--limit", values.limit ?? "100").pipe(
      Effect.filterOrFail(
        (limit) => limit >= 0,
        () => refuse("--limit takes 0 or more."),
      ),
      Effect.map((limit) => ({ ...values, loops, limit })),
    ),
  json: ({ tasks }: typeof Listing.Type) => tasks.map(jsonOf),
  show: ({ tasks }: typeof Listing.Type) => listOf(tasks),
})

const list = operation({
  ...listing,
  name: "tasks/list",
  summary: "List the latest tasks, with time and cost",
})
  .chat({
    name: "history",
    synonyms: ["tasks"],
    usage: "[AGENT]",
    section,
    parse: ({ args }) => Effect.succeed({ agent: unquote(args) || undefined, limit: LISTED }),
    show: ({ tasks }) =>
      say(paragraphs(listOf(tasks, "There are no tasks."), tasks[0] && "For one of them: /task NUMBER")),
  })
  .cli({ ...listingInCli(false), name: "history", synonyms: ["tasks"] })
  .tool({
    name: "list_tasks",
    description: "List the latest tasks, loops and teams' tasks, with their state, time and cost.",
    readOnly: true,
    repeatable: true,
    args: Schema.Struct({
      agent: optional(Schema.String, "Only this agent's"),
      active: optional(Schema.Boolean, "Only those that are queued, running or waiting"),
      loops: optional(Schema.Boolean, "Only loops"),
    }),
    parse: (filter) => Effect.succeed({ ...filter, limit: TOOL_LISTED }),
    show: ({ tasks, hidden }) => lines(listOf(tasks, "None in this topic."), ...hidden),
  })

const ShowRequest = Schema.Struct({
  id: Schema.Union(Schema.String, Schema.Number),
  diff: Schema.optional(Schema.Boolean),
})
const byNumber = { usage: "NUMBER", section, parse: ({ args }: Invocation) => Effect.succeed({ id: args }) }

const findTask = Effect.fnUntraced(function* (request: typeof ShowRequest.Type) {
  return { task: yield* (yield* Tasks).get(request.id), diff: request.diff }
})

const show = operation({
  name: "tasks/show",
  input: ShowRequest,
  output: Schema.Struct({ task: Task, patch: Schema.String }),
  prepare: findTask,
  tap: ({ task, diff }, caller) =>
    Effect.map(hiddenFrom(caller), (isHidden) =>
      diff || isHidden(task)
        ? { title: `Show it the ${diff ? "diff" : "result"} of ${titleOf(task)}?`, detail: detailOf(task) }
        : undefined,
    ),
  run: Effect.fnUntraced(function* ({ task, diff }) {
    return { task, patch: diff ? yield* (yield* Tasks).diff(task.id) : "" }
  }),
  show: ({ task }) => reportOf(task),
})
  .chat({
    ...byNumber,
    name: "task",
    summary: "Show a task, with its buttons",
    show: ({ task }, invocation) => answer(task, reportOf(task), invocation),
  })
  .cli({
    name: "task",
    summary: "Print a task's state and result",
    params: { id },
    json: ({ task }) => jsonOf(task),
  })
  .cli({
    name: "diff",
    summary: "Print what a task changed",
    params: { id },
    parse: (values) => Effect.succeed({ ...values, diff: true }),
    show: ({ patch }) => patch,
    raw: true,
  })
  .tool({
    name: "task_status",
    description:
      "Read a task's state and result, and each iteration of a loop. One from another topic needs a tap.",
    args: Schema.Struct({ id: idArg, diff: optional(Schema.Boolean, `Also read its diff. ${TAP}`) }),
    parse: Effect.succeed,
    show: ({ task, patch }) =>
      paragraphs(plainText(reportOf(task)), task.loop && historyOf(task), shorten(patch, TOOL_DIFF)),
  })

/** A chat command whose only argument is the task's number. */
export const onNumber = (action: typeof Action.Type | "bring" | "letOut", quiet = false) => ({
  usage: "NUMBER",
  section,
  parse: ({ args }: Invocation) => Effect.succeed({ id: args, action, quiet }),
  show: () => undefined,
})

const onNumberAndText = (action: typeof Action.Type, readText: (text: string) => string) => ({
  ...onNumber(action),
  parse: ({ args }: Invocation) => {
    const [, number = "", text = ""] = /^(\S*)([^]*)$/.exec(args) ?? []
    return Effect.succeed({ id: number, action, text: readText(text) })
  },
})

const cancel = { name: "cancel", summary: "Stop a queued or running task, and keep its work" }
const discard = { name: "discard", summary: "Move a task's worktree and branch to the trash" }
const bring = { name: "bring", summary: "Give a task your uncommitted changes" }
const proceed = { name: "continue", summary: "Continue a task" }
const merge = {
  name: "merge",
  summary: "Merge a task into the branch it started from",
  details: "With a message, it becomes one commit with that message.",
}

const control = controlOperation("tasks/control")
  .chat({ ...cancel, ...onNumber("cancel", true), urgent: true })
  .chat({ ...merge, ...onNumberAndText("merge", unquote), usage: "NUMBER [MESSAGE]" })
  .chat({ ...discard, ...onNumber("discard") })
  .chat({ ...bring, ...onNumber("bring") })
  .chat({ ...onNumber("letOut"), name: "let_out", summary: "Run a loop's failed check outside the sandbox" })
  .chat({
    ...proceed,
    ...onNumberAndText("continue", String),
    usage: "NUMBER [--resolve] [TEXT]",
    details: "A reply to its result does the same. With --resolve the agent fixes what blocked the merge.",
    takesFiles: true,
  })
  .cli({ ...merge, params: { id, text: phrase("MESSAGE") }, parse: withAction("merge") })
  .cli({ ...bring, params: { id }, parse: (values) => Effect.succeed({ ...values, action: "bring" }) })
  .cli({ ...discard, params: { id }, parse: withAction("discard") })
  .cli({
    ...proceed,
    params: { id, text: phrase("TEXT"), resolve: toggle("resolve", "Have it fix what blocked its merge") },
    parse: ({ text = "", ...values }) =>
      Effect.succeed({
        id: values.id,
        action: "continue",
        text: values.resolve ? `--resolve ${text}` : text,
      }),
  })
  .cli({ ...cancel, params: { id }, parse: withAction("cancel") })
  .tool({
    name: "control_task",
    description: `Cancel, merge, discard or continue a task or loop, or approve or reject a manual loop. ${TAP}.`,
    args: Schema.Struct({
      id: idArg,
      action: required(Action, "What to do"),
      text: optional(
        Schema.String,
        "For continue, what to do next. For reject, the feedback. For merge, the commit's message",
      ),
    }),
    parse: Effect.succeed,
  })

const kill = operation({
  name: "tasks/kill",
  summary: "End an agent's running task and sessions, and all that they started",
  input: Schema.Struct({ agent: Schema.String }),
  output: Schema.String,
  run: Effect.fnUntraced(function* (request) {
    const agent = yield* (yield* Agents).get(request.agent)
    const killed = yield* (yield* Tasks).kill(agent.name)
    yield* restartAgent(agent)
    return killed[0] ? `Killed ${killed.map(titleOf).join(", ")}.` : `${agent.name} is running no task.`
  }),
}).cli({ name: "kill", params: { agent: word("AGENT") } })

export const taskOperations = [dispatch, list, show, control, kill]
