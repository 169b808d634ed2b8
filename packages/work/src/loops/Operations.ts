// The commands and the tool for loops.
import { say } from "@c3/core/ports/Content"
import { option, optionalWord, phrase, word } from "@c3/core/runtime/CliCommand"
import type { Invocation } from "@c3/core/runtime/Commands"
import { Integer, optional, required } from "@c3/core/runtime/Fields"
import { type Caller, operation } from "@c3/core/runtime/Operation"
import { refuse } from "@c3/util/Refusal"
import { Effect, Schema } from "effect"
import { answer, controlOperation, withAction } from "../tasks/Control.ts"
import { flag, unquote } from "../tasks/Grammar.ts"
import {
  agentArg,
  goalArg,
  id,
  inPlace,
  LISTED,
  listing,
  listingInCli,
  onNumber,
  starting,
  startingInChat,
  startingInCli,
  TAP,
} from "../tasks/Operations.ts"
import { awaitsVerdict, Task } from "../tasks/Task.ts"
import { originOf } from "../tasks/TaskRequest.ts"
import { Tasks } from "../tasks/Tasks.ts"
import { historyOf, iterationsOf, jsonOf, listOf, reportOf } from "../tasks/TaskText.ts"
import { addresseeOf } from "../tasks/TopicAgent.ts"
import { CONDITION_EXAMPLES, RUNS_AGENT_CODE } from "./Condition.ts"
import { conditionOf, LoopRequest, newLoop, parseLoop } from "./LoopRequest.ts"

const section = "loops"

const chatExample = (agent: string): string => `/loop ${agent} fix the tests until command:npm test max 5`
const cliExample = (agent: string): string =>
  `c3 loop ${agent} "fix the tests" --done-when "command:npm test" --max 5`
const NO_LOOPS = `There are no loops. Start one with: ${chatExample("backend")}`

/** `42.3 TEXT` is iteration 3 of loop 42. `?` stands for a number that the user left out. */
const VERDICT = new RegExp(
  `^(?:(?:(#?\\d+)(?:\\.(\\d+))?|\\?)(?::|\\s|$))?\\s*(?:${flag("feedback")}[=\\s])?([^]*)$`,
  "i",
)
const ACTIVE = new RegExp(flag("active"), "i")
const LIMIT = new RegExp(`${flag("limit")}[=\\s]+(\\d{1,3})\\b`, "i")
const LOOP_ID = new RegExp(`^.*${flag("loop-id")}[=\\s]+`, "i")

const start = operation({
  ...starting,
  name: "loops/start",
  summary: "Repeat a task until a check passes",
  input: LoopRequest,
  prepare: (request: LoopRequest, caller: Caller) =>
    Effect.flatMap(originOf(caller), (origin) =>
      newLoop(request, origin, caller.via === "cli" ? cliExample : chatExample),
    ),
})
  .chat({
    ...startingInChat,
    name: "loop",
    usage:
      "[AGENT] GOAL until CONDITION [max N] [--type bridge|agent|auto] [--max-cost USD] [--max-minutes N]",
    section,
    details: `For example: ${chatExample("backend")}\nConditions: ${CONDITION_EXAMPLES}.\nWith command: ${RUNS_AGENT_CODE}`,
    parse: Effect.fnUntraced(function* (invocation) {
      const check = (text: string) => conditionOf(parseLoop(text), chatExample("").replace("  ", " "))
      const { rest, ...request } = yield* addresseeOf(invocation, check)
      if (request.agent === "")
        return yield* refuse(`Give a goal and a condition, as in: ${chatExample("backend")}`)
      return { ...parseLoop(rest), ...request }
    }),
  })
  .cli({
    ...startingInCli,
    name: "loop",
    details: `It returns at once. For example: ${cliExample("backend")}\nWith command: ${RUNS_AGENT_CODE}`,
    params: {
      agent: word("AGENT"),
      goal: phrase("GOAL"),
      doneWhen: option("done-when", "CONDITION", `Such as ${CONDITION_EXAMPLES}`),
      max: option("max", "N", "The most iterations; 10 by default"),
      type: option("type", "TYPE", "bridge (the default), agent or auto"),
      maxCost: option("max-cost", "USD", "10 by default"),
      maxMinutes: option("max-minutes", "N", "120 by default"),
      inPlace,
    },
  })
  .tool({
    name: "loop",
    description: `Have an agent repeat a task until c3's own check passes. ${TAP}.`,
    args: Schema.Struct({
      agent: agentArg,
      goal: goalArg,
      done_when: required(Schema.String, `Such as ${CONDITION_EXAMPLES}`),
      max: optional(Integer, "The most iterations"),
      type: optional(Schema.String, "bridge (the default), agent or auto"),
      max_cost: optional(Schema.Number, "In US dollars"),
      max_minutes: optional(Schema.Number, "Of working time"),
    }),
    parse: ({ done_when: doneWhen, max_cost: maxCost, max_minutes: maxMinutes, ...rest }) =>
      Effect.succeed({ ...rest, doneWhen, maxCost, maxMinutes }),
  })

