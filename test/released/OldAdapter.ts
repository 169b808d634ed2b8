// An adapter that keeps running through an upgrade, so it comes back to the new broker as the same session.
import { eventually } from "@c3/testkit/Waiting"
import { connect } from "node:net"
import { join } from "node:path"
import { createInterface } from "node:readline"

/** The call that is open when the snapshot is saved. An adapter repeats it, under the same id, when it reconnects. */
export const OPEN_QUESTION = ["question", "ask", { question: "Which ladder?", options: ["Tall", "Short"] }]

export const connectOldAdapter = async (world, reconnect) => {
  const socket = connect(join(world.c3Home, "run/c3-mcp.sock")).on("error", () => {})
  world.onClose(() => socket.destroy())
  const results = new Map()
  const send = (frame) => socket.write(`${JSON.stringify({ jsonrpc: "2.0", ...frame })}\n`)
  createInterface(socket)
    .on("error", () => {})
    .on("line", (line) => {
      const frame = JSON.parse(line)
      if (frame.method === "ping") send({ id: frame.id, result: {} })
      else if (!frame.method) results.set(frame.id, frame.result ?? frame.error)
    })
  const request = (id, method, params) => {
    send({ id, method, params })
    return () => eventually(() => results.get(id), { what: `the answer to ${id}` })
  }
  const client = { name: "test-host", version: "1.0.0" }
  const [pid, cwd] = [process.pid, world.folder("project")]
  const hello = {
    c3: "hello",
    version: 1,
    instance: "old",
    pid,
    parentPid: pid,
    cwd,
    env: {},
    args: [],
    client,
    reconnect,
  }
  socket.write(`${JSON.stringify(hello)}\n`)
  await request("start", "initialize", {
    protocolVersion: "2025-06-18",
    capabilities: {},
    clientInfo: client,
  })()
  send({ method: "notifications/initialized" })

  /** Sends the call, and gives a function that waits for its text. */
  const begin = (id, name, input = {}) => {
    const result = request(id, "tools/call", { name, arguments: input })
    return async () => (await result()).content[0].text
  }
  return { begin, call: (name, input) => begin(crypto.randomUUID(), name, input)() }
}
