// Relays frames between a host and the broker, and answers them itself while there is no broker.
import { connect, type Socket } from "node:net"
import type { DialerEvents } from "./dialer.ts"
import { encode, type Frame, readFrames } from "./frames.ts"
import { hello } from "./hello.ts"
import { watchToolList } from "./staleTools.ts"

const REPLAYED_INITIALIZE = "c3-initialize"
const CHILD_WRITE_MS = 2000
const LAST_ANSWERS_MS = 2000
/** Longer than a driver ever takes, and shorter than the host's own timeout, which it shows as an error. */
const HOOK_MS = 2500
const OUTCOME_UNKNOWN =
  "The c3 broker restarted during this call, so its outcome is unknown. Check before you repeat it."

const isRequest = (frame: Frame): boolean => frame.method !== undefined && frame.id !== undefined

interface HookArguments {
  readonly hook_event_name?: string
  readonly agent_id?: string
  readonly prompt_id?: string
  /** Marks a hook for which silence would mean yes. It waits for the broker, and with none this is its answer. */
  readonly when_alone?: string
}
const argumentsOf = ({ params }: Frame): HookArguments => (params?.arguments ?? {}) as HookArguments

/** A hook that the host waits for, and that waits for no person. Its driver can catch up on one it missed. */
const isQuickHook = (call: Frame): boolean => {
  const { hook_event_name: event, when_alone: whenAlone } = argumentsOf(call)
  return call.params?.name === "hook" && event !== "PermissionRequest" && whenAlone === undefined
}

/** A prompt whose dialog is on the screen meanwhile, so the person at the desk is not kept waiting by its hook. */
const isShownAtDesk = (call: Frame): boolean => {
  const { hook_event_name: event, agent_id: subagent, when_alone: whenAlone } = argumentsOf(call)
  const isTerminal = process.env.CLAUDE_CODE_ENTRYPOINT === "cli"
  return isTerminal && event === "PermissionRequest" && !subagent && whenAlone === undefined
}

const failure = (call: Frame, message: string): Frame =>
  call.method === "tools/call"
    ? { id: call.id ?? null, result: { content: [{ type: "text", text: message }], isError: true } }
    : { id: call.id ?? null, error: { code: -32603, message } }

/** With no broker the host must work as if c3 were not installed: no tools, and hooks that say nothing. */
const answerAlone = (call: Frame, reason: string): Frame => {
  const result = (value: object): Frame => ({ id: call.id ?? null, result: value })
  if (call.method === "initialize")
    return result({
      protocolVersion: call.params?.protocolVersion,
      capabilities: { tools: { listChanged: true } },
      serverInfo: { name: "c3", version: "0" },
    })
  if (call.method === "ping") return result({})
  if (call.method === "tools/list") return result({ tools: [] })
  return call.params?.name === "hook"
    ? result({ content: [{ type: "text", text: argumentsOf(call).when_alone ?? "" }] })
    : failure(call, reason)
}

interface Call {
  readonly frame: Frame
  readonly whileReady: boolean
  sent: boolean
  /** Some broker has had it, and may have posted its card. */
  reached: boolean
}

export interface Pipe extends DialerEvents {
  fromHost(frame: Frame): void
  /** For a script that writes its calls and closes the input at once. It waits briefly at most. */
  whenAnswered(action: () => void): void
}

