// An imitation of an agent that speaks the Agent Client Protocol. c3 runs it, and it reports each step to the campaign.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { readFileSync, writeFileSync } from "node:fs"
import { connect } from "node:net"
import { createInterface } from "node:readline"
import type { Readable, Writable } from "node:stream"
import type { Entry } from "./Journal.ts"
import { contentOf, hashOf, SECRETS } from "./Samples.ts"

// oxlint-disable-next-line typescript/no-explicit-any
type Json = any

/** One end of a JSON-RPC connection. */
const peer = (input: Readable, output: Writable, serve: (method: string, params: Json) => unknown) => {
  const waiting = new Map<number, (result: Json) => void>()
  const send = (frame: object): void => void output.write(`${JSON.stringify({ jsonrpc: "2.0", ...frame })}\n`)
  createInterface({ input }).on("line", (line) => {
    const { id, method, params, result } = JSON.parse(line)
    if (!method) waiting.get(id)?.(result)
    else if (id !== undefined)
      void Promise.resolve(serve(method, params)).then((it) => send({ id, result: it }))
  })
  const request = (method: string, params: object): Promise<Json> =>
    new Promise((settle) => send({ id: waiting.set(waiting.size + 1, settle).size, method, params }))
  return { request, notify: (method: string, params: object) => send({ method, params }) }
}

/** Stands still until the campaign has had its chance to kill something. */
const witness = async (entry: Entry): Promise<void> => {
  const socket = connect(Number(process.argv[2]), "127.0.0.1").resume()
  socket.write(`${process.pid}\tagent ${entry.kind}\t${JSON.stringify(entry)}\n`)
  await once(socket, "close")
}

let sessionId = `conversation-${process.pid}`
let tools: { command: string; args: Array<string>; env: Array<{ name: string; value: string }> }
let serial = 0
const nextName = (what: string): string => `${what}-${process.pid}-${++serial}x`
const update = (fields: object): void => c3.notify("session/update", { sessionId, update: fields })

/** The secrets are split between chunks, as a model's stream splits them. */
const speak = async (turn: string, ending = ""): Promise<void> => {
  const word = nextName("word")
  for (const text of `${word} with ${Object.values(SECRETS).join(" and ")} ${ending}`.match(/.{1,25}/g) ?? [])
    update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } })
  await witness({ kind: "spoke", turn, word })
}

const useTool = async (turn: string, call: object): Promise<boolean> => {
  const toolCall = { toolCallId: nextName("call"), title: "A tool", ...call }
  const options = ["allow_once", "reject_once"].map((kind) => ({ kind, optionId: kind, name: kind }))
  update({ sessionUpdate: "tool_call", status: "pending", ...toolCall })
  const { outcome } = await c3.request("session/request_permission", { sessionId, toolCall, options })
  if (outcome.outcome === "selected") await witness({ kind: "heard", turn })
  update({ sessionUpdate: "tool_call_update", toolCallId: toolCall.toolCallId, status: "completed" })
  return outcome.optionId === "allow_once"
}

const read = (turn: string): Promise<boolean> =>
  useTool(turn, { kind: "read", locations: [{ path: `${process.cwd()}/README.md` }] })

const sendFile = async (): Promise<void> => {
  const name = `${nextName("report")}.txt`
  writeFileSync(name, contentOf(name))
  const env = { ...process.env, ...Object.fromEntries(tools.env.map((it) => [it.name, it.value])) }
  const adapter = spawn(tools.command, tools.args, { env, stdio: ["pipe", "pipe", "inherit"] })
  const mcp = peer(adapter.stdout, adapter.stdin, () => ({}))
  const clientInfo = { name: "imitation", version: "1.0.0" }
  await mcp.request("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo })
  mcp.notify("notifications/initialized", {})
  const media = [{ kind: "file", path: name }]
  const { isError } = await mcp.request("tools/call", { name: "reply", arguments: { media } })
  if (!isError) await witness({ kind: "file", name, stage: "sent", hash: hashOf(contentOf(name)) })
  adapter.stdin.end()
}

const chat = async (turn: string, prompt: string): Promise<void> => {
  const messages = [...prompt.matchAll(/<c3-message([^>]*)>\n(note-\d+x)/g)]
  for (const [, head = "", note = ""] of messages)
    await witness({ kind: "got", turn, note, repeat: head.includes("possible_repeat") })
  for (const [, path = "", name = ""] of prompt.matchAll(/ path="([^"]*(note-\d+x\.txt))"/g))
    await witness({ kind: "file", name, stage: "arrived", hash: hashOf(readFileSync(path)) })
  await speak(turn)
  await read(turn)
  await speak(turn)
  if (/x card/.test(prompt)) {
    const request = nextName("request")
    const command = `deploy ${request} --token ${SECRETS["a GitHub token"]}`
    if (await useTool(turn, { kind: "execute", rawInput: { command } }))
      await witness({ kind: "ran", request })
  } else await read(turn)
  if (/x file/.test(prompt)) await sendFile()
  await speak(turn, messages.map(([, , note]) => `end of ${note}`).join(" "))
}

const work = async (turn: string, task: number, prompt: string): Promise<void> => {
  await witness({ kind: "began", turn, task, name: /goal-\d+x/.exec(prompt)?.[0] })
  await read(turn)
  // Git ignores the second, so no commit holds it.
  for (const name of [`${nextName("work")}.txt`, `${nextName("work")}.log`]) {
    writeFileSync(name, contentOf(name))
    await witness({ kind: "wrote", task, name, hash: hashOf(contentOf(name)) })
  }
  writeFileSync("README.md", `${Object.values(SECRETS).join("\n")} in ${turn}\n${contentOf(turn)}`)
  const [, awaited] = /Iteration [2-9][^]*this file exists: (\S+)/.exec(prompt) ?? []
  if (awaited) writeFileSync(awaited, "done\n")
  await speak(turn)
}

const c3 = peer(process.stdin, process.stdout, async (method, params) => {
  if (method === "initialize") return { protocolVersion: 1, agentCapabilities: { loadSession: true } }
  if (method !== "session/prompt") {
    tools = params.mcpServers?.[0] ?? tools
    return { sessionId: (sessionId = params.sessionId ?? sessionId) }
  }
  const prompt = params.prompt.map(({ text }: Json) => text).join("\n")
  const [, task] = /c3-task-(\d+)/.exec(process.cwd()) ?? []
  await (task ? work(nextName("turn"), Number(task), prompt) : chat(nextName("turn"), prompt))
  return { stopReason: "end_turn" }
})
process.stdin.on("end", () => process.exit(0))
