import { query as sdkQuery } from "@anthropic-ai/claude-agent-sdk"
import { EventEmitter, once } from "node:events"
import { PassThrough } from "node:stream"
import { expect, test } from "vitest"
import { argumentsOf, variablesOf } from "./Arguments.ts"
import { connect, TooOld } from "./StreamJson.ts"

/** Claude Code's end of the pipes. It grants each request, unless `answer` gives nothing. */
const fakeHost = (answer = () => ({ commands: [{ name: "first" }], mcp_servers_applied: true })) => {
  const host = Object.assign(new EventEmitter(), {
    stdin: new PassThrough(),
    stdout: new PassThrough(),
    kill: () => true,
    killed: false,
    exitCode: null,
    got: [],
    say: (frame) => host.stdout.write(`${JSON.stringify(frame)}\n`),
    until: async (check) => {
      while (!host.got.some(check)) await once(host, "frame")
    },
  })
  host.stdin.setEncoding("utf8").on("data", (text) => {
    for (const { request_id, ...frame } of text.trim().split("\n").map(JSON.parse)) {
      host.got.push(frame)
      const response = frame.request && answer(frame.request)
      if (response)
        host.say({ type: "control_response", response: { subtype: "success", request_id, response } })
      host.emit("frame")
    }
  })
  return host
}

const throughSdk = (host, options) => {
  const prompt = new PassThrough({ objectMode: true })
  const started = {}
  const query = sdkQuery({
    prompt,
    options: {
      env: {},
      ...options,
      settingsDelivery: "argv",
      pathToClaudeCodeExecutable: "/nowhere/claude",
      spawnClaudeCodeProcess: (how) => (Object.assign(started, how), host),
    },
  })
  query.send = (message) => prompt.write(message)
  query.getUsage = () =>
    query.usage_EXPERIMENTAL_MAY_CHANGE_DO_NOT_RELY_ON_THIS_API_YET({ skipBehaviors: true })
  query.messages = query
  return { query, started }
}

const direct = (host, options) => ({
  query: connect(host.stdin, host.stdout, options),
  started: { args: argumentsOf(options), env: variablesOf(options) },
})

/** By these the SDK names itself, and learns when it may close the input. */
const SDK_ONLY = /^CLAUDE_(AGENT_SDK_VERSION|CODE_ENTRYPOINT|CODE_SDK_READS_SESSION_STATE)$/

const hook = async (input) => ({ systemMessage: input.note })
const EVERYTHING = {
  permissionMode: "default",
  env: { OWN: "1" },
  includePartialMessages: true,
  enableFileCheckpointing: true,
  systemPrompt: { type: "preset", preset: "claude_code", snapshot: false, append: "Be brief." },
  toolConfig: { askUserQuestion: { previewFormat: "markdown" } },
  settings: { permissions: { deny: ["Read(//a b)"] } },
  disallowedTools: ["EnterWorktree", "WebFetch"],
  effort: "low",
  model: "opus",
  maxBudgetUsd: 1.5,
  resume: "earlier",
  forkSession: true,
  mcpServers: { c3: { command: "node", args: [], env: { C3_SESSION: "secret" }, alwaysLoad: true } },
  hooks: { PreToolUse: [{ hooks: [hook] }], Stop: [{ hooks: [hook] }] },
  canUseTool: async () => ({ behavior: "allow" }),
}

test.each([
  ["everything", EVERYTHING],
  ["no tools", { tools: [], strictMcpConfig: true, resume: "earlier", forkSession: false }],
  ["no prompt", { settingSources: ["user"], settings: { disableAllHooks: true }, persistSession: false }],
])("a session with %s starts as it does through the Agent SDK", async (_name, options) => {
  const start = async (open) => {
    const host = fakeHost()
    const { query, started } = open(host, options)
    await query.initializationResult()
    query.close()
    const flags = started.args
      .join("\0")
      .replace(/\0(?!--)/g, "=")
      .split("\0")
    return {
      flags: flags.filter((flag) => flag !== "--print").sort(),
      variables: Object.fromEntries(Object.entries(started.env).filter(([name]) => !SDK_ONLY.test(name))),
      frames: host.got,
    }
  }
  const own = await start(direct)
  expect(own).toEqual(await start(throughSdk))
  expect(own.flags.join()).not.toContain("secret")
})

