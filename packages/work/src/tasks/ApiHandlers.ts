import { Channels } from "@c3/core/outbound/Channels"
import { plainText } from "@c3/core/ports/Content"
import { Endpoints } from "@c3/core/runtime/Endpoints"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"
import { describeCondition } from "../loops/Condition.ts"
import { makeLoopOrders } from "../loops/LoopRequest.ts"
import { historyOf, iterationsOf, makeLoopFinder } from "../loops/Loops.ts"
import { makeTeams } from "../teams/Teams.ts"
import * as Api from "./Api.ts"
import { kindOf, type Task, titleOf } from "./Task.ts"
import { makeOrders, type Order } from "./TaskRequest.ts"
import { Tasks } from "./Tasks.ts"
import { listOf, reportOf } from "./Wording.ts"

const dispatchExample = (agent: string): string => `c3 dispatch ${agent} "add pagination to /users"`
const loopExample = (agent: string): string =>
  `c3 loop ${agent} "fix the tests" --done-when "command:npm test" --max 5`

const viewOf = (task: Task): Api.TaskView => {
  const { id, agent, goal, state, loop, summary, createdAt } = task
  const queued = state === "queued" || state === "offered"
  const kept = task.work === "kept" ? task.worktree : undefined
  return {
    id,
    kind: kindOf(task),
    agent,
    goal,
    state: queued ? (loop ? "running" : "queued") : task.onCard ? "waiting" : state,
    queued,
    iterations: loop?.iterations.length,
    max: loop?.max,
    type: loop?.type,
    doneWhen: loop && describeCondition(loop.condition),
    parent: task.parent ?? null,
    reason: task.reason || null,
    summary,
    createdAt,
    durationMs: task.spentMs,
    costUsd: task.usage.costUsd ?? null,
    work: task.work ?? null,
    branch: kept?.branch ?? null,
    worktree: kept?.path ?? null,
    changes: task.changes ?? null,
  }
}

export const listing = (found: ReadonlyArray<Task>) => ({
  text: listOf(found, "There are none."),
  data: found.map(viewOf),
})
const told = Effect.map((text: string) => ({ text }))

/** Where the cards and results go of work that no chat asked for. */
export const makeOperatorRoute = Effect.map(Channels, (channels) =>
  Effect.flatMap(channels.operatorRoute(), (route) =>
    route
      ? Effect.succeed(route.id)
      : refuse("Cards and results go to an operator, and none is paired. Run: c3 setup"),
  ),
)

export const serveTaskApi = Effect.gen(function* () {
  const { serve } = yield* Endpoints
  const tasks = yield* Tasks
  const teams = yield* makeTeams
  const orderTask = yield* makeOrders
  const orderLoop = yield* makeLoopOrders
  const loops = yield* makeLoopFinder
  const operatorRoute = yield* makeOperatorRoute

  const submit = Effect.fnUntraced(function* (order: (route: number) => Effect.Effect<Order, Refusal>) {
    const { task, text } = yield* tasks.submit(yield* order(yield* operatorRoute))
    return {
      text: `${text}\nIts cards and result go to the operator's DM. To look: c3 task ${task.id}`,
      data: viewOf(task),
    }
  })

  yield* serve(Api.Dispatch, (asked) => submit((route) => orderTask({ ...asked, route }, dispatchExample)))
  yield* serve(Api.StartLoop, (asked) => submit((route) => orderLoop({ ...asked, route }, loopExample)))
  yield* serve(Api.TeamDispatch, ({ name, ...asked }) =>
    submit((route) => teams.order(name, { ...asked, route })),
  )
  yield* serve(Api.ListTasks, (filter) => Effect.map(tasks.list(filter), listing))
  yield* serve(Api.LoopStatus, ({ which }) => Effect.map(loops.current(which), listing))
  yield* serve(Api.ShowTask, ({ id }) =>
    Effect.map(tasks.get(id), (task) => ({ text: plainText(reportOf(task)), data: viewOf(task) })),
  )
  yield* serve(Api.LoopHistory, ({ id }) =>
    Effect.map(tasks.get(id), (task) => ({ text: historyOf(task), data: iterationsOf(task) })),
  )
  yield* serve(Api.ReadDiff, ({ id }) => told(Effect.flatMap(tasks.get(id), (task) => tasks.diff(task.id))))
  yield* serve(Api.ControlTask, ({ id, action, text }) =>
    told(Effect.flatMap(tasks.get(id), (task) => tasks[action](task.id, { text }))),
  )
  yield* serve(Api.KillTasks, ({ agent }) =>
    Effect.map(tasks.kill(agent), (killed) => ({
      text: killed.length > 0 ? `Killed ${killed.map(titleOf).join(", ")}.` : `${agent} is running no task.`,
    })),
  )
  yield* serve(Api.CreateTeam, (roster) => told(teams.create(roster)))
  yield* serve(Api.DeleteTeam, ({ name }) => told(teams.remove(name)))
  yield* serve(Api.TeamStatus, ({ name }) =>
    Effect.map(teams.status(name), ({ text, teams: found }) => ({
      text,
      data: found.map((team) => ({ ...team, tasks: team.tasks.map(viewOf) })),
    })),
  )
})
