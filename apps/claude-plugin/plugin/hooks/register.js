// c3's mod. It does what hooks cannot: it types for the person in chat, stops a turn, runs a command and changes the
// mode or model. The broker's end is in packages/hosts/src/claude/attached, from Mods.ts on.
// An older Claude Code loads no mod that names an event it lacks, so use only those that came with mods themselves.
// It also refuses one that passes `$` to an imported function, so all use of `$` stays in this file.
import { denialOf, retryOf } from "./denials.js"
import installed from "./installed.js"
import { askFor, checked, modeChanged, modes, takeCarrier, withChange } from "./modes.js"

const REQUEST_MS = 5 * 60_000
const QUICK_MS = 300
const OFFER_MS = 2000
const CARD_MS = 320_000
const EDIT_MS = 5000
const PROGRESS_MS = 500
const SWITCH_MS = 1000
const TYPING_MS = 5000
const FIRST_PAUSE_MS = 100
const LONGEST_PAUSE_MS = 2000

/** Jobs whose end the broker has not heard of yet. */
const working = new Set()
/** The tools that have asked for permission in this turn. */
const asked = new Set()
/** The grants that the broker may still hold. It alone decides whether one lets a call through. */
const grants = new Set()
/** Tells the broker that this mod takes the jobs of Steering.ts, and when it has been loaded afresh. */
const instance = `${Date.now()}-${Math.random()}`
let pid
let attached = false
let typedAt = 0
let changingModel = false
/** The effort that chat has set, and the variable's value before that. */
let effort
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

/** Tries once, and never rejects. */
async function notify($, notice, timeoutMs) {
  if (pid !== undefined) await call($, "claude-mod-notify", { notice }, timeoutMs).catch(ignore)
}

async function callTool($, input) {
  const { deny, isError, text } = await $.tool.call(input)
  return { failure: deny ?? (isError ? text : undefined) }
}

async function readMode($) {
  return (await $.state.get({ plugin: "engine", key: "mode" })).value
}

async function readFacts($) {
  const [model, usage] = await Promise.all([$.session.model(), $.session.usage()])
  return { model, contextPercent: usage.context.percent, limits: usage.rateLimits }
}

async function sendFacts($) {
  if (pid !== undefined) await notify($, { kind: "facts", facts: await readFacts($) })
}

/** The host takes auto mode from a hook even where its settings forbid it. */
async function allowsAuto($) {
  const [settings, rows] = await Promise.all([$.settings.read(), $.config.list()])
  const isOffered = rows.find(({ key }) => key === "permissionMode")?.options?.includes("auto")
  return isOffered && ![settings.disableAutoMode, settings.permissions?.disableAutoMode].includes("disable")
}

async function setMode($, mode) {
  if (mode === "auto" && !(await allowsAuto($)))
    return { failure: "Auto mode is turned off in this Claude Code, so the mode stays as it is." }
  const before = await readMode($)
  const tool = mode === "plan" ? "EnterPlanMode" : "ExitPlanMode"
  Object.assign(modes, { wanted: mode === "plan" ? undefined : mode, switching: true })
  try {
    const { failure } = (before === "plan") === (mode === "plan") ? {} : await callTool($, { tool })
    modes.current = await readMode($)
    return { failure, value: modes.current }
  } finally {
    modes.switching = false
    if (modes.current === mode || modes.current === "plan") modes.wanted = undefined
  }
}

/** Whether a call asks only so that it can carry a change of mode. Another plugin may want it to ask as well. */
async function onlyCarries($, tool, input) {
  return takeCarrier(tool, input) && (await $.tool.check({ tool, input }).catch(ignore))?.decision === "allow"
}

/** The host ignores a mode that it does not allow, and says nothing. */
async function confirmMode($, mode) {
  const { changes } = modes
  await $.clock.sleep(SWITCH_MS)
  if (modes.changes === changes) await notify($, { kind: "mode-refused", mode })
}

/** Unlike /model, this does not wait for the end of a turn. */
async function setModel($, value) {
  changingModel = true
  try {
    return { failure: (await $.config.set({ key: "model", value })).deny }
  } finally {
    changingModel = false
  }
}

