// A coding agent that speaks just enough ACP. Each turn adds a line to turns.txt in its folder.
const { appendFileSync } = require("node:fs")
const { createInterface } = require("node:readline")

const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`)

const METHODS = {
  initialize: () => ({ protocolVersion: 1, agentCapabilities: { loadSession: true } }),
  "session/new": () => ({ sessionId: "only" }),
  "session/prompt": ({ sessionId, prompt }) => {
    appendFileSync("turns.txt", `${JSON.stringify({ args: process.argv.slice(2), prompt })}\n`)
    const update = { sessionUpdate: "agent_message_chunk", content: { type: "text", text: "I did a turn." } }
    send({ method: "session/update", params: { sessionId, update } })
    return { stopReason: "end_turn" }
  },
}

createInterface(process.stdin).on("line", (line) => {
  const { id, method, params } = JSON.parse(line)
  if (id !== undefined) send({ id, result: METHODS[method]?.(params) ?? {} })
})
