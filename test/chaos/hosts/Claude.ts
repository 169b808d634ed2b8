import { appendFileSync, mkdirSync, renameSync, writeFileSync } from "node:fs"
import { createServer } from "node:net"
import { homedir, tmpdir } from "node:os"
import { join } from "node:path"
import { createInterface } from "node:readline"
import { Adapter, AdapterDied, notesIn, wake } from "./Adapter.ts"
import { nextName, orders, takeIn, witness } from "./Witness.ts"

/** As much of Claude Code as its driver meets without the mod: the inbox socket, hooks, status and transcript. */
export const runClaudeHost = (): Promise<never> => {
  const [sessions, project] = [
    join(homedir(), ".claude", "sessions"),
    join(homedir(), ".claude", "projects", "p"),
  ]
  for (const folder of [sessions, project]) mkdirSync(folder, { recursive: true })
  const statusFile = join(sessions, `${process.pid}.json`)
  const transcript = join(project, `${orders.session}.jsonl`)
  const inbox = join(tmpdir(), `${orders.session}.sock`)
  const queue: Array<string> = []
  let turns = 0

  const setStatus = (status: "idle" | "busy" | "waiting"): void => {
    const fields = { sessionId: orders.session, status, statusUpdatedAt: Date.now() }
    writeFileSync(`${statusFile}.new`, JSON.stringify(fields))
    renameSync(`${statusFile}.new`, statusFile)
  }
  const record = (row: object): void =>
    appendFileSync(transcript, `${JSON.stringify({ ...row, timestamp: new Date().toISOString() })}\n`)

  const runTurn = async (adapter: Adapter, prompt: string): Promise<void> => {
    const promptId = `${orders.session}-turn-${++turns}`
    const common = {
      session_id: orders.session,
      transcript_path: transcript,
      prompt_id: promptId,
      permission_mode: "default",
    }
    const hook = async (hook_event_name: string, fields: object): Promise<string> =>
      (await adapter.call("hook", { hook_event_name, ...common, ...fields })).text

    setStatus("busy")
    await hook("UserPromptSubmit", { prompt })
    const notes = notesIn(prompt)
    takeIn(notes)
    record({ type: "user", promptId, message: { content: prompt } })
    const isTyped = prompt.startsWith("desk-")
    if (isTyped) witness({ kind: "typed" })
    if (notes.some(({ card }) => card)) {
      const request = nextName("request")
      witness({ kind: "asking", request })
      const input = { command: `touch ${request}` }
      const use = { type: "tool_use", id: request, name: "Bash", input }
      record({ type: "assistant", message: { id: request, stop_reason: "tool_use", content: [use] } })
      setStatus("waiting")
      const tool_input = JSON.stringify(input)
      const output = await hook("PermissionRequest", { tool_name: "Bash", tool_input })
      const behavior: string | undefined = JSON.parse(output || "{}").hookSpecificOutput?.decision.behavior
      witness({
        kind: "verdict",
        request,
        choice: !behavior ? "desk" : behavior === "allow" ? "Allow" : "Deny",
      })
      setStatus("busy")
      if (behavior === "allow") witness({ kind: "ran", request })
      record({
        type: "user",
        promptId,
        message: { content: [{ type: "tool_result", tool_use_id: request }] },
      })
    }
    const answer = nextName(isTyped ? "desk" : "answer")
    if (!isTyped) witness({ kind: "answering", answer, ends: notes.map(({ note }) => note) })
    const content = [{ type: "text", text: answer }]
    record({ type: "assistant", message: { id: answer, stop_reason: "end_turn", content } })
    await hook("Stop", { last_assistant_message: answer })
  }

  // The campaign types at the desk with this signal.
  process.on("SIGHUP", () => (queue.push(nextName("desk")), wake()))
  setStatus("idle")
  createServer((socket) =>
    createInterface({ input: socket })
      .on("error", () => {})
      .on("line", (line) => {
        const { content } = JSON.parse(line).message
        witness({ kind: "offered" })
        record({ type: "queue-operation", operation: "enqueue", content })
        queue.push(content)
        wake()
      }),
  ).listen(inbox)

  const env = { C3_CLAUDE_PLUGIN: "1", CLAUDE_CODE_ENTRYPOINT: "cli", CLAUDE_CODE_MESSAGING_SOCKET: inbox }
  return Adapter.keepRunning("claude-code", env, async (adapter) => {
    while (!adapter.dead) {
      const prompt = queue.shift()
      await (prompt ? runTurn(adapter, prompt).finally(() => setStatus("idle")) : adapter.rest(60_000))
    }
    throw new AdapterDied()
  })
}