/** Unlike /effort, the variable holds at once, and for this session only. */
async function setEffort($, level) {
  const before = effort ? effort.before : await $.env.get("CLAUDE_CODE_EFFORT_LEVEL")
  const { deny } = await $.env.set("CLAUDE_CODE_EFFORT_LEVEL", level ?? before)
  if (!deny) effort = level === undefined ? undefined : { before }
  return { failure: deny }
}

async function showTopic($, topic, notice) {
  $.ui.status(topic && `attached to ${topic}`)
  if (notice) $.ui.log(notice)
  // Newer models get the todo tools only with this.
  if (topic && (await $.env.get("CLAUDE_CODE_ENABLE_TODO_TOOLS")) === undefined)
    await $.env.set("CLAUDE_CODE_ENABLE_TODO_TOOLS", "1")
  return {}
}

/** Why a call asks, and the person's ask rules. */
async function explain($, tool, input) {
  const { value } = await $.state.get({ plugin: "engine", key: "rules" })
  const askRules = value?.rules.filter(({ behavior }) => behavior === "ask").map(({ rule }) => rule)
  return { value: { ...askFor(tool, input)?.verdict, askRules } }
}

/** Gives the `failure` if the job was not done, and any `value` that it asks for. */
async function perform($, { action, text, args }) {
  switch (action) {
    case "submit":
      return { failure: (await $.prompt.submit({ text, asUser: true, wait: false })).drop }
    case "compact":
      return { failure: (await $.command.run({ command: "compact" })).text?.match(/^Error.*/s)?.[0] }
    case "new":
      return $.command.run({ command: "clear" }).then(() => ({}))
    case "interrupt":
      if (turnId === undefined) return { failure: "Claude Code is not in a turn." }
      return $.turn.abort({ turnId }).then(() => ({}))
    case "end-task":
      return callTool($, { tool: "TaskStop", task_id: text })
    case "command":
      return { value: (await $.command.run({ command: text, args })).text }
    case "commands":
      return { value: (await $.command.list()).map(({ name, source }) => ({ name, source })) }
    case "facts":
      return { value: await readFacts($) }
    case "models":
      return { value: (await $.config.list()).find(({ key }) => key === "model")?.options }
    case "model":
      return setModel($, text)
    case "effort":
      return setEffort($, text)
    case "mode":
      return setMode($, text)
    case "explain":
      return explain($, text, JSON.parse(args))
    case "show":
      return showTopic($, text, args)
    case "ask":
      return { value: await $.ui.ask(text, { options: ["Yes", "No"], header: "c3" }) }
    default:
      return { failure: "The c3 plugin in this terminal is out of date. At the desk, run: c3 install claude" }
  }
}

async function work($, job) {
  const { id, action } = job
  working.add(id)
  const result = await perform($, job).catch((error) => ({
    failure: `Claude Code refused: ${error.message}`,
  }))
  await keepCalling($, "claude-mod-notify", () => ({ notice: { kind: "done", id, action, ...result } }))
  working.delete(id)
}

