import { encodeFrame, MAX_FRAME } from "@c3/hosts/grok/attached/Leader"
import { LAUNCHER, Sandbox } from "@c3/testkit/Sandbox"
import { eventually } from "@c3/testkit/Waiting"
import { World } from "@c3/testkit/World"
import { once } from "node:events"
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { createServer, type Socket } from "node:net"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"

test("the installer changes only what is c3's, and leaves the person's choices", async () => {
  const sandbox = new Sandbox()
  onTestFinished(() => sandbox.close())
  const file = join(sandbox.folder("elsewhere"), "config.toml")
  const read = () => readFileSync(file, "utf8")
  const c3 = (...args) => sandbox.run([...args, "grok"], { env: { GROK_HOME: sandbox.folder("elsewhere") } })

  const plain = '# Mine\n[cli]\nauto_update = false # really\n\n[permission]\nallow = ["Bash(git *)"]\n'
  writeFileSync(file, plain)
  expect((await c3("install", "--dry-run")).stdout).toContain("Would turn leader mode on")
  expect(read()).toBe(plain)
  await c3("install")
  expect(read()).toContain("use_leader = true")
  expect(read()).toContain('["Bash(git *)", "MCPTool(c3__*)"]')
  expect(read()).toContain(`"C3_RUN_DIR=${sandbox.c3Home}/run", "${process.execPath}", "${LAUNCHER}"`)
  expect((await c3("install")).stdout).toContain("already installed")
  await c3("uninstall")
  expect(read()).toBe(plain)

  for (const choice of [false, true]) {
    const chosen = `[cli]\nuse_leader = ${choice}\n[permission]\nallow = ["MCPTool(c3__*)"]\n`
    writeFileSync(file, chosen)
    expect((await c3("install")).stdout.includes("You have leader mode off")).toBe(!choice)
    expect(read()).toContain(chosen)
    await c3("uninstall")
    expect(read()).toBe(chosen)
  }

  for (const [text, cause] of [
    ["[cli\n", "not valid TOML at line 1"],
    ['[mcp_servers.c3]\ncommand = "c3-grok-adapter"\n', "already has another"],
  ]) {
    writeFileSync(file, text)
    expect(await c3("install")).toMatchObject({ code: 1, stderr: expect.stringContaining(cause) })
    expect(read()).toBe(text)
  }

  rmSync(file)
  await c3("install")
  await c3("uninstall")
  expect(existsSync(file)).toBe(false)
})

/** This process plays the leader, which starts the adapter, and a sleeping one plays the terminal. */
const fakeLeader = async (world: World) => {
  const home = world.folder("home/.grok")
  const sessionId = "conversation"
  const { pid } = world.spawn("sleep", ["600"]).child
  writeFileSync(join(home, "leader.lock"), String(process.pid))
  writeFileSync(
    join(home, "active_sessions.json"),
    JSON.stringify([{ session_id: sessionId, pid, opened_at: "" }]),
  )
  const leader = {
    version: 1,
    socket: undefined as unknown as Socket,
    replies: [] as Array<object>,
    send: (message) => leader.socket.write(encodeFrame({ type: "acp", payload: JSON.stringify(message) })),
    adapter: (...args) =>
      world.host({
        name: "grok-shell-c3",
        command: [process.execPath, LAUNCHER, "adapter", ...args],
        env: { GROK_SESSION_ID: sessionId },
      }),
  }
  const take = ({ type, payload }) => {
    if (type === "register")
      return leader.socket.write(
        encodeFrame({ type: "registered", ready: true, leader_protocol_version: leader.version }),
      )
    const { id, method, ...rest } = JSON.parse(payload)
    const sessions = [{ sessionId, resident: true }]
    if (method === undefined) return leader.replies.push({ id, ...rest })
    return id !== undefined && leader.send({ id, result: { result: { sessions } } })
  }
  const server = createServer((socket) => {
    leader.socket = socket
    let bytes = Buffer.alloc(0)
    socket.on("error", () => {})
    socket.on("data", (chunk) => {
      for (
        bytes = Buffer.concat([bytes, chunk]);
        bytes.length >= 4 && bytes.length >= 4 + bytes.readUInt32BE();
      ) {
        const end = 4 + bytes.readUInt32BE()
        take(JSON.parse(bytes.subarray(4, end).toString()))
        bytes = bytes.subarray(end)
      }
    })
  })
  world.onClose(() => server.close())
  await once(server.listen(join(home, "leader.sock")), "listening")
  return { leader, sessionId }
}