const list = operation({ ...listing, name: "loops/list", summary: "List the latest loops" })
  .chat({
    name: "loop_list",
    synonyms: ["loops"],
    usage: "[AGENT] [--active] [--limit N]",
    section,
    parse: ({ args }) =>
      Effect.succeed({
        loops: true,
        agent: unquote(args.replace(ACTIVE, "").replace(LIMIT, "")) || undefined,
        active: ACTIVE.test(args),
        limit: Number(LIMIT.exec(args)?.[1] ?? LISTED),
      }),
    show: ({ tasks }, { args }) => say(listOf(tasks, ACTIVE.test(args) ? "No loop is active." : NO_LOOPS)),
  })
  .cli({ ...listingInCli(true), name: "loop-list", synonyms: ["loops"] })

/** Finds a loop by its number. Given an agent or nothing, it finds the active loops, or else the latest. */
const status = operation({
  name: "loops/status",
  input: Schema.Struct({ which: Schema.optional(Schema.String) }),
  output: Schema.Array(Task),
  run: Effect.fnUntraced(function* ({ which }) {
    const tasks = yield* Tasks
    if (which && /^#?\d+$/.test(which)) return [yield* tasks.get(which)]
    const filter = { loops: true, agent: which || undefined }
    const active = yield* tasks.list({ ...filter, active: true })
    return active.length > 0 ? active : yield* tasks.list({ ...filter, limit: 1 })
  }),
  show: (found) => listOf(found),
})
  .chat({
    name: "loop_status",
    usage: "[NUMBER|AGENT]",
    section,
    summary: "See how a loop stands",
    parse: ({ args }) => Effect.succeed({ which: unquote(args.replace(LOOP_ID, "")) }),
    show: (found, invocation) =>
      found[0] && !found[1] ? answer(found[0], reportOf(found[0]), invocation) : say(listOf(found, NO_LOOPS)),
  })
  .chat({
    name: "loop_history",
    usage: "[NUMBER]",
    section,
    summary: "See each try of a loop",
    parse: ({ args }) => Effect.succeed({ which: args }),
    show: ([task], invocation) => (task ? answer(task, say(historyOf(task)), invocation) : say(NO_LOOPS)),
  })
  .cli({
    name: "loop-status",
    summary: "Print the active loops, or else the latest",
    params: { agent: optionalWord("AGENT"), id: option("loop-id", "NUMBER", "Only this loop") },
    parse: (values) => Effect.succeed({ which: values.id ?? values.agent }),
    json: (found) => found.map(jsonOf),
  })
  .cli({
    name: "loop-history",
    summary: "Print each iteration of a loop",
    params: { which: id },
    json: ([task]) => (task ? iterationsOf(task) : []),
    show: ([task]) => (task ? historyOf(task) : NO_LOOPS),
  })

const onlyWaitingLoop = Effect.gen(function* () {
  const found = (yield* (yield* Tasks).list({ loops: true, active: true })).filter(awaitsVerdict)
  if (!found[0]) return yield* refuse("No loop is waiting for approval.")
  if (!found[1]) return found[0].id
  return yield* refuse(
    `Several loops wait. Give a number, as in: /loop_approve ${found[0].id}\n${listOf(found)}`,
  )
})

const verdict = (action: "approve" | "reject") => ({
  section,
  parse: Effect.fnUntraced(function* ({ args }: Invocation) {
    const [, given, iteration, words = ""] = VERDICT.exec(args) ?? []
    const [number, text] = [given ?? (yield* onlyWaitingLoop), unquote(words)]
    if (action === "reject" || text === "") return { id: number, action, iteration, text }
    return yield* refuse(`Give only a number, as in: /loop_approve ${number}`)
  }),
  show: () => undefined,
})

const CANCEL = "Stop a loop, and keep its work"
const APPROVE = "End a manual loop as done"
const REJECT = "Have a manual loop try again"

const control = controlOperation("loops/control")
  .chat({ ...onNumber("cancel"), name: "loop_cancel", section, summary: CANCEL, urgent: true })
  .chat({ ...verdict("approve"), name: "loop_approve", usage: "[NUMBER]", summary: APPROVE })
  .chat({
    ...verdict("reject"),
    name: "loop_reject",
    usage: "[NUMBER] [FEEDBACK]",
    summary: REJECT,
    takesFiles: true,
  })
  .cli({ name: "loop-cancel", summary: CANCEL, params: { id }, parse: withAction("cancel") })
  .cli({ name: "loop-approve", summary: APPROVE, params: { id }, parse: withAction("approve") })
  .cli({
    name: "loop-reject",
    summary: REJECT,
    params: { id, text: option("feedback", "TEXT", "What the agent should change") },
    parse: withAction("reject"),
  })

export const loopOperations = [start, list, status, control]
