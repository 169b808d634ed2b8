// The plugin that OpenCode's terminal loads. It says when something has changed, and makes the broker's calls to
// OpenCode's API. OpenCode never waits for it. It outlives upgrades, so only add to its jobs and notices.
import { isForeign } from "@c3/util/system/Platform"
import { connect, type Socket } from "node:net"
import { socketPath } from "./folders.ts"
import { encode, type Frame, MAX_FRAME, readFrames } from "./frames.ts"
import { hello } from "./hello.ts"

type Values = Readonly<Record<string, unknown>>
type Method = (params: Values) => Promise<{ data?: unknown; error?: unknown; response?: { status: number } }>

interface Event {
  readonly type: string
  readonly properties: {
    readonly part?: { readonly id: string; readonly state?: { readonly status: string } }
    readonly requestID?: string
    readonly reply?: string
  }
}

/** The part of OpenCode's `TuiPluginApi` that c3 uses. */
interface Api {
  readonly client: Readonly<Record<string, Readonly<Record<string, Method>> | undefined>>
  readonly event: { on(type: string, handler: (event: Event) => void): unknown }
  readonly lifecycle: { onDispose(action: () => void): unknown }
  readonly route: {
    readonly current: { readonly name: string; readonly params?: { readonly sessionID?: string } }
    navigate(name: string, params: Values): void
  }
  readonly slots: { register(plugin: object): unknown }
  readonly state: {
    readonly provider: ReadonlyArray<{
      readonly id: string
      readonly models: Readonly<Record<string, { name: string; limit: { context: number } }>>
    }>
  }
  readonly ui: { toast(toast: Values): void }
}

/** How to start the adapter, as the installer wrote it. */
interface Options {
  readonly command: string
  readonly args: ReadonlyArray<string>
  readonly env: { readonly C3_RUN_DIR: string }
}

const QUICK_REDIAL_MS = 100
const SLOW_REDIAL_MS = 2000
/** `ask` waits for a person, and OpenCode would give up on it after a minute. */
const TOOL_TIMEOUT_MS = 7 * 24 * 60 * 60 * 1000
const MAX_UNSENT = 4 * MAX_FRAME
const MAX_PAST_INPUT = 500

const CHANGES = [
  "message.updated",
  "message.removed",
  "session.status",
  "session.deleted",
  "permission.asked",
  "question.asked",
]
const REPLIES = ["permission.replied", "question.replied", "question.rejected"]

/** Leaves out what is large and of no use to c3: tools' results, reasoning, attachments and diffs. */
const slim = (_key: string, value: unknown): unknown => {
  const { type, role, state } = (value ?? {}) as { type?: string; role?: string; state?: Values }
  if (type === "reasoning" || type === "file") return { type }
  if (role === "user") return { ...(value as object), summary: undefined }
  if (type !== "tool" || !state) return value
  const { status, error, input } = state
  const short = Object.entries(input ?? {}).filter(([, it]) => JSON.stringify(it).length <= MAX_PAST_INPUT)
  const kept = status === "running" ? input : Object.fromEntries(short)
  return { ...(value as object), state: { status, error, input: kept } }
}

const explain = (error: unknown): string => {
  const { data, message } = (error ?? {}) as { data?: { message?: string }; message?: string }
  return data?.message ?? message ?? JSON.stringify(error)
}

/** Connects as an adapter does, and again whenever the broker has gone. The adapter is what starts a broker. */
const keepConnected = (run: string, onJob: (job: Values, answer: (notice: Values) => void) => void) => {
  let socket: Socket | undefined
  let isReady = false
  let isClosed = false
  let wasConnected = false
  let delay = QUICK_REDIAL_MS
  let lastId = 0

  const line = (frame: Frame): string => encode({ jsonrpc: "2.0", ...frame })
  const tell = (notice: Values): void => {
    // A broker that has stopped reading catches up after the next connection.
    if ((socket?.writableLength ?? 0) > MAX_UNSENT) socket?.destroy()
    else if (isReady)
      socket?.write(line({ id: ++lastId, method: "tools/call", params: { name: "hook", arguments: notice } }))
  }
  const redial = (): void => {
    isReady = false
    setTimeout(dial, delay).unref()
    delay = Math.min(delay * 1.5, SLOW_REDIAL_MS)
  }
  const dial = (): void => {
    if (isClosed) return
    try {
      if (isForeign(run)) return redial()
      const own = connect(socketPath(run, "c3-mcp.sock"), () => {
        const greeting = hello({ name: "c3-opencode-plugin" }, wasConnected)
        own.write(
          encode({ ...greeting, parentPid: process.pid, cwd: process.cwd(), args: process.argv.slice(2) }),
        )
        own.write(line({ method: "notifications/initialized" }))
        wasConnected = isReady = true
      })
      const heard = ({ method, params = {} }: Frame): void => {
        if (method !== "c3/job") return
        delay = QUICK_REDIAL_MS
        // Each broker numbers its jobs afresh.
        onJob(params, (notice) => socket === own && tell(notice))
      }
      socket = own
      readFrames(
        own
          .on("error", () => {})
          .on("close", redial)
          .unref(),
        heard,
        () => {},
      )
    } catch {
      redial()
    }
  }
  dial()
  return {
    tell,
    close: (): void => {
      isClosed = true
      socket?.destroy()
    },
  }
}

