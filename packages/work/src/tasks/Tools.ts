import { plainText } from "@c3/core/ports/Content"
import { makeConfirm } from "@c3/core/prompts/Confirm"
import { Integer, optional, required } from "@c3/core/runtime/Fields"
import { type ToolContext, Tools } from "@c3/core/runtime/Tools"
import type { Refusal } from "@c3/util/Refusal"
import { shorten } from "@c3/util/Text"
import { Effect, Schema } from "effect"
import { CONDITION_EXAMPLES } from "../loops/Condition.ts"
import { makeLoopOrders } from "../loops/LoopRequest.ts"
import { historyOf } from "../loops/Loops.ts"
import { describeRoster, makeTeams } from "../teams/Teams.ts"
import { ACTIONS } from "./Api.ts"
import { makeOperatorRoute } from "./ApiHandlers.ts"
import { versionOf } from "./Buttons.ts"
import { kindOf, titleOf } from "./Task.ts"
import { checkText, dispatchExample, makeOrders, type Order } from "./TaskRequest.ts"
import { Tasks } from "./Tasks.ts"
import { detailOf, foreignLineOf, lineOf, listOf, reportOf } from "./Wording.ts"

const MAX_LISTED = 50
const MAX_DIFF = 40_000
const TAP = "Waits for the user's tap in chat"

const agent = required(Schema.String, "An agent's name, from list_agents")
const task = required(Schema.String, "What to do, complete in itself")
const id = required(Integer, "The number of the task or loop")

export const registerTaskTools = Effect.gen(function* () {
  const { register } = yield* Tools
  const confirm = yield* makeConfirm
  const tasks = yield* Tasks
  const teams = yield* makeTeams
  const orderTask = yield* makeOrders
  const orderLoop = yield* makeLoopOrders
  const operatorRoute = yield* makeOperatorRoute

  const routeOf = ({ session }: ToolContext): Effect.Effect<number, Refusal> =>
    Effect.orElse(Effect.fromNullable(session.info.reportsTo ?? session.route), () => operatorRoute)

  const start = Effect.fnUntraced(function* (
    context: ToolContext,
    place: (route: number) => Effect.Effect<Order, Refusal>,
  ) {
    const order = yield* place(yield* routeOf(context))
    yield* confirm(context, `Start this ${kindOf(order)}?`, detailOf(order))
    return `${(yield* tasks.submit(order)).text}\nThe result is posted in chat, so do not wait for it.`
  })

  yield* register({
    name: "dispatch",
    description: `Give an agent a task to do unattended, in a git worktree of its own. ${TAP}.`,
    input: Schema.Struct({ agent, task }),
    run: (args, context) =>
      start(context, (route) => orderTask({ agent: args.agent, goal: args.task, route }, dispatchExample)),
  })
  yield* register({
    name: "loop",
    description: `Have an agent repeat a task until c3's own check passes. ${TAP}.`,
    input: Schema.Struct({
      agent,
      goal: task,
      done_when: required(Schema.String, `Such as ${CONDITION_EXAMPLES}`),
      max: optional(Integer, "The most iterations"),
      type: optional(Schema.String, "bridge (the default), agent or auto"),
      max_cost: optional(Schema.Number, "In US dollars"),
      max_minutes: optional(Schema.Number, "Of working time"),
    }),
    run: ({ done_when: doneWhen, max_cost: maxCost, max_minutes: maxMinutes, ...rest }, context) =>
      start(context, (route) => orderLoop({ ...rest, doneWhen, maxCost, maxMinutes, route })),
  })
  yield* register({
    name: "list_tasks",
    description: "List the latest tasks, loops and teams' tasks, with their state, time and cost.",
    input: Schema.Struct({
      agent: optional(Schema.String, "Only this agent's"),
      active: optional(Schema.Boolean, "Only those that are queued, running or waiting"),
      loops: optional(Schema.Boolean, "Only loops"),
    }),
    readOnly: true,
    repeatable: true,
    run: Effect.fnUntraced(function* (filter, context) {
      const found = yield* tasks.list({ ...filter, limit: MAX_LISTED })
      const here = yield* routeOf(context)
      const others = found.filter(({ route }) => route !== here).map(foreignLineOf)
      return [
        listOf(
          found.filter(({ route }) => route === here),
          "None in this topic.",
        ),
        ...others,
      ].join("\n")
    }),
  })
  yield* register({
    name: "task_status",
    description:
      "Read a task's state and result, and each iteration of a loop. One from another topic needs a tap.",
    input: Schema.Struct({ id, diff: optional(Schema.Boolean, `Also read its diff. ${TAP}`) }),
    run: Effect.fnUntraced(function* (args, context) {
      const found = yield* tasks.get(args.id)
      // The caller's host may not let it read that project, and its topic may have other people in it.
      if (args.diff || found.route !== (yield* routeOf(context)))
        yield* confirm(
          context,
          `Show it the ${args.diff ? "diff" : "result"} of ${titleOf(found)}?`,
          detailOf(found),
        )
      const diff = args.diff ? shorten(yield* tasks.diff(found.id), MAX_DIFF) : ""
      const parts = [plainText(reportOf(found)), found.loop ? historyOf(found) : "", diff]
      return parts.filter(Boolean).join("\n\n")
    }),
  })
  yield* register({
    name: "control_task",
    description: `Cancel, merge, discard or continue a task or loop, or approve or reject a manual loop. ${TAP}.`,
    input: Schema.Struct({
      id,
      action: required(Schema.Literal(...ACTIONS), "What to do"),
      text: optional(
        Schema.String,
        "For continue, what to do next. For reject, the feedback. For merge, the commit's message",
      ),
    }),
    run: Effect.fnUntraced(function* ({ action, ...args }, context) {
      const found = yield* tasks.get(args.id)
      const text = yield* checkText(args.text ?? "")
      const title = `${action.replace(/^./, (first) => first.toUpperCase())} ${titleOf(found)}?`
      yield* confirm(
        context,
        title,
        `${detailOf(found)}${found.changes ? `\n${lineOf(found)}` : ""}${text && `\nMessage: ${text}`}`,
      )
      return yield* tasks[action](found.id, { text, shown: versionOf(found) })
    }),
  })
  yield* register({
    name: "create_team",
    description: `Save a team of agents. ${TAP}.`,
    input: Schema.Struct({
      name: required(Schema.String, "The team's name"),
      lead: agent,
      members: required(Schema.Array(Schema.String), "The other agents"),
    }),
    run: Effect.fnUntraced(function* (given, context) {
      const team = yield* teams.check(given)
      yield* confirm(context, `Create the team ${team.name}?`, describeRoster(team))
      return yield* teams.create(team)
    }),
  })
  yield* register({
    name: "team_dispatch",
    description: `Give a team a job, which its lead splits among the members. ${TAP}.`,
    input: Schema.Struct({ team: required(Schema.String, "The team's name"), task }),
    run: (args, context) => start(context, (route) => teams.order(args.team, { goal: args.task, route })),
  })
  yield* register({
    name: "team_status",
    description: "List teams, and how each one's latest job stands.",
    input: Schema.Struct({ team: optional(Schema.String, "Only this team") }),
    readOnly: true,
    repeatable: true,
    run: Effect.fnUntraced(function* ({ team }, context) {
      return (yield* teams.status(team, yield* routeOf(context))).text
    }),
  })
})
