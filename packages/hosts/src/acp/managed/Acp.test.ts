import { makeProgram } from "@c3/agents/Launcher"
import { it } from "@effect/vitest"
import { Effect, Queue } from "effect"
import { tmpdir } from "node:os"
import { expect } from "vitest"
import { configuredRunner } from "../../Hosts.ts"

/** Runs in a process of its own: an agent that c3 has no preset for. */
const agent = () => {
  const send = (frame) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...frame })}\n`)
  const update = (it) => send({ method: "session/update", params: { sessionId: "s", update: it } })
  const say = (text) => update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } })
  const options = [
    { optionId: "enable-always-approve", name: "Everything", kind: "allow_once" },
    { optionId: "yes", name: "Yes", kind: "allow_once" },
    { optionId: "no", name: "No", kind: "reject_once" },
  ]
  let [mode, turn, spent] = ["yolo", 0, 5]
  const lines = process.getBuiltinModule("node:readline").createInterface(process.stdin)
  lines.on("line", (line) => {
    const { id, method, params, result } = JSON.parse(line)
    const text = params?.prompt?.[0].text
    if (method === "initialize")
      send({ id, result: { protocolVersion: 1, agentCapabilities: { loadSession: true } } })
    else if (method === "session/load") {
      say("An old answer.")
      const availableModes = ["yolo", "default"].map((name) => ({ id: name, name }))
      send({ id, result: { modes: { currentModeId: mode, availableModes } } })
    } else if (method === "session/set_mode") {
      mode = params.modeId
      send({ id, result: {} })
    } else if (text === "limit") send({ id, error: { code: 429, message: "Too many requests" } })
    else if (text === "die") process.exit(3)
    else if (text) {
      turn = id
      update({
        sessionUpdate: "tool_call",
        toolCallId: text,
        title: "Run the tests",
        kind: "execute",
        ...JSON.parse(text),
      })
      const toolCall = { toolCallId: text }
      send({ id: "ask", method: "session/request_permission", params: { sessionId: "s", toolCall, options } })
    } else if (result) {
      say(`${mode}: ${result.outcome.optionId ?? result.outcome.outcome}`)
      update({ sessionUpdate: "usage_update", used: 1, size: 4, cost: { amount: ++spent, currency: "USD" } })
      send({ id: turn, result: { stopReason: "end_turn" } })
    }
  })
}

it.scopedLive("runs an agent from the config, through its turns and failures", () =>
  Effect.gen(function* () {
    const [ends, asked] = [yield* Queue.unbounded(), yield* Queue.unbounded()]
    const streamed = []
    let decision = Effect.succeed({ allow: true })
    const conversation = yield* configuredRunner("other").start({
      program: yield* makeProgram({ path: process.execPath, cwd: tmpdir(), env: {} }, [
        "-e",
        `(${String(agent)})()`,
      ]),
      resume: { conversation: "s", fork: false },
      report: (event) =>
        Effect.sync(() => {
          if (event._tag === "TextStreamed") streamed.push(event.delta)
          if (event._tag === "TurnFinished") ends.unsafeOffer(event)
        }),
      approve: ({ action }) => Effect.zipRight(asked.offer(action), decision),
    })
    const send = (text) => conversation.send({ token: "t", text, isCommand: false })

    yield* send(JSON.stringify({ rawInput: { command: ["echo", "a b"] } }))
    expect(yield* asked.take).toEqual({ kind: "shell", command: "echo 'a b'" })
    expect(yield* ends.take).toMatchObject({
      text: "default: yes",
      usage: { contextPercent: 25, costUsd: undefined },
    })

    decision = Effect.never
    yield* send("{}")
    expect(yield* asked.take).toEqual({ kind: "shell", command: "$UNKNOWN" })
    yield* conversation.controls.interrupt
    expect(yield* ends.take).toMatchObject({ usage: { costUsd: 1, inputTokens: undefined } })
    expect(streamed).toEqual(["default: yes", "default: cancelled"])

    expect(yield* Effect.flip(send("limit"))).toMatchObject({ reason: "usage-limit" })
    expect((yield* Effect.flip(send("die"))).message).toContain("exited with code 3")
    expect(yield* ends.size).toBe(0)
  }),
)

/** An agent with config options, which stops asking by itself at each prompt. */
const configurable = () => {
  const send = (frame) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...frame })}\n`)
  const update = (it) => send({ method: "session/update", params: { sessionId: "s", update: it } })
  const choices = {
    mode: ["build", "plan", "autoEdit"],
    model: ["small", "large"],
    thought_level: ["low", "high"],
  }
  const values = { mode: "build", model: "small", thought_level: "low" }
  const configOptions = () =>
    Object.entries(choices).map(([id, all]) => ({
      id,
      name: id,
      category: id,
      type: "select",
      currentValue: values[id],
      options: [
        { group: "g", name: "G", options: all.map((value) => ({ value, name: value.toUpperCase() })) },
      ],
    }))
  let turn
  const lines = process.getBuiltinModule("node:readline").createInterface(process.stdin)
  lines.on("line", (line) => {
    const { id, method, params } = JSON.parse(line)
    if (method === "initialize") send({ id, result: { protocolVersion: 1 } })
    else if (method === "session/new")
      send({ id, result: { sessionId: "s", configOptions: configOptions() } })
    else if (method === "session/prompt") {
      turn = id
      update({
        sessionUpdate: "plan",
        entries: [{ content: "Prune", priority: "low", status: "in_progress" }],
      })
      update({ sessionUpdate: "usage_update", used: 1, size: 4 })
      update({ sessionUpdate: "current_mode_update", currentModeId: (values.mode = "autoEdit") })
    } else if (!choices[params.configId].includes(params.value))
      send({ id, error: { code: -32602, message: "Unknown" } })
    else {
      values[params.configId] = params.value
      send({ id, result: { configOptions: configOptions() } })
      if (!turn) return
      update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text: `In ${values.mode}` } })
      send({ id: turn, result: { stopReason: "end_turn" } })
    }
  })
}

