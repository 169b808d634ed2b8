// c3's mod. It does what hooks cannot: it types for the person in chat, stops a turn and runs a command.
// The broker's end is Mods.ts and Denials.ts in packages/hosts/src/claude. A handler waits for the broker only
// after an auto-mode denial.
import installed from "./installed.js"

const REQUEST_MS = 5 * 60_000
const QUICK_MS = 300
const OFFER_MS = 2000
const CARD_MS = 320_000
const PROGRESS_MS = 500
const FIRST_PAUSE_MS = 100
const LONGEST_PAUSE_MS = 2000

/** Jobs whose end the broker has not heard of yet. */
const working = new Set()
/** The tools that have asked for permission in this turn. */
const asked = new Set()
/** The grants that the broker may still hold. It alone decides whether one lets a call through. */
const grants = new Set()
let pid
let mode
let turnId
let streamed
let lastPassage

async function call($, name, body, timeoutMs = REQUEST_MS) {
  const { status, text } = await $.http.fetch(`http://c3/${name}`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ pid, ...body }),
    socketPath: installed.socket,
    timeoutMs,
  })
  if (status !== 200) throw new Error(text)
  return JSON.parse(text)
}

/** The broker may be down or restarting at any moment. */
async function keepCalling($, name, makeBody) {
  for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
    try {
      return await call($, name, makeBody())
    } catch {
      await $.clock.sleep(pause)
    }
  }
}

async function endTask($, id) {
  const { deny, isError, text } = await $.tool.call({ tool: "TaskStop", task_id: id })
  return deny ?? (isError ? text : undefined)
}

/** Gives the reason if the job was not done. */
async function perform($, { action, text }) {
  if (action === "submit") return (await $.prompt.submit({ text, asUser: true, wait: false })).drop
  if (action === "compact") return (await $.command.run({ command: "compact" })).text?.match(/^Error.*/s)?.[0]
  if (action === "end-task") return endTask($, text)
  if (action === "new") await $.command.run({ command: "clear" })
  else if (action !== "interrupt") return "This c3 plugin is out of date. Run `c3 install claude`."
  else if (turnId === undefined) return "Claude Code is not in a turn."
  else await $.turn.abort({ turnId })
  return undefined
}

async function work($, job) {
  const { id, action } = job
  working.add(id)
  const failure = await perform($, job).catch((error) => `Claude Code refused: ${error.message}`)
  await keepCalling($, "claude-mod-notify", () => ({ notice: { kind: "done", id, action, failure } }))
  working.delete(id)
}

async function readMode($) {
  return (await $.state.get({ plugin: "engine", key: "mode" })).value
}

async function serve($) {
  pid = Number((await $.process.hookEnv()).CLAUDE_PID)
  mode = await readMode($).catch(ignore)
  for (;;) {
    const { job, key } = await keepCalling($, "claude-mod-poll", () => ({ working: [...working], mode }))
    // Another user could have made the socket, where it lies under /tmp.
    if (key !== installed.key) return
    if (job) work($, job).catch(ignore)
  }
}

/** Calls on `$` reject once the mod is unloaded. */
function ignore() {}

/** Collects text and sends it a little later, so that a line costs no request. Only the latest passage is shown. */
function showText($, delta, fresh) {
  if (pid === undefined || turnId === undefined) return
  if (!streamed) sendText($, turnId).catch(ignore)
  streamed = streamed && !fresh ? { ...streamed, delta: streamed.delta + delta } : { delta, fresh }
}

async function sendText($, turn) {
  await $.clock.sleep(PROGRESS_MS)
  // Once its turn is over, what has been collected belongs to the next one.
  if (turn !== turnId) return
  const event = { _tag: "TextStreamed", ...streamed }
  streamed = undefined
  await call($, "claude-mod-notify", { notice: { kind: "progress", event } })
}

async function callTrusted($, name, body, timeoutMs) {
  const answer = await call($, name, body, timeoutMs)
  if (answer.key !== installed.key) throw new Error("The socket is not c3's.")
  return answer
}

