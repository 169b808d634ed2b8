import { randomUUID } from "node:crypto"
import { once } from "node:events"
import { appendFileSync, existsSync, writeFileSync } from "node:fs"
import { createServer, type Server, type Socket } from "node:net"
import { join } from "node:path"
import { createInterface } from "node:readline"
import type { McpHost } from "../McpHost.ts"
import type { Script, ToolResult, ToolUse } from "../model/Script.ts"
import type { World } from "../World.ts"
import { FakeAgent, FakeDialog, readJson, runHook, runInProject, startConfigured } from "./FakeAgent.ts"

const MAX_LINE_BYTES = 64 * 1024

type Hooks = Record<
  string,
  Array<{ matcher?: string; hooks: Array<{ command: string; argv?: Array<string> }> }>
>
type Listing = Awaited<ReturnType<McpHost["client"]["listTools"]>>
interface Output {
  readonly systemMessage: string
  readonly hookSpecificOutput: { decision: { behavior: string; message?: string; interrupt?: boolean } }
}

// It passes few variables on to a server, and gives its MCP library's name.
const startServer = (world: World): Promise<McpHost> =>
  startConfigured(world, join(world.home, ".deepagents/.mcp.json"), {
    name: "mcp",
    env: { XDG_RUNTIME_DIR: "", TMPDIR: "" },
  })

/**
 * dcode's terminal as its source describes it. The test's own process plays it, as the parent of adapters and hooks.
 * It lists a server's tools in a connection that it drops, and starts the server again at the first call.
 */