async function serve($) {
  pid = Number((await $.process.hookEnv()).CLAUDE_PID)
  modes.current = await readMode($).catch(ignore)
  for (;;) {
    const state = () => ({ working: [...working], mode: modes.current, instance })
    const answer = await keepCalling($, "claude-mod-poll", state)
    // Another user could have made the socket, where it lies under /tmp.
    if (answer.key !== installed.key) return
    attached = answer.attached === true
    if (answer.job) work($, answer.job).catch(ignore)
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
  await notify($, { kind: "progress", event })
}

async function callTrusted($, name, body, timeoutMs) {
  const answer = await call($, name, body, timeoutMs)
  if (answer.key !== installed.key) throw new Error("The socket is not c3's.")
  return answer
}

/** Whether an operator has allowed one retry of this denied call. */
async function offerDenial($, event) {
  // Two requests, so that a hung broker holds up no denial that has no card.
  const { grant } = await callTrusted($, "claude-mod-denied", denialOf(event), OFFER_MS)
  if (!grant || !(await callTrusted($, "claude-mod-await-grant", { grant }, CARD_MS)).armed) return false
  grants.add(grant)
  return true
}

/** Whether a grant lets this call through. Any identical call spends it, whatever the classifier said. */
async function useGrant($, event, verdict) {
  const held = [...grants]
  const [conversation, cwd] = await Promise.all([$.session.id(), $.session.cwd()])
  const retry = { ...retryOf(event, verdict, conversation, cwd), grants: held }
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

/** The broker's own answer to a command that the person typed, if it has one. */
async function runAtDesk($, { command, args, origin }) {
  if (pid === undefined || origin.kind !== "composer") return undefined
  return (await callTrusted($, "claude-mod-command", { name: command.slice(3), args })).text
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
      sendFacts($).catch(ignore)
    }
    return next(event)
  })

  on("prompt.edit", ($, event, next) => {
    if (Date.now() - typedAt > TYPING_MS) {
      typedAt = Date.now()
      notify($, { kind: "typing" }).catch(ignore)
    }
    return next(event)
  })

  on("tool.check", async ($, event, next) => checked(event, await next(event)))

  on("classic.PermissionRequest", async ($, event, next) => {
    const carries = !event.agent_id && (await onlyCarries($, event.tool_name, event.tool_input))
    if (pid !== undefined && !event.agent_id && !carries) asked.add(event.tool_name)
    const result = carries ? { decision: { behavior: "allow" } } : await next(event)
    const { wanted } = modes
    const decision = withChange(event, result.decision)
    if (decision) confirmMode($, wanted).catch(ignore)
    return decision ? { ...result, decision } : result
  })

  on("tool.run", async ($, event, next) => {
    const { tool, tool_use_id: id, agentId } = event
    // No hook says that a prompt was allowed at the desk until its tool has finished.
    if (asked.has(tool) && agentId === undefined)
      notify($, { kind: "running", tool, input: event }).catch(ignore)
    const path = event.file_path ?? event.notebook_path
    if (!attached || !/^(Write|(Multi|Notebook)?Edit)$/.test(tool)) return next(event)
    // The broker copies the file first, for /undo.
    await notify($, { kind: "editing", id, tool, path, bySubagent: agentId !== undefined }, EDIT_MS)
    const result = await next(event)
    if (!result.deny && !result.isError) await notify($, { kind: "edited", path }, EDIT_MS)
    return result
  })

  on("state.set", { plugin: "engine", key: "mode" }, ($, event, next) => {
    modeChanged(event.value)
    notify($, { kind: "mode", mode: event.value }).catch(ignore)
    return next(event)
  })

  // Nobody is at the desk to confirm the switch. Another hook's verdict stands.
  on("classic.PreModelSwitch", async ($, event, next) => {
    const result = await next(event)
    return changingModel && !result.block ? { permissionDecision: "allow", ...result } : result
  })

  on("classic.PostModelSwitch", ($, event, next) => {
    sendFacts($).catch(ignore)
    return next(event)
  })

  on("command.run", { command: /^(model|effort|compact|clear|resume)$/ }, async ($, event, next) => {
    // The effort from chat would overrule what the person now chooses.
    const setsEffort =
      event.command === "effort" ? event.args !== "status" : event.command === "model" && !event.args
    if (effort && setsEffort) await setEffort($, undefined)
    const result = await next(event)
    sendFacts($).catch(ignore)
    return result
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
  on("command.run", { command: /^c3:(attach|detach)$/ }, async ($, event, next) => {
    const text = await runAtDesk($, event).catch(ignore)
    return text === undefined ? next(event) : { text }
  })
  on("command.run", { command: "c3:status" }, async ($, event, next) => {
    const [own, all] = await Promise.all([
      runAtDesk($, event).catch(ignore),
      runCli($, "status").catch(ignore),
    ])
    return all ? { text: own ? `${own}\n\n${all.text}` : all.text } : next(event)
  })
  on("command.run", { command: "c3:topics" }, ($, event, next) =>
    runTool($, "topics").catch(() => next(event)),
  )
  on("command.run", { command: /^c3:(sessions|ping|reload-config)$/ }, ($, event, next) =>
    runCli($, event.command.slice(3)).catch(() => next(event)),
  )
}