/** Whether an operator has allowed one retry of this denied call. */
async function offerDenial($, event) {
  const { session_id: conversation, agent_id: agent, cwd, tool_name: tool, tool_input: input } = event
  const denial = {
    call: { conversation, agent, cwd, tool, input },
    callId: event.tool_use_id,
    reason: event.reason,
    agentType: event.agent_type,
  }
  // Two requests, so that a hung broker holds up no denial that has no card.
  const { grant } = await callTrusted($, "claude-mod-denied", denial, OFFER_MS)
  if (!grant || !(await callTrusted($, "claude-mod-await-grant", { grant }, CARD_MS)).armed) return false
  grants.add(grant)
  return true
}

/** Whether a grant lets this call through. Any identical call spends it, whatever the classifier said. */
async function useGrant($, event, verdict) {
  const held = [...grants]
  const [conversation, cwd] = await Promise.all([$.session.id(), $.session.cwd()])
  const retry = {
    call: { conversation, agent: event.agentId, cwd, tool: event.tool, input: event.input },
    callId: event.tool_use_id,
    reason: verdict.decision === "deny" ? (verdict.reason ?? "") : undefined,
    grants: held,
  }
  const { allow, armed } = await callTrusted($, "claude-mod-use-grant", retry, QUICK_MS)
  for (const grant of held) if (!armed.includes(grant)) grants.delete(grant)
  return allow
}

async function runTool($, name) {
  const { content } = await $.mcp.call("plugin:c3:c3", name)
  return { text: content.map((block) => block.text).join("\n") }
}

async function runCli($, name) {
  const { stdout, stderr } = await $.process.run([...installed.cli, name], { env: installed.env })
  return { text: `${stdout}${stderr}`.trim() }
}

export function register(on) {
  on("session.start", ($, event, next) => {
    if (event.isInteractive && installed.socket) serve($).catch(ignore)
    return next(event)
  })

  on("turn.start", ($, event, next) => {
    if (event.agentId === undefined) [turnId, streamed] = [event.turnId, undefined]
    return next(event)
  })

  on("turn.complete", ($, event, next) => {
    if (event.turnId === turnId) {
      turnId = undefined
      asked.clear()
    }
    return next(event)
  })

  on("classic.PermissionRequest", ($, event, next) => {
    if (pid !== undefined && !event.agent_id) asked.add(event.tool_name)
    return next(event)
  })

  // No hook says that a prompt was allowed at the desk until its tool has finished.
  on("tool.run", ($, event, next) => {
    if (asked.has(event.tool) && event.agentId === undefined) {
      const notice = { kind: "running", tool: event.tool, input: event }
      call($, "claude-mod-notify", { notice }).catch(ignore)
    }
    return next(event)
  })

  on("state.set", { plugin: "engine", key: "mode" }, ($, event, next) => {
    mode = event.value
    if (pid !== undefined) call($, "claude-mod-notify", { notice: { kind: "mode", mode } }).catch(ignore)
    return next(event)
  })

  on("classic.PermissionDenied", async ($, event, next) => {
    const result = await next(event)
    return pid !== undefined && (await offerDenial($, event).catch(ignore))
      ? { ...result, retry: true }
      : result
  })

  // This comes after every rule and hook, so a grant overrules the classifier alone, on the input that will run.
  on("tool.judge", async ($, event, next) => {
    const verdict = await next(event)
    if (grants.size === 0 || verdict.plugin !== undefined) return verdict
    return (await useGrant($, event, verdict).catch(ignore)) ? { decision: "allow" } : verdict
  })

  on("classic.MessageDisplay", ($, event, next) => {
    if (!event.agent_id) {
      showText($, event.delta, event.message_id !== lastPassage)
      lastPassage = event.message_id
    }
    return next(event)
  })

  // These need no model. Without the mod, or if it fails, the prompt files in commands/ do the same.
  on("command.run", { command: /^c3:(detach|topics)$/ }, ($, event, next) =>
    runTool($, event.command.slice(3)).catch(() => next(event)),
  )
  on("command.run", { command: /^c3:(status|sessions|ping|reload-config)$/ }, ($, event, next) =>
    runCli($, event.command.slice(3)).catch(() => next(event)),
  )
}
