import { Changes, type Truthy, type WaitOptions } from "@c3/fake-telegram/Changes"
import { Client } from "@modelcontextprotocol/sdk/client/index.js"
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js"
import {
  type CallToolResult,
  type ClientCapabilities,
  type Notification,
  PingRequestSchema,
} from "@modelcontextprotocol/sdk/types.js"
import { LAUNCHER, type Sandbox } from "./Sandbox.ts"

export interface McpHostOptions {
  /** The `clientInfo` name, by which c3 tells hosts apart. */
  readonly name?: string
  readonly cwd?: string
  /** In place of `c3 adapter`, such as what an installer wrote. */
  readonly command?: readonly [program: string, ...args: Array<string>]
  readonly env?: Readonly<Record<string, string>>
  readonly capabilities?: ClientCapabilities
  readonly answersPings?: boolean
}

export interface ToolResult {
  readonly text: string
  readonly isError: boolean
}

/** An agent's host as c3 meets it: an MCP client on `c3 adapter`. Its sandbox closes it. */
export class McpHost {
  readonly client: Client
  /** While false, pings go unanswered, so c3 gets no receipt from them. */
  answersPings: boolean
  pings = 0
  stderr = ""
  readonly notifications: Array<Notification> = []
  readonly #transport: StdioClientTransport
  readonly #changes = new Changes()
  readonly #closed: Promise<void>

  private constructor(sandbox: Sandbox, options: McpHostOptions) {
    const { name = "test-host", cwd = sandbox.folder("project"), env, capabilities = {} } = options
    this.answersPings = options.answersPings ?? true
    // The SDK passes these on from the caller's environment unless they are given.
    const inherited = { LOGNAME: "", SHELL: "", TERM: "", USER: "" }
    const [command, ...args] = options.command ?? [process.execPath, LAUNCHER, "adapter"]
    this.#transport = new StdioClientTransport({
      command,
      args,
      cwd,
      env: { ...inherited, ...sandbox.env, ...env },
      stderr: "pipe",
    })
    this.#transport.stderr?.on("data", (chunk: Buffer) => (this.stderr += chunk.toString()))
    this.client = new Client({ name, version: "1.0.0" }, { capabilities })
    this.#closed = new Promise((resolve) => (this.client.onclose = resolve))
    this.client.setRequestHandler(PingRequestSchema, () => {
      this.pings++
      this.#changes.announce()
      return this.answersPings ? {} : new Promise<never>(() => {})
    })
    this.client.fallbackNotificationHandler = async (notification) => {
      this.notifications.push(notification)
      this.#changes.announce()
    }
  }

  static async start(sandbox: Sandbox, options: McpHostOptions = {}): Promise<McpHost> {
    const host = new McpHost(sandbox, options)
    sandbox.onClose(() => host.kill())
    await host.client.connect(host.#transport).catch((cause: unknown) => {
      throw new Error(`c3 adapter did not start\n${host.stderr}\n${sandbox.log}`, { cause })
    })
    return host
  }

  async call(name: string, args: Record<string, unknown> = {}): Promise<ToolResult> {
    const { content, isError = false } = (await this.client.callTool({
      name,
      arguments: args,
    })) as CallToolResult
    return { text: content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n"), isError }
  }

  /** The text of a call that must succeed. */
  async text(name: string, args?: Record<string, unknown>): Promise<string> {
    const { text, isError } = await this.call(name, args)
    if (isError) throw new Error(`${name} failed: ${text}`)
    return text
  }

  /** Runs `check` now and after each ping or notification, until it gives something truthy. */
  until<A>(check: () => A, options?: WaitOptions): Promise<Truthy<A>> {
    return this.#changes.until(check, () => `${JSON.stringify(this.notifications)}\n${this.stderr}`, options)
  }

  /** Quits as a host does, by closing the adapter's stdin. */
  close(): Promise<void> {
    return this.client.close()
  }

  /** Ends the adapter with no goodbye, as a crash does. */
  async kill(): Promise<void> {
    const { pid } = this.#transport
    if (pid === null) return
    process.kill(pid, "SIGKILL")
    await this.#closed
  }
}
