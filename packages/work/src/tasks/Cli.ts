import { RestartAgent } from "@c3/agents/Api"
import { callBroker } from "@c3/client/ControlClient"
import { print, printJson } from "@c3/client/Output"
import { withBroker } from "@c3/client/WithBroker"
import {
  type LocalCommand,
  command,
  json,
  option,
  optionalWord,
  phrase,
  toggle,
  wholeNumber,
  word,
} from "@c3/core/runtime/CliCommand"
import type { Endpoint } from "@c3/core/runtime/Endpoints"
import { Effect } from "effect"
import { CONDITION_EXAMPLES, RUNS_AGENT_CODE } from "../loops/Condition.ts"
import * as Api from "./Api.ts"

/** Makes the call, and prints its answer. */
const show = <Request, Response extends { text: string; data?: unknown }, RequestJson, ResponseJson>(
  endpoint: Endpoint<Request, Response, RequestJson, ResponseJson>,
  request: NoInfer<Request>,
  asJson = false,
) =>
  Effect.flatMap(withBroker(endpoint, request), ({ text, data }) => (asJson ? printJson(data) : print(text)))

const agent = word("AGENT")
const id = word("NUMBER")
const inPlace = toggle("in-place", "Work in the directory itself, with no worktree")

const listing = (
  name: string,
  synonyms: ReadonlyArray<string>,
  summary: string,
  loops: boolean,
): LocalCommand =>
  command({
    name,
    synonyms,
    summary,
    params: {
      agent: optionalWord("AGENT"),
      active: toggle("active", "Only those that have not ended"),
      limit: option("limit", "N", "How many; 100 by default"),
      json,
    },
    run: (values) =>
      Effect.flatMap(wholeNumber("--limit", values.limit ?? "100"), (limit) =>
        show(Api.ListTasks, { ...values, loops, limit }, values.json),
      ),
  })

const action = (name: string, kind: Api.ActionName, summary: string): LocalCommand =>
  command({
    name,
    summary,
    params: { id },
    run: (values) => show(Api.ControlTask, { ...values, action: kind }),
  })

export const taskCommands: ReadonlyArray<LocalCommand> = [
  command({
    name: "dispatch",
    summary: "Give an agent a task, in a git worktree of its own",
    details: 'It returns at once. For example: c3 dispatch backend "add pagination to /users"',
    params: { agent, goal: phrase("TASK"), inPlace, json },
    run: ({ goal = "", ...values }) => show(Api.Dispatch, { ...values, goal }, values.json),
  }),
  listing("history", ["tasks"], "List tasks, newest first, with time and cost", false),
  command({
    name: "task",
    summary: "Print a task's state and result",
    params: { id, json },
    run: (values) => show(Api.ShowTask, values, values.json),
  }),
  command({
    name: "diff",
    summary: "Print what a task changed",
    params: { id },
    run: (values) => show(Api.ReadDiff, values),
  }),
  command({
    name: "merge",
    summary: "Merge a task into the branch it started from",
    details: "With a message, it becomes one commit with that message.",
    params: { id, text: phrase("MESSAGE") },
    run: (values) => show(Api.ControlTask, { ...values, action: "merge" }),
  }),
  action("discard", "discard", "Move a task's worktree and branch to the trash"),
  command({
    name: "continue",
    summary: "Have a task go on",
    params: {
      id,
      text: phrase("TEXT"),
      resolve: toggle("resolve", "Have it put right what stopped its merge"),
    },
    run: ({ text = "", ...values }) =>
      show(Api.ControlTask, {
        id: values.id,
        action: "continue",
        text: values.resolve ? `--resolve ${text}` : text,
      }),
  }),
  action("cancel", "cancel", "Stop a queued or running task, and keep its work"),
  command({
    name: "kill",
    summary: "End an agent's running task and sessions, and all that they started",
    params: { agent },
    run: (values) =>
      Effect.zipRight(show(Api.KillTasks, values), callBroker(RestartAgent, { name: values.agent })),
  }),
  command({
    name: "loop",
    summary: "Repeat a task until a check passes",
    details:
      'It returns at once. For example: c3 loop backend "fix the tests" --done-when "command:npm test" --max 5\n' +
      `With command: ${RUNS_AGENT_CODE}`,
    params: {
      agent,
      goal: phrase("GOAL"),
      doneWhen: option("done-when", "CONDITION", `Such as ${CONDITION_EXAMPLES}`),
      max: option("max", "N", "The most iterations; 10 by default"),
      type: option("type", "TYPE", "bridge (the default), agent or auto"),
      maxCost: option("max-cost", "USD", "10 by default"),
      maxMinutes: option("max-minutes", "N", "120 by default"),
      inPlace,
      json,
    },
    run: ({ goal = "", doneWhen = "", ...values }) =>
      show(Api.StartLoop, { ...values, goal, doneWhen }, values.json),
  }),
  listing("loop-list", ["loops"], "List loops, newest first", true),
  command({
    name: "loop-status",
    summary: "Print the active loops, or else the latest",
    params: { agent: optionalWord("AGENT"), id: option("loop-id", "NUMBER", "Only this loop"), json },
    run: (values) => show(Api.LoopStatus, { which: values.id ?? values.agent }, values.json),
  }),
  command({
    name: "loop-history",
    summary: "Print each iteration of a loop",
    params: { id, json },
    run: (values) => show(Api.LoopHistory, values, values.json),
  }),
  action("loop-cancel", "cancel", "Stop a loop, and keep its work"),
  action("loop-approve", "approve", "End a manual loop as done"),
  command({
    name: "loop-reject",
    summary: "Send a manual loop round again",
    params: { id, text: option("feedback", "TEXT", "What the agent should change") },
    run: (values) => show(Api.ControlTask, { ...values, action: "reject" }),
  }),
  command({
    name: "create-team",
    summary: "Make a team of agents",
    details: "For example: c3 create-team fullstack --lead backend --members frontend,docs",
    params: {
      name: word("NAME"),
      lead: option("lead", "AGENT", "Splits each job, and sums up"),
      members: option("members", "AGENT,AGENT", "The others"),
    },
    run: ({ name, lead = "", members = "" }) =>
      show(Api.CreateTeam, { name, lead, members: members.split(/[\s,]+/).filter(Boolean) }),
  }),
  command({
    name: "team-dispatch",
    summary: "Have a team's lead split a job among its members",
    params: { name: word("TEAM"), goal: phrase("TASK"), inPlace, json },
    run: ({ goal = "", ...values }) => show(Api.TeamDispatch, { ...values, goal }, values.json),
  }),
  command({
    name: "team-status",
    synonyms: ["teams", "list-teams"],
    summary: "Print teams, and how their latest job stands",
    params: { name: optionalWord("TEAM"), json },
    run: (values) => show(Api.TeamStatus, values, values.json),
  }),
  command({
    name: "delete-team",
    summary: "Delete a team, and keep its agents",
    params: { name: word("TEAM") },
    run: (values) => show(Api.DeleteTeam, values),
  }),
]
