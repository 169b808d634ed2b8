// Bad frames on each of the built broker's sockets. Each is refused, and the next good one is served.
import { brokenLine, damaged, seeded } from "@c3/testkit/Fuzz"
import { eventually } from "@c3/testkit/Waiting"
import { WireClient } from "@c3/testkit/WireClient"
import { World } from "@c3/testkit/World"
import { FastCheck as fc } from "effect"
import { connect } from "node:net"
import { join } from "node:path"
import { createInterface } from "node:readline"
import { afterEach, beforeAll, expect, test } from "vitest"

let world, pid
beforeAll(async () => {
  world = await World.start({
    topics: ["wire", "mcp"],
    configure: ({ channels }) => void (channels.telegram.rate_limits = false),
  })
  pid = world.daemonPid
  return () => world.close()
})
afterEach(() => {
  expect(world.log.match(/.*(crashed|not handled|Unhandled).*/g)).toBeNull()
  expect(world.daemonPid).toBe(pid)
})

const bytesOf = (frame) =>
  Buffer.concat([Buffer.isBuffer(frame) ? frame : Buffer.from(JSON.stringify(frame)), Buffer.from("\n")])
const badOnes = (good, options) =>
  fc.sample(fc.oneof({ weight: 5, arbitrary: damaged(good) }, brokenLine(good)), options)
const shown = (frame) => String(bytesOf(frame)).slice(0, 300)

const rpc = (id, method, params) => ({ jsonrpc: "2.0", id, method, params })
const initialize = rpc(0, "initialize", {
  protocolVersion: "2025-06-18",
  capabilities: { elicitation: {} },
  clientInfo: { name: "quill", version: "1" },
})

/** `answer` gives the frame with that id, or undefined if the stream ends first. */
const listen = (stream) => {
  const [answers, waiting] = [new Map(), new Map()]
  const ended = new Promise<undefined>((resolve) => stream.on("close", () => resolve(undefined)))
  createInterface(stream.on("error", () => {}))
    .on("error", () => {})
    .on("line", (line) => {
      const frame = JSON.parse(line)
      if (frame.method) return
      answers.set(frame.id, frame)
      waiting.get(frame.id)?.(frame)
    })
  const answer = (id) =>
    answers.get(id) ?? Promise.race([ended, new Promise((resolve) => waiting.set(id, resolve))])
  return { answers, answer }
}

test("wire v1", async () => {
  const tool = (name, args) => ({ op: "tool_call", id: "t", name, args })
  const good = [
    { op: "attach", name: "wire", expr: "", cwd: world.home, create: false, steal: false, replay: false },
    { op: "fetch_queue", id: "f", limit: 2, all: false, ack: true },
    { op: "inbound_delivered", update_id: 1, ok: true, count: 1, delivery_token: "a" },
    {
      op: "ask_register",
      ask_id: "a",
      question: "Which?",
      options: ["one", "two"],
      multi: false,
      allow_skip: true,
    },
    { op: "permission_request", request_id: "p", tool_name: "Bash", preview: "ls" },
    { op: "permission_settled", request_id: "p", outcome: "allow" },
    { op: "render_state", render_state: "capable", render_reason: "" },
    { op: "observe", id: "o", name: "wire", limit: 1 },
    tool("reply", { text: "Hello", reply_to: 1, buttons: [[{ text: "a", data: "b" }]] }),
    tool("react", { message_id: 1, emoji: "👍" }),
    tool("edit_message", { message_id: 1, text: "Hello" }),
    tool("poll", { question: "Which?", options: ["one", "two"] }),
  ]
  const client = await WireClient.start(world)
  await client.request("attach", { name: "wire" })
  for (const bad of badOnes(good, seeded(1, 300))) {
    client.socket.write(bytesOf(bad))
    if (Buffer.isBuffer(bad) || typeof bad.op !== "string") await client.next("error")
    expect((await client.request("list_topics")).topics, shown(bad)).not.toHaveLength(0)
    expect(
      client.unread.splice(0).filter(({ behavior }) => behavior === "allow"),
      shown(bad),
    ).toEqual([])
  }
})

test("the hello of wire v1", async () => {
  const hello = {
    op: "hello",
    cli: "pen",
    pid: process.pid,
    cwd: world.home,
    capabilities: ["a"],
    protocol_version: 1,
  }
  for (const bad of badOnes([hello], seeded(2, 80))) {
    const client = await WireClient.open(world)
    client.socket.write(bytesOf(bad))
    const answer = await Promise.any([client.next("hello_ack"), client.next("error")])
    if (answer.op === "error") await client.closed
    else expect((await client.request("list_topics")).topics, shown(bad)).not.toHaveLength(0)
    await client.close()
  }
})

test("an adapter's hello", async () => {
  const about = {
    c3: "hello",
    version: 1,
    pid: process.pid,
    parentPid: process.pid,
    cwd: world.home,
    env: { A: "b" },
    args: ["a"],
    reconnect: false,
  }
  const hellos = ["quill", "claude-code", "codex-mcp-client", "opencode"].map((name) => ({
    ...about,
    instance: name,
    client: { name, version: "1" },
  }))
  const isServed = async (hello) => {
    const socket = connect(join(world.c3Home, "run", "c3-mcp.sock"))
    socket.write(Buffer.concat([hello, initialize].map(bytesOf)))
    const answer = await listen(socket).answer(0)
    socket.destroy()
    return answer?.result !== undefined
  }
  for (const bad of badOnes(hellos, seeded(3, 100))) {
    const served = await isServed(bad)
    if (bad.c3 !== "hello") expect(served, shown(bad)).toBe(false)
  }
  expect(await isServed(hellos[0])).toBe(true)
})

test("MCP through the adapter, where every request gets an answer", async () => {
  const adapter = world.start(["adapter"])
  const { child } = adapter
  const { answers, answer } = listen(child.stdout)
  const send = (frame) => child.stdin.write(bytesOf(frame))
  const tool = (name, args) =>
    rpc("own", "tools/call", { name, arguments: args, _meta: { progressToken: 1 } })
  send(initialize)
  send({ jsonrpc: "2.0", method: "notifications/initialized" })
  send({ ...tool("attach", { name: "mcp" }), id: "attach" })
  expect((await answer("attach")).result.content[0].text).toContain("Attached")
  const good = [
    rpc("own", "tools/list", { cursor: "a" }),
    rpc("own", "ping", {}),
    tool("reply", { text: "Hello", reply_to: 1, buttons: [[{ text: "a", data: "b" }]] }),
    tool("fetch_queue", { limit: 1 }),
    tool("react", { message_id: 1, emoji: "👍" }),
    tool("hook", { hook_event_name: "Stop", prompt_id: "a" }),
    { jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: 1 } },
    { jsonrpc: "2.0", id: "1:0", result: {} },
  ]
  const requests = new Map()
  for (const [index, bad] of badOnes(good, seeded(4, 300)).entries()) {
    const id = `bad-${index}`
    if (bad.id === "own" && bad.method !== undefined) requests.set(id, shown(bad))
    send(bad.id === "own" ? Object.assign(bad, { id }) : bad)
    send(rpc(`good-${index}`, "tools/list"))
    expect((await answer(`good-${index}`))?.result?.tools ?? [], shown(bad) + adapter.stderr).not.toEqual([])
  }
  await eventually(
    () =>
      expect(
        [...requests]
          .filter(([id]) => !answers.has(id))
          .map(([, frame]) => frame)
          .slice(0, 8),
      ).toEqual([]) ?? true,
  )
})