test("what the leader sends that c3 does not know is ignored, and answers nothing", async () => {
  const world = await World.start({
    configure: ({ channels }) => Object.assign(channels.telegram, { rate_limits: false }),
  })
  onTestFinished(() => world.close())
  const topic = world.topic()
  const { leader, sessionId } = await fakeLeader(world)
  const delivery = (pattern) =>
    eventually(
      async () =>
        pattern.test((await world.json<Array<{ delivery: string }>>("sessions"))[0]?.delivery ?? ""),
      { what: String(pattern) },
    )
  const host = await leader.adapter("--host", "grok")
  const update = (update) => leader.send({ method: "session/update", params: { sessionId, update } })
  const callTool = (name, args = {}) => {
    update({ sessionUpdate: "tool_call", toolCallId: name, rawInput: { tool_name: `c3__${name}` } })
    return host.text(name, args)
  }
  await delivery(/^live/)
  await callTool("attach", { name: "orchard" })
  topic.say("fetched, to make this a chat turn")
  await topic.waitFor("Held")
  await callTool("fetch_queue")
  await callTool("topics")

  const option = (optionId, kind) => ({ optionId, kind, name: optionId })
  const [everything, once, never] = [
    option("enable-always-approve", "allow_once"),
    option("allow-once", "allow_once"),
    option("reject-once", "reject_once"),
  ]
  const asks = (id, options, session = sessionId) => ({
    id,
    method: "session/request_permission",
    params: {
      sessionId: session,
      toolCall: { toolCallId: `call-${id}`, rawInput: { command: `job ${id}` } },
      options,
    },
  })
  leader.socket.write(Buffer.from("\0\0\0\0\0\0\0\x03{{{"))
  for (const frame of [{ type: "novel" }, { type: "acp", payload: 7 }, { type: "acp", payload: "[" }, []])
    leader.socket.write(encodeFrame(frame))
  for (const message of [
    null,
    { id: 999, result: {} },
    { method: "session/update" },
    { method: "session/update", params: { sessionId, update: { sessionUpdate: "novel" } } },
    { id: 1, method: "_x.ai/novel", params: { sessionId } },
    { id: 2, method: "constructor", params: { sessionId } },
    { id: 3, method: "session/request_permission", params: null },
    asks(4, [once, never], "another conversation"),
    asks(5, [everything, never]),
  ])
    leader.send(message)
  for (const byte of encodeFrame({
    type: "acp",
    payload: JSON.stringify(asks(6, [everything, once, never])),
  }))
    leader.socket.write(Buffer.of(byte))
  await topic.waitFor("waiting at the desk: a permission")
  const card = await topic.waitForButton("Allow")
  expect(card.text).toContain("job 6")
  expect(leader.replies).toEqual([])

  // The desk denies it just before the tap's answer arrives.
  topic.tap("Allow")
  await eventually(() => leader.replies.length)
  expect(leader.replies).toEqual([
    { jsonrpc: "2.0", id: 6, result: { outcome: { outcome: "selected", optionId: "allow-once" } } },
  ])
  update({
    sessionUpdate: "tool_call_update",
    toolCallId: "call-6",
    status: "failed",
    content: ["User rejected"],
  })
  await topic.until(() => /Denied at the desk.*too late/.test(card.text))

  const huge = Buffer.alloc(4)
  huge.writeUInt32BE(MAX_FRAME + 1)
  leader.version = 2
  leader.socket.write(huge)
  await delivery(/another protocol version/)
  leader.version = 1
  await delivery(/^live/)
  expect(world.log).not.toMatch(/crashed|not handled/)
})
