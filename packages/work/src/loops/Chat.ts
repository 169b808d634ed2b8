import { say } from "@c3/core/ports/Content"
import { Commands } from "@c3/core/runtime/Commands"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"
import { LISTED, makeAnswerer, makeOperator, makeStarter } from "../tasks/Chat.ts"
import { flag, parseAddressed, unquote } from "../tasks/Grammar.ts"
import type { Task } from "../tasks/Task.ts"
import { Tasks } from "../tasks/Tasks.ts"
import { listOf, reportOf } from "../tasks/Wording.ts"
import { CONDITION_EXAMPLES, RUNS_AGENT_CODE } from "./Condition.ts"
import { parseLoop } from "./Grammar.ts"
import { loopExample, makeLoopOrders } from "./LoopRequest.ts"
import { historyOf, makeLoopFinder } from "./Loops.ts"

const SECTION = "loops"
const NO_LOOPS = `There are no loops. Start one with: ${loopExample("backend")}`

/** `42.3 TEXT` is iteration 3 of loop 42. `?` stands for a number that the person left out. */
const VERDICT = new RegExp(
  `^(?:(?:(#?\\d+)(?:\\.(\\d+))?|\\?)(?::|\\s|$))?\\s*(?:${flag("feedback")}[=\\s])?([^]*)$`,
  "i",
)
const ACTIVE = new RegExp(flag("active"), "i")
const LIMIT = new RegExp(`${flag("limit")}[=\\s]+(\\d{1,3})\\b`, "i")
const LOOP_ID = new RegExp(`^.*${flag("loop-id")}[=\\s]+`, "i")

export const registerLoopCommands = Effect.gen(function* () {
  const tasks = yield* Tasks
  const orderLoop = yield* makeLoopOrders
  const find = yield* makeLoopFinder
  const start = yield* makeStarter
  const answer = yield* makeAnswerer

  const operate = yield* makeOperator

  const readVerdict = Effect.fnUntraced(function* (args: string) {
    const [, given, iteration, text = ""] = VERDICT.exec(args) ?? []
    return { task: yield* find.waiting(given), iteration, text: unquote(text) }
  })

  const requireLatest = ({ id, loop }: Task, iteration: string | undefined): Effect.Effect<void, Refusal> =>
    iteration === undefined || Number(iteration) === loop?.iterations.length
      ? Effect.void
      : refuse(`That was for iteration ${iteration}. For the latest, send /task ${id}`)

  yield* (yield* Commands).register(
    {
      name: "loop",
      usage:
        "AGENT GOAL until CONDITION [max N] [--type bridge|agent|auto] [--max-cost USD] [--max-minutes N]",
      section: SECTION,
      summary: "Repeat a task until a check passes",
      details: `For example: ${loopExample("backend")}\nConditions: ${CONDITION_EXAMPLES}.\nWith command: ${RUNS_AGENT_CODE}`,
      takesFiles: true,
      run: (invocation) => {
        const { name, rest, inPlace, confirm } = parseAddressed(invocation.args)
        if (name === "")
          return refuse(`Name an agent, a goal and a condition, as in: ${loopExample("backend")}`)
        const asked = { ...parseLoop(rest), agent: name, route: invocation.route.id, inPlace }
        return start(orderLoop(asked), invocation, confirm)
      },
    },
    {
      name: "loop_list",
      synonyms: ["loops"],
      usage: "[AGENT] [--active] [--limit N]",
      section: SECTION,
      summary: "List the latest loops",
      run: Effect.fnUntraced(function* ({ args }) {
        const agent = unquote(args.replace(ACTIVE, "").replace(LIMIT, "")) || undefined
        const [active, limit] = [ACTIVE.test(args), Number(LIMIT.exec(args)?.[1] ?? LISTED)]
        const found = yield* tasks.list({ loops: true, agent, active, limit })
        return say(listOf(found, active ? "No loop is active." : NO_LOOPS))
      }),
    },
    {
      name: "loop_status",
      usage: "[NUMBER|AGENT]",
      section: SECTION,
      summary: "See how a loop stands",
      run: Effect.fnUntraced(function* (invocation) {
        const found = yield* find.current(unquote(invocation.args.replace(LOOP_ID, "")))
        return found[0] && found.length === 1
          ? yield* answer(found[0], reportOf(found[0]), invocation)
          : say(listOf(found, NO_LOOPS))
      }),
    },
    {
      name: "loop_history",
      usage: "[NUMBER]",
      section: SECTION,
      summary: "See each iteration of a loop",
      run: Effect.fnUntraced(function* (invocation) {
        const [task] = yield* find.current(invocation.args)
        return task ? yield* answer(task, say(historyOf(task)), invocation) : say(NO_LOOPS)
      }),
    },
    {
      name: "loop_cancel",
      usage: "NUMBER",
      section: SECTION,
      summary: "Stop a loop, and keep its work",
      urgent: true,
      run: (invocation) =>
        Effect.flatMap(tasks.get(invocation.args), (task) =>
          operate(task, invocation, (request) => tasks.cancel(task.id, request)),
        ),
    },
    {
      name: "loop_approve",
      usage: "[NUMBER]",
      section: SECTION,
      summary: "End a manual loop as done",
      run: Effect.fnUntraced(function* (invocation) {
        const { task, iteration, text } = yield* readVerdict(invocation.args)
        if (text !== "") return yield* refuse(`Give only a number, as in: /loop_approve ${task.id}`)
        return yield* operate(task, invocation, (request) =>
          Effect.zipRight(requireLatest(task, iteration), tasks.approve(task.id, request)),
        )
      }),
    },
    {
      name: "loop_reject",
      usage: "[NUMBER] [FEEDBACK]",
      section: SECTION,
      summary: "Send a manual loop round again",
      takesFiles: true,
      run: Effect.fnUntraced(function* (invocation) {
        const { task, iteration, text } = yield* readVerdict(invocation.args)
        return yield* operate(task, invocation, (request) =>
          Effect.zipRight(requireLatest(task, iteration), tasks.reject(task.id, { ...request, text })),
        )
      }),
    },
  )
})