/** Carries MCP between a host and the broker, and hides the broker's restarts from the host. */
export const makePipe = (write: (line: string) => void, dialNow: () => void): Pipe => {
  let answered: (() => void) | undefined
  const toHost = (frame: Frame): void => {
    write(encode({ jsonrpc: "2.0", ...frame }))
    if (calls.size === 0) answered?.()
  }
  /** The host's unanswered requests, in order. */
  const calls = new Map<Frame["id"], Call>()
  /** The turn that the latest hook came from. */
  let promptId: string | undefined
  const toolList = watchToolList()
  let socket: Socket | undefined
  let ready = false
  /** The broker has gone or hung, and has said nothing since. */
  let silent = false
  let generation = 0
  let downReason: string | undefined
  let initialize: Frame | undefined
  let initialized: Frame | undefined
  let repeatable: ReadonlyArray<unknown> = []

  const toBroker = (frame: Frame): void => void socket?.write(encode({ jsonrpc: "2.0", ...frame }))

  const greet = (): void => {
    if (!socket || !initialize) return
    socket.write(encode(hello(initialize.params?.clientInfo, generation++ > 0)))
    toBroker({ ...initialize, id: REPLAYED_INITIALIZE })
  }

  /** What waits for a person also waits for the next broker, so that its card works again. */
  const outlastsBroker = ({ frame, reached }: Call): boolean =>
    frame.params?.name === "ask" ? reached : isShownAtDesk(frame) && argumentsOf(frame).prompt_id === promptId

  const flush = (): void => {
    for (const [id, call] of calls)
      if ((downReason !== undefined && !outlastsBroker(call)) || (silent && isQuickHook(call.frame))) {
        calls.delete(id)
        if (call.frame.method === "tools/list") toolList.listedAlone()
        toHost(answerAlone(call.frame, downReason ?? ""))
      } else if (ready && !call.sent) {
        call.sent = call.reached = true
        toBroker(call.frame)
      }
  }

  const greeted = (reply: Frame): void => {
    ready = true
    if (initialize && calls.get(initialize.id)?.frame === initialize) {
      calls.delete(initialize.id)
      toHost({ ...reply, id: initialize.id ?? null })
    }
    if (initialized) {
      toBroker(initialized)
      toHost({ method: "notifications/tools/list_changed" })
    }
    flush()
  }

  /** Some hosts take a message only from their own child process. */
  const writeAsChild = ({ id = null, params }: Frame): void => {
    const origin = socket
    const target = connect(String(params?.path), () => target.end(String(params?.data), () => done()))
    const done = (error?: Error): void => {
      if (socket === origin)
        toBroker(error ? { id, error: { code: -32603, message: error.message } } : { id, result: {} })
    }
    target.setTimeout(CHILD_WRITE_MS, () =>
      target.destroy(target.writableFinished ? undefined : new Error("timed out")),
    )
    target.on("error", done).resume()
  }

  const giveUpOn = (hook: Frame): void => {
    if (!calls.has(hook.id)) return
    silent = true
    flush()
  }

  const fromBroker = (frame: Frame): void => {
    silent = false
    if (frame.id === REPLAYED_INITIALIZE) return greeted(frame)
    if (frame.method === "c3/welcome") {
      repeatable = frame.params?.repeatable as ReadonlyArray<unknown>
      return toolList.welcomed(frame.params)
    }
    if (frame.method === "c3/write") return writeAsChild(frame)
    // Each broker numbers its requests afresh, and a late answer to an old ping must not count as a receipt.
    if (isRequest(frame)) return toHost({ ...frame, id: `${generation}:${frame.id}` })
    if (frame.method !== undefined) return toHost(frame)
    const call = calls.get(frame.id)
    calls.delete(frame.id)
    if (call) toHost(toolList.answer(call.frame, frame, call.whileReady))
  }

  return {
    fromHost(frame) {
      if (isRequest(frame)) {
        if (!initialize && frame.method !== "initialize")
          return toHost(
            frame.method === "ping"
              ? answerAlone(frame, "")
              : { id: frame.id ?? null, error: { code: -32601, message: "Method not found" } },
          )
        calls.set(frame.id, { frame, whileReady: ready, sent: false, reached: false })
        if (frame.params?.name === "hook" && !argumentsOf(frame).agent_id)
          promptId = argumentsOf(frame).prompt_id
        if (isQuickHook(frame)) setTimeout(giveUpOn, HOOK_MS, frame).unref()
        if (!initialize) {
          initialize = frame
          greet()
        }
        // A broker may have been started since the last try.
        if (downReason !== undefined) {
          downReason = undefined
          dialNow()
        }
        return flush()
      }
      if (frame.method === "notifications/initialized") initialized = frame
      if (frame.method === "notifications/cancelled") calls.delete(frame.params?.requestId as Frame["id"])
      if (!ready) return
      if (frame.method !== undefined) return toBroker(frame)
      const [origin, id] = String(frame.id).split(":")
      if (Number(origin) === generation) toBroker({ ...frame, id: Number(id) })
    },
    whenAnswered(action) {
      if (calls.size === 0) return action()
      answered = action
      setTimeout(action, LAST_ANSWERS_MS)
    },
    connected(next) {
      socket = next
      downReason = undefined
      readFrames(next, fromBroker, () => {})
      greet()
    },
    lost() {
      socket = undefined
      ready = false
      for (const [id, call] of calls) {
        const { method, params } = call.frame
        if (call.sent && method === "tools/call" && !repeatable.includes(params?.name)) {
          calls.delete(id)
          toHost(failure(call.frame, OUTCOME_UNKNOWN))
        }
        call.sent = false
      }
      silent = true
      flush()
    },
    down(reason) {
      downReason = reason
      flush()
    },
  }
}