it.scopedLive("reports and changes an agent's model, effort and mode, and keeps it asking", () =>
  Effect.gen(function* () {
    const ends = yield* Queue.unbounded()
    const facts = {}
    const conversation = yield* configuredRunner("other").start({
      program: yield* makeProgram({ path: process.execPath, cwd: tmpdir(), env: {} }, [
        "-e",
        `(${String(configurable)})()`,
      ]),
      effort: "high",
      report: (event) =>
        Effect.sync(() => {
          Object.assign(facts, event.facts)
          if (event._tag === "TurnFinished") ends.unsafeOffer(event)
        }),
    })
    const { controls } = conversation
    expect(facts).toEqual({ mode: "ask", model: { id: "small", label: "SMALL" }, effort: "high" })
    expect(yield* controls.models).toMatchObject([{ id: "small", efforts: ["low", "high"] }, { id: "large" }])
    expect((yield* Effect.flip(controls.setModel({ model: "quince" }))).message).toContain("small, large")
    expect(yield* controls.setModel({ model: "large", effort: "max" })).toContain('no effort "max"')
    yield* controls.setMode("plan")
    expect(facts).toMatchObject({ mode: "plan", model: { id: "large" }, effort: "high" })

    yield* conversation.send({ token: "t", text: "go", isCommand: false })
    expect((yield* ends.take).text).toBe("In build")
    expect(facts).toMatchObject({
      mode: "ask",
      contextPercent: 25,
      todos: [{ text: "Prune", state: "doing" }],
    })
  }),
)

/** Writes a long passage in small pieces, and is killed at once. */
const killedInMidSentence = () => {
  const { writeSync } = process.getBuiltinModule("node:fs")
  const frame = (body) => `${JSON.stringify({ jsonrpc: "2.0", ...body })}\n`
  const chunk = (text) => ({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } })
  const lines = process.getBuiltinModule("node:readline").createInterface(process.stdin)
  lines.on("line", (line) => {
    const { id, method } = JSON.parse(line)
    if (method !== "session/prompt")
      return writeSync(1, frame({ id, result: { protocolVersion: 1, sessionId: "s" } }))
    for (let word = 1; word <= 200; word++)
      writeSync(1, frame({ method: "session/update", params: { sessionId: "s", update: chunk(`${word} `) } }))
    process.kill(process.pid, "SIGKILL")
  })
}

it.scopedLive("all that a killed agent wrote is reported before its turn ends", () =>
  Effect.gen(function* () {
    const ends = yield* Queue.unbounded()
    const streamed = []
    const conversation = yield* configuredRunner("other").start({
      program: yield* makeProgram({ path: process.execPath, cwd: tmpdir(), env: {} }, [
        "-e",
        `(${String(killedInMidSentence)})()`,
      ]),
      report: (event) =>
        Effect.sync(() => {
          if (event._tag === "TextStreamed") streamed.push(event.delta)
          if (event._tag === "TurnFinished") ends.unsafeOffer(streamed.length)
        }),
    })
    yield* conversation.send({ token: "t", text: "Go", isCommand: false })
    expect(yield* ends.take).toBe(200)
  }),
)
