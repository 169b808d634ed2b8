// Orders of rows and hooks that the real Claude Code produces only now and then. The rows have its shapes.
import { expect, it } from "@effect/vitest"
import { Effect, Fiber, Schema, TestClock } from "effect"
import { appendFileSync, mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { makeJobQueue } from "../../shared/JobQueue.ts"
import { HookInput } from "../protocol/HookInput.ts"
import { makeReceipts } from "./Receipts.ts"
import { makeTurns } from "./Turns.ts"

let rows = 0
const user = (promptId, content, more = {}) => ({ type: "user", promptId, message: { content }, ...more })
const assistant = (block, stop_reason) => ({
  type: "assistant",
  uuid: `row-${++rows}`,
  message: {
    id: `message-${rows}`,
    stop_reason,
    content: [block],
    usage: { input_tokens: 7, output_tokens: 2 },
  },
})
const narration = (text) => assistant({ type: "text", text }, "tool_use")
const answer = (text) => assistant({ type: "text", text }, "end_turn")
const tool = (promptId, name, toolUseResult = {}) => [
  assistant({ type: "tool_use", id: `call-${rows}`, name, input: { command: "work" } }, "tool_use"),
  user(promptId, [{ type: "tool_result", tool_use_id: `call-${rows - 1}` }], { toolUseResult }),
]
const over = { type: "system", subtype: "turn_duration" }
const request = { type: "api-request", querySource: "repl_main_thread" }

const summary = ({ _tag, turnId = "", origin, text, token, outcome, reason }) =>
  [_tag, turnId, origin ?? outcome ?? token ?? reason, text].filter(Boolean).join(" ")

const session = Effect.fnUntraced(function* (saved = {}, isIdentified = true) {
  const folder = mkdtempSync(join(tmpdir(), "c3-turns-"))
  yield* Effect.addFinalizer(() => Effect.sync(() => rmSync(folder, { recursive: true })))
  const path = join(folder, "transcript.jsonl")
  const state = { status: "busy", events: [] }
  const report = (event) => Effect.sync(() => state.events.push(event))
  const receipts = makeReceipts(report)
  const turns = yield* makeTurns(
    {
      ...(yield* makeJobQueue),
      saved,
      launch: {},
      save: Effect.void,
      status: () => state,
      transcript: () => (isIdentified ? path : saved.transcript),
      chatWaits: () => true,
      report,
      unconfirmed: Effect.succeed(["T0KEN"]),
    },
    receipts,
  )
  const after = (time) => Effect.all([turns.look, TestClock.adjust(time), turns.look])
  return Object.assign(state, {
    receipts,
    after,
    path,
    identify: turns.identify,
    turns,
    write: (...written) =>
      Effect.suspend(() => {
        for (const row of written.flat()) appendFileSync(path, `${JSON.stringify(row)}\n`)
        return turns.look
      }),
    hook: (hook_event_name, prompt_id, more = {}) =>
      turns.ended(Schema.decodeSync(HookInput)({ hook_event_name, prompt_id, ...more })),
    ends: () => state.events.filter(({ _tag }) => _tag === "TurnFinished"),
    told: () => state.events.filter(({ _tag }) => _tag !== "ToolStarted").map(summary),
  })
})

it.scoped("the mod's receipt does not overtake what a desk turn said before the message joined it", () =>
  Effect.gen(function* () {
    const claude = yield* session()
    Object.assign(yield* claude.receipts.expect("T0KEN", "mod"), { turnId: "desk", enteredAt: 0 })
    yield* claude.after("1 second")
    const joined = { type: "attachment", attachment: { type: "queued_command", prompt: "T0KEN" } }
    yield* claude.write(user("desk", "typed"), narration("Private."), joined, answer("Both."))
    expect(claude.told()).toEqual([
      "TurnStarted desk keyboard",
      "TypedAtDesk desk typed",
      "Said desk Private.",
      "Received desk T0KEN",
      "Said desk Both.",
    ])
  }),
)

it.scoped("with no transcript, the mod and the hooks still give the receipt and the answer", () =>
  Effect.gen(function* () {
    const claude = yield* session()
    Object.assign(yield* claude.receipts.expect("T0KEN", "mod"), { turnId: "chat", enteredAt: 0 })
    yield* claude.hook("Stop", "chat", { last_assistant_message: "Done." })
    yield* claude.after("4 seconds")
    expect(claude.told()).toEqual(["Received chat T0KEN", "TurnFinished chat answered Done."])
  }),
)

it.scoped("a Stop hook that comes before its rows waits for them", () =>
  Effect.gen(function* () {
    const claude = yield* session()
    yield* claude.write(user("chat", "T0KEN"), request)
    yield* claude.hook("Stop", "chat", { last_assistant_message: "Done.", background_tasks: "[]" })
    yield* claude.after("2 seconds")
    yield* claude.write(narration("Looking."), tool("chat", "Read"), answer("Done."), over)
    expect(claude.told().slice(2)).toEqual([
      "Said chat Looking.",
      "Said chat Done.",
      "TurnFinished chat answered",
    ])
    expect(claude.ends()).toMatchObject([
      { backgroundWork: false, usage: { inputTokens: 21, outputTokens: 6 } },
    ])
  }),
)

it.scoped("a command from chat waits for the start and the end that only a hook has told of", () =>
  Effect.gen(function* () {
    const claude = yield* session()
    const openTurnOnceWritten = Effect.fnUntraced(function* (...written) {
      const asked = yield* Effect.fork(Effect.map(claude.turns.upToDate, () => claude.turns.open()?.promptId))
      yield* TestClock.adjust("700 millis")
      yield* claude.write(...written)
      yield* TestClock.adjust("100 millis")
      return yield* Fiber.join(asked)
    })
    yield* claude.turns.prompted({ prompt_id: "desk", prompt: "typed" })
    expect(yield* openTurnOnceWritten(user("desk", "typed"), request)).toBe("desk")
    yield* claude.hook("Stop", "desk", { last_assistant_message: "Done.", background_tasks: "[]" })
    expect(yield* openTurnOnceWritten(answer("Done."), over)).toBeUndefined()
    // With nothing on its way, no time has to pass.
    yield* claude.turns.upToDate
  }),
)

it.scoped("a slow Stop hook does not hold the answer back, and what it draws out follows", () =>
  Effect.gen(function* () {
    const claude = yield* session()
    yield* claude.write(user("chat", "T0KEN"), answer("Draft."))
    yield* claude.hook("Stop", "chat", { last_assistant_message: "Draft.", background_tasks: "[]" })
    yield* claude.after("2 seconds")
    expect(claude.ends()).toMatchObject([{ turnId: "chat", backgroundWork: true }])
    yield* claude.write(user("chat", "Stop hook feedback"), request, answer("Checked."), over)
    claude.status = "idle"
    yield* claude.after("0 seconds")
    expect(claude.told().slice(-3).join()).toMatch(
      /^TurnStarted (chat:\d+) background,Said \1 Checked.,TurnFinished \1 answered$/,
    )
  }),
)

it.scoped("a turn that the desk cuts off with a prompt does not get that prompt's answer", () =>
  Effect.gen(function* () {
    const claude = yield* session()
    yield* claude.write(user("chat", "T0KEN"), request, user("desk", "typed"), answer("Private."))
    expect(claude.told().slice(2)).toEqual([
      "TurnFinished chat interrupted",
      "TurnStarted desk keyboard",
      "TypedAtDesk desk typed",
      "Said desk Private.",
    ])
  }),
)

it.scoped("a command typed in mid-turn does not end the turn", () =>
  Effect.gen(function* () {
    const claude = yield* session()
    yield* claude.write(user("chat", "T0KEN"), request, user("desk", "<command-name>/cost</command-name>"))
    yield* claude.write(tool("desk", "Read"), answer("Done."))
    expect(claude.told().slice(2)).toEqual(["Said chat Done."])
  }),
)

it.scoped.each([
  { tool: "CronCreate", result: { id: "one" }, fromChat: true },
  { tool: "CronCreate", result: { id: "one" }, fromChat: false },
  { tool: "ScheduleWakeup", result: { scheduledFor: 60_000 }, fromChat: true },
  { tool: "ScheduleWakeup", result: { scheduledFor: 60_000 }, fromChat: false },
])("a timer by $tool starts a chat's turn only if a chat turn set it: $fromChat", ({ fromChat, ...timer }) =>
  Effect.gen(function* () {
    const claude = yield* session()
    claude.status = "idle"
    const prompt = user("set", fromChat ? "T0KEN" : "typed")
    yield* claude.write(prompt, tool("set", timer.tool, timer.result), answer("Set."), over)
    yield* claude.write(user("desk", "typed"), answer("Private."), over)
    const fired = { scheduledTaskId: "one", timestamp: new Date(60_000).toISOString() }
    yield* claude.write(user("fired", "check", fired), answer("Green."), over)
    expect(claude.told()).toContain(`TurnStarted fired ${fromChat ? "background" : "keyboard"}`)
    expect(claude.ends().map(({ backgroundWork }) => backgroundWork)).toEqual([fromChat, fromChat, false])
  }),
)

it.scoped("the turn that follows a usage limit belongs to the chat", () =>
  Effect.gen(function* () {
    const claude = yield* session()
    claude.status = "idle"
    const quotaLimits = { status: "rejected", resetsAt: 90 }
    yield* claude.write(user("chat", "T0KEN"), { ...answer("Limit"), isApiErrorMessage: true, quotaLimits })
    const content = "Usage limit reached · set to continue automatically at 8:23am"
    yield* claude.write({ type: "system", subtype: "informational", content })
    expect(claude.ends()).toMatchObject([{ limit: { resetsAt: 90_000 }, backgroundWork: true }])
    yield* claude.write(user("next", "Continue", { origin: { kind: "auto-continuation" } }), request)
    expect(claude.told().at(-1)).toBe("TurnStarted next background")
  }),
)

it.scoped("a turn that the released broker had finished is not reported again", () =>
  Effect.gen(function* () {
    const claude = yield* session({ offset: 0, since: 0, turn: { id: "old", open: false, fromChat: true } })
    yield* claude.write(user("old", "typed"), request, answer("Old."), over, user("new", "typed"), request)
    expect(claude.told()).toEqual(["TurnStarted new keyboard", "TypedAtDesk new typed"])
  }),
)

const notice = (task) => `<task-notification>\n<task-id>${task}</task-id>`
const queue = (operation, task) => ({ type: "queue-operation", operation, content: notice(task) })
const toldOf = (task) => user(task, notice(task), { origin: { kind: "task-notification" } })

it.scoped.each([
  { when: "during the last request", rows: [queue("enqueue", "a")], later: [], expected: [true] },
  { when: "in mid-turn", rows: [queue("enqueue", "a"), queue("remove", "a")], later: [], expected: [false] },
  {
    when: "twice, and is told in two turns",
    rows: [queue("enqueue", "a"), queue("enqueue", "b")],
    later: ["a", "b"],
    expected: [true, true, false],
  },
])("work that ends $when leaves a turn to follow: $expected", ({ rows: queued, later, expected }) =>
  Effect.gen(function* () {
    const claude = yield* session()
    yield* claude.write(user("chat", "T0KEN"), request, queued, answer("Asked."))
    yield* claude.hook("Stop", "chat", { background_tasks: "[]" })
    for (const task of later) {
      yield* claude.write(over, toldOf(task), request, answer("Heard."))
      yield* claude.hook("Stop", task, { background_tasks: "[]" })
    }
    yield* claude.write(over)
    expect(claude.ends().map(({ backgroundWork }) => backgroundWork)).toEqual(expected)
  }),
)

it.scoped("a turn that began before c3 heard of the terminal is followed, and those before it are not", () =>
  Effect.gen(function* () {
    const claude = yield* session({}, false)
    const { path } = claude
    const written = [user("old", "first"), answer("Old."), over, user("new", "second"), narration("Working.")]
    for (const row of written) appendFileSync(path, `${JSON.stringify(row)}\n`)
    yield* claude.identify("conversation", path, false)
    yield* claude.write()
    expect(claude.told()).toEqual([
      "Identified",
      "TurnStarted new keyboard",
      "TypedAtDesk new second",
      "Said new Working.",
    ])
  }),
)

it.scoped("the end of a turn that the transcript lacks comes before the next turn's start", () =>
  Effect.gen(function* () {
    const claude = yield* session()
    yield* claude.hook("Interrupt", "unseen")
    yield* claude.write(user("chat", "T0KEN"), request)
    yield* claude.after("5 seconds")
    expect(claude.told()).toEqual([
      "TurnFinished unseen interrupted",
      "TurnStarted chat chat",
      "Received chat T0KEN",
    ])
  }),
)

it.scoped("the next broker finds the output of a command from chat, and not an earlier run's", () =>
  Effect.gen(function* () {
    const ran = (output) => [
      user(output, "<command-name>/agents</command-name>", { origin: { kind: "plugin" } }),
      {
        type: "system",
        subtype: "local_command",
        content: `<local-command-stdout>${output}</local-command-stdout>`,
      },
    ]
    const from = ran("Earlier.").reduce((size, row) => size + JSON.stringify(row).length + 1, 0)
    const claude = yield* session({ command: { token: "C0MMAND", name: "agents", from } })
    yield* claude.write(ran("Earlier."), ran("\u001b[1mNow.\u001b[22m"), ran("Later."))
    expect(claude.told()).toEqual(["Received C0MMAND C0MMAND", "TurnFinished C0MMAND answered Now."])
  }),
)
