import { sharedSocket } from "@c3/hosts/codex/protocol/Home"
import { once } from "node:events"
import { mkdirSync, rmSync, writeFileSync } from "node:fs"
import { createServer } from "node:http"
import { dirname, join } from "node:path"
import { WebSocketServer } from "ws"

const at = { threadId: "main", turnId: "turn-001", itemId: "item" }
const rule = { acceptWithExecpolicyAmendment: { execpolicy_amendment: ["git", "push"] } }

/** One request of each kind that c3 relays. */
export const REQUESTS = {
  command: {
    id: 0,
    method: "item/commandExecution/requestApproval",
    params: { ...at, command: "git push", cwd: "/p", availableDecisions: ["accept", rule, "cancel"] },
  },
  patch: { id: 1, method: "item/fileChange/requestApproval", params: at },
  access: {
    id: 2,
    method: "item/permissions/requestApproval",
    params: { ...at, cwd: "/p", permissions: { network: { enabled: true }, fileSystem: null } },
  },
  question: {
    id: 3,
    method: "item/tool/requestUserInput",
    params: { ...at, questions: [{ id: "q", question: "Which?", options: null }] },
  },
  tool: {
    id: 4,
    method: "mcpServer/elicitation/request",
    params: { ...at, serverName: "shed", _meta: { codex_approval_kind: "mcp_tool_call", tool_params: {} } },
  },
}

type Fields = Record<string, unknown>

interface Frame {
  readonly id?: number | string
  readonly method?: string
  readonly params?: Fields
}

interface Turn {
  readonly id: string
  readonly status: string
  readonly items: Array<Fields>
}

/** A stand-in for Codex's shared server, for what the real one cannot be made to do. Its queue moves only when told. */
export class CodexServer {
  /** Every frame from c3. */
  readonly frames: Array<Frame> = []
  readonly threads = new Map<unknown, Fields>()
  readonly subscribed = new Set()
  /** The methods that it answers with an error. */
  readonly refused = new Set<string>()
  settings = { approvalPolicy: "on-request", approvalsReviewer: "user", sandbox: { type: "readOnly" } }
  queue: Array<Fields> = []
  turns: Array<Turn> = []
  connections = 0
  readonly #http = createServer()
  readonly #sockets = new WebSocketServer({ server: this.#http })
  readonly #home: string

  constructor(home: string) {
    this.#home = home
    this.#sockets.on("connection", (socket) => {
      this.connections++
      socket.on("close", () => this.subscribed.clear())
      socket.on("message", (data: Buffer) => {
        const frame: Frame = JSON.parse(String(data))
        const { id, method, params = {} } = frame
        this.frames.push(frame)
        if (id === undefined || !method) return
        const error = { code: -32600, message: `unknown variant ${method}` }
        this.send(
          this.refused.has(method) ? { id, error } : { id, result: this.#serve(method, params) ?? {} },
        )
      })
    })
  }

  #serve(method: string, { threadId, ...params }: Fields) {
    const thread = this.threads.get(threadId)
    if (method === "server/diagnostics") return { process: { id: process.pid } }
    if (method === "thread/loaded/list") return { data: [...this.threads.keys()] }
    if (method === "thread/read") return { thread }
    if (method === "thread/resume") return this.subscribed.add(threadId) && { thread, ...this.settings }
    if (method === "thread/unsubscribe") return { removed: this.subscribed.delete(threadId) }
    if (method === "thread/turns/list") return { data: this.turns.toReversed() }
    if (method === "thread/items/list")
      return { data: this.turns.find(({ id }) => id === params.turnId)?.items.map((item) => ({ item })) }
    if (method === "thread/queue/list") return { data: this.queue }
    if (method === "thread/queue/add") {
      this.queue.push({ id: String(this.frames.length), ...params })
      return { queuedSubmission: this.queue.at(-1) }
    }
    if (method !== "thread/queue/delete") return undefined
    const deleted = this.queue.some(({ id }) => id === params.queuedSubmissionId)
    this.queue = this.queue.filter(({ id }) => id !== params.queuedSubmissionId)
    return { deleted }
  }

  get #turn(): Turn {
    const turn = this.turns.at(-1)
    if (!turn) throw new Error("No turn has started.")
    return turn
  }

  async listen() {
    const path = sharedSocket(this.#home)
    mkdirSync(dirname(path), { recursive: true })
    mkdirSync(join(this.#home, "thread-writer-locks"), { recursive: true })
    await once(this.#http.listen(path), "listening")
  }

  hangUp() {
    for (const socket of this.#sockets.clients) socket.terminate()
  }

  async close() {
    this.hangUp()
    await new Promise((resolve) => this.#http.close(resolve))
  }

  send(frame: object | string) {
    for (const socket of this.#sockets.clients)
      socket.send(typeof frame === "string" ? frame : JSON.stringify(frame))
  }

  callsTo(method: string) {
    return this.frames.filter((frame) => frame.method === method)
  }

  /** Sets a thread's status, opening or closing it as need be. */
  status(id: string, type: string, activeFlags: Array<string> = [], more: Fields = {}) {
    const status = { type, activeFlags }
    const lock = join(this.#home, "thread-writer-locks", `${id}.lock`)
    this.threads.set(id, { id, cwd: "/p", ephemeral: false, source: "vscode", status, ...more })
    if (type === "notLoaded") rmSync(lock)
    else writeFileSync(lock, "")
    this.send({ method: "thread/status/changed", params: { threadId: id, status } })
    if (type === "notLoaded") this.send({ method: "thread/closed", params: { threadId: id } })
  }

  /** Tells the main thread's subscribers of something in its latest turn. */
  emit(method: string, params: Fields) {
    if (this.subscribed.has("main"))
      this.send({ method, params: { threadId: "main", turnId: this.#turn.id, ...params } })
  }

  /** Starts a turn on the first queued message or, with none, on one typed at the desk. */
  startTurn() {
    const turn = {
      id: `turn-${String(this.turns.length + 1).padStart(3, "0")}`,
      status: "inProgress",
      items: [],
    }
    this.turns.push(turn)
    this.status("main", "active")
    this.emit("turn/started", { turn })
    this.item({ type: "userMessage", clientId: this.queue.shift()?.clientUserMessageId ?? "typed" })
  }

  item(fields: Fields) {
    const { items } = this.#turn
    const item = { id: `item-${items.length}`, ...fields }
    items.push(item)
    this.emit("item/started", { item })
    this.emit("item/completed", { item })
  }

  endTurn(text: string, status = "completed") {
    if (text) this.item({ type: "agentMessage", text })
    const turn = Object.assign(this.#turn, { status, completedAt: 1 })
    this.status("main", "idle")
    this.emit("turn/completed", { turn: { ...turn, items: [] } })
  }
}