const start = (api: Api, { command, args, env }: Options): void => {
  /** `since` is when the view before this one opened, so a conversation that is younger was made here. */
  let view: { readonly shown: string | undefined; readonly since: number } = {
    shown: undefined,
    since: Date.now(),
  }
  let openedAt = view.since

  const followRoute = (): void => {
    const { name, params } = api.route.current
    // Another plugin's page is no change of conversation, and `--continue` begins with a placeholder.
    if (name !== "home" && (name !== "session" || params?.sessionID === "dummy")) return
    if (params?.sessionID === view.shown) return
    view = { shown: params?.sessionID, since: openedAt }
    openedAt = Date.now()
    broker.tell({ kind: "changed" })
  }

  /** Null stands for something that OpenCode does not have. */
  const callApi = async (name: string, params: Values): Promise<unknown> => {
    const [area = "", verb = ""] = name.split(".")
    const group = api.client[area]
    if (!group?.[verb]) throw new Error(`it has no ${name}`)
    const { data, error, response } = await group[verb](params)
    if (response?.status === 404) return null
    if (error !== undefined) throw new Error(explain(error))
    return data
  }

  const work = async (name: string, params: Values): Promise<unknown> => {
    switch (name) {
      case "view":
        followRoute()
        return view
      case "show":
        return api.route.navigate("session", params)
      case "toast":
        return api.ui.toast(params)
      // The API's own list holds the providers' keys.
      case "model": {
        const model = api.state.provider.find(({ id }) => id === params.providerID)?.models[
          String(params.modelID)
        ]
        return model ? { name: model.name, context: model.limit.context } : null
      }
      default:
        return callApi(name, params)
    }
  }

  const broker = keepConnected(env.C3_RUN_DIR, ({ id, method, params }, answer) => {
    work(String(method), params as Values)
      .then((value) => {
        const json = JSON.stringify(value ?? null, slim)
        if (json.length > MAX_FRAME) throw new Error("its answer is too long")
        return answer({ kind: "done", id, value: JSON.parse(json) as unknown })
      })
      .catch((error: unknown) => answer({ kind: "done", id, failure: explain(error) }))
  })
  api.lifecycle.onDispose(broker.close)

  // Added here and not in OpenCode's config, so that only a terminal gets c3's tools.
  const addTools = (): void => {
    const { instance } = hello({}, false) as { readonly instance: string }
    const words = [command, ...args, "--terminal", instance]
    const config = { type: "local", command: words, environment: env, timeout: TOOL_TIMEOUT_MS }
    // The terminal's own list of servers does not show one that was added later.
    callApi("mcp.add", { name: "c3", config })
      .then((all) => JSON.stringify((all as Values).c3), explain)
      .then((state) => callApi("app.log", { service: "c3", level: "info", message: `c3's tools: ${state}` }))
      .catch(() => {})
  }
  addTools()
  api.event.on("server.instance.disposed", addTools)

  for (const type of CHANGES) api.event.on(type, () => broker.tell({ kind: "changed" }))
  api.event.on("todo.updated", () => broker.tell({ kind: "todos" }))
  for (const type of REPLIES)
    api.event.on(type, ({ properties }) =>
      broker.tell({ kind: "replied", request: properties.requestID, reply: properties.reply }),
    )
  let lastCall: string | undefined
  api.event.on("message.part.updated", ({ properties: { part } }) => {
    // A running command's part changes with each line that it prints.
    const call = part?.state && `${part.id} ${part.state.status}`
    if (call === undefined || call !== lastCall) broker.tell({ kind: "changed" })
    lastCall = call
  })
  // No event says which conversation is on the screen. What a slot returns is run again when the route changes.
  api.slots.register({ slots: { app: () => followRoute } })
}

export default {
  id: "c3",
  tui: (api: Api, options: Options): Promise<void> => {
    // With `opencode attach` the tools would run in a server that other terminals share.
    if (!process.env.C3_SESSION && !process.argv.includes("attach")) start(api, options)
    return Promise.resolve()
  },
}