export class FakeDcode {
  /** Every prompt that it accepted on its socket. */
  readonly prompts: Array<string> = []
  /** What hooks have told the person. */
  readonly notices: Array<string> = []
  readonly dialog = new FakeDialog()
  /** Lines to write in place of the next event's acknowledgement. That event is dropped. */
  nextReply: string | undefined
  mode = "default"
  /** Esc closes an open menu, and does nothing else. */
  hasMenuOpen = false
  readonly mcp = {
    client: {
      listTools: async () => this.#listing,
      callTool: async (...args: Parameters<McpHost["client"]["callTool"]>) =>
        (await this.#live()).client.callTool(...args),
    },
    text: async (...args: Parameters<McpHost["text"]>) => (await this.#live()).text(...args),
    close: async (): Promise<void> => {
      await (await this.#server)?.close()
      this.#server = undefined
    },
  }
  readonly #world: World
  readonly #listing: Listing
  readonly #hooks: Hooks
  /** Prompts from the socket that wait for the running turn. */
  readonly #queue: Array<string> = []
  #server: Promise<McpHost> | undefined
  #socket: Server | undefined
  #agent: FakeAgent | undefined
  #thread = ""
  #turn: string | undefined
  #opened: Promise<unknown> = Promise.resolve()

  private constructor(world: World, listing: Listing) {
    this.#world = world
    this.#listing = listing
    const file = join(world.home, ".deepagents/hooks.json")
    this.#hooks = existsSync(file) ? readJson<{ hooks: Hooks }>(file).hooks : {}
  }

  static async start(world: World, { eventSocket = true } = {}): Promise<FakeDcode> {
    const discovery = await startServer(world)
    const dcode = new FakeDcode(world, await discovery.client.listTools())
    await discovery.close()
    if (eventSocket) await dcode.#listen()
    return dcode
  }

  async hook(
    event: string,
    fields: Record<string, unknown> = {},
    signal?: AbortSignal,
  ): Promise<Partial<Output>> {
    const payload = {
      hook_event_name: event,
      session_id: this.#thread,
      transcript_path: this.#transcript,
      cwd: this.#world.folder("project"),
      prompt_id: this.#turn,
      permission_mode: this.mode,
      ...fields,
    }
    const outputs = (this.#hooks[event] ?? [])
      .filter(({ matcher }) => matcher === undefined || matcher === fields.notification_type)
      .flatMap(({ hooks }) => hooks)
      .map(({ argv, command }) => runHook<Output>(this.#world, argv ?? command, payload, signal))
    const output = Object.assign({}, ...(await Promise.all(outputs))) as Partial<Output>
    if (output.systemMessage) this.notices.push(output.systemMessage)
    return output
  }

  /** The model's tools are c3's, `shell`, `write` and `ask_user`. */
  conversation(id: string, script: Script, history: Array<string> = []): FakeAgent {
    this.#thread = id
    const source = history.length > 0 ? "resume" : "startup"
    this.#opened = this.hook("SessionStart", { source, model: "fake-model" })
    return (this.#agent = new FakeAgent(this.mcp, {
      script,
      history,
      heard: (text, role) => this.#record(role, text),
      began: async (prompt) => {
        this.#turn = randomUUID()
        await this.#opened
        await this.hook("UserPromptSubmit", { prompt })
      },
      // The transcript has no query strings.
      said: (text) => this.#record("assistant", [{ type: "text", text: text.replace(/\?\w+=\S+/g, "") }]),
      beforeTool: (call, signal) => this.#runTool(call, signal),
      // A turn that fails or is interrupted runs no hook.
      turnEnded: async (_, end) => {
        if (end.status === "completed") await this.hook("Stop", { last_assistant_message: end.text })
        this.#turn = undefined
        this.#startQueued()
        return undefined
      },
    }))
  }

  opened(): Promise<unknown> {
    return this.#opened
  }

  async quit(): Promise<void> {
    await this.hook("SessionEnd", { reason: "prompt_input_exit" })
    this.#socket?.close()
    await this.mcp.close()
  }

  pressEscape(): void {
    if (this.hasMenuOpen) this.hasMenuOpen = false
    else if (this.dialog.isOpen) void this.dialog.answer(false)
    else if (this.#queue.pop() === undefined) this.#agent?.interrupt()
  }

  get #transcript(): string {
    return join(this.#world.folder("transcripts"), `${this.#thread}.jsonl`)
  }

  #record(role: string, content: unknown): void {
    appendFileSync(this.#transcript, `${JSON.stringify({ record_id: randomUUID(), role, content })}\n`)
  }

  #live(): Promise<McpHost> {
    return (this.#server ??= startServer(this.#world))
  }

  /** It asks about every tool that is not read-only, c3's too. */
  async #runTool({ name, input }: ToolUse, signal: AbortSignal): Promise<ToolResult | "stop" | undefined> {
    if (this.#listing.tools.find((it) => it.name === name)?.annotations?.readOnlyHint) return undefined
    if (name === "ask_user") {
      await this.hook("Notification", { notification_type: "agent_needs_input" })
      return (await this.dialog.ask(name)) ? { text: "Answered.", failed: false } : "stop"
    }
    const tool = { shell: "Bash", write: "Write" }[name] ?? `c3_${name}`
    const output = await this.hook("PermissionRequest", { tool_name: tool, tool_input: input }, signal)
    const decision = output.hookSpecificOutput?.decision
    if (signal.aborted || decision?.interrupt) return "stop"
    if (decision?.behavior === "deny") return { text: decision.message ?? "", failed: true }
    if (!decision && this.mode !== "bypassPermissions" && !(await this.dialog.ask(tool))) return "stop"
    if (name === "shell") return runInProject(this.#world, String(input.command))
    if (name !== "write") return undefined
    writeFileSync(String(input.file_path), String(input.content))
    return { text: "Written.", failed: false }
  }

  #startQueued(): void {
    const prompt = this.#turn === undefined ? this.#queue.shift() : undefined
    if (prompt === undefined) return
    this.#turn = randomUUID()
    void this.#agent?.prompt(prompt)
  }

  async #listen(): Promise<void> {
    const path = join(this.#world.folder("run/deepagents"), `events-${process.pid}.sock`)
    const server = (this.#socket = createServer((socket) =>
      createInterface({ input: socket })
        .on("error", () => {})
        .on("line", (line) => this.#take(line, socket)),
    ))
    this.#world.onClose(() => void server.close())
    await once(server.listen(path), "listening")
  }

  #take(line: string, socket: Socket): void {
    const reply = (fields: object): void => void socket.write(`${JSON.stringify(fields)}\n`)
    if (Buffer.byteLength(line) > MAX_LINE_BYTES) {
      reply({ ok: false, error: "line exceeds read limit" })
      return void socket.end()
    }
    if (this.nextReply !== undefined) {
      socket.end(this.nextReply)
      return void (this.nextReply = undefined)
    }
    const { kind, payload, correlation_id } = JSON.parse(line) as Record<string, string | undefined>
    if (kind === "prompt" && payload?.trim()) {
      this.prompts.push(payload)
      this.#queue.push(payload)
      this.#startQueued()
    } else if (kind === "signal" && payload === "interrupt") this.pressEscape()
    else return reply({ ok: false, error: "bad event", correlation_id })
    reply({ ok: true, correlation_id })
  }
}