test("requests, answers and messages pass as they do through the Agent SDK", async () => {
  const converse = async (open) => {
    const host = fakeHost()
    const seen = []
    const canUseTool = async (tool, input, { signal, ...details }) => {
      const { toolUseID, agentID, suggestions, decisionReason, decisionReasonType, matchedAskRule } = details
      seen.push([
        tool,
        input,
        toolUseID,
        agentID,
        suggestions,
        decisionReason,
        decisionReasonType,
        matchedAskRule?.source,
      ])
      if (tool === "Broken") throw new Error("It broke.")
      if (tool !== "Slow") return { behavior: "allow", updatedInput: input }
      host.say({ type: "control_cancel_request", request_id: "r2" })
      if (!signal.aborted) await once(signal, "abort")
      return { behavior: "deny", message: "Withdrawn." }
    }
    const { query } = open(host, { ...EVERYTHING, canUseTool })
    const messages = query.messages[Symbol.asyncIterator]()
    seen.push(await query.supportedCommands(), await query.getSettings(), await query.listPermissionRules())
    seen.push(await query.getUsage(), await query.getContextUsage({ detail: "summary" }))
    await query.interrupt()
    await query.stopTask("task")
    await query.setModel()
    await query.setModel("sonnet")
    await query.setPermissionMode("plan")
    await query.applyFlagSettings({ effortLevel: "high" })
    query.send({ type: "user", parent_tool_use_id: null, message: { role: "user", content: "Hello" } })
    await host.until(({ type }) => type === "user")

    const call = { subtype: "can_use_tool", input: { command: "ls" }, tool_use_id: "call" }
    const requests = [
      {
        ...call,
        tool_name: "Bash",
        agent_id: "helper",
        permission_suggestions: [{ type: "addRules" }],
        decision_reason: "A rule asks.",
        decision_reason_type: "rule",
        matched_ask_rule: { source: "userSettings", tool_name: "Bash", rule_content: "ls" },
      },
      { ...call, tool_name: "Broken" },
      { ...call, tool_name: "Slow" },
      { subtype: "hook_callback", callback_id: "hook_1", input: { note: "Stopping" } },
      { subtype: "elicitation", mcp_server_name: "other", message: "Your name?" },
      { subtype: "invented_later" },
    ]
    for (const [index, request] of requests.entries()) {
      host.say({ type: "control_request", request_id: `r${index}`, request })
      await host.until(({ response }) => response?.request_id === `r${index}`)
    }
    delete host.got.at(-1).response.error_code

    host.say({ type: "keep_alive" })
    host.stdout.write("A wrapper's own line\n\n")
    host.say({ type: "system", subtype: "commands_changed", commands: [{ name: "second" }] })
    seen.push((await messages.next()).value, await query.supportedCommands())
    query.close()
    return { seen, frames: host.got }
  }
  expect(await converse(direct)).toEqual(await converse(throughSdk))
})

test("a message arrives whole however it is cut, and the end of the output fails what is unanswered", async () => {
  const host = fakeHost(({ subtype }) => subtype === "initialize" && {})
  const { query } = direct(host, {})
  await query.initializationResult()
  const unanswered = query.getSettings().catch(({ message }) => message)
  const message = { type: "assistant", text: "é\u2028🙂" }
  for (const byte of Buffer.from(`${JSON.stringify(message)}\nnull\n`)) host.stdout.write(Buffer.of(byte))
  host.stdin.on("end", () => host.emit("ended"))
  const ended = once(host, "ended")
  host.stdout.end()
  expect(await query.messages.toArray()).toEqual([message])
  expect(await unanswered).toBe("Claude Code has ended.")
  await expect(query.interrupt()).rejects.toThrow("has ended")
  await ended
})

test("a Claude Code that ignores the servers in the opening request gets no prompt", async () => {
  const host = fakeHost(() => ({}))
  const { query } = direct(host, EVERYTHING)
  await expect(query.initializationResult()).rejects.toThrow(TooOld)
  query.send({ type: "user" })
  expect(await query.messages.toArray()).toEqual([])
  expect(host.got).toHaveLength(1)
})
