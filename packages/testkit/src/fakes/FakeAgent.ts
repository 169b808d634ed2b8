import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js"
import { once } from "node:events"
import { readFileSync } from "node:fs"
import type { Harness } from "../conformance/Harness.ts"
import { McpHost, type McpHostOptions } from "../McpHost.ts"
import type { Script, ToolResult, ToolUse } from "../model/Script.ts"
import { eventually } from "../Waiting.ts"
import { World } from "../World.ts"

export interface AgentOptions {
  readonly script: Script
  /** Sent as the `_meta` of every tool call. */
  readonly meta?: Record<string, unknown>
  /** Everything said in the conversation, which a resumed one starts from. */
  readonly history?: Array<string>
  readonly heard?: (text: string, role: "user" | "tool") => void
  /** A turn has begun with this prompt. */
  readonly began?: (prompt: string, isFollowUp: boolean) => Promise<unknown>
  readonly said?: (text: string) => Promise<unknown> | void
  /** Gives the result of a call that the host runs or refuses itself. "stop" cuts the turn short. */
  readonly beforeTool?: (call: ToolUse, signal: AbortSignal) => Promise<ToolResult | "stop" | undefined>
  readonly afterTool?: (name: string, input: object, result: CallToolResult) => Promise<unknown>
  /** May give the next prompt, as a stop hook does. */
  readonly turnEnded?: (followUps: number, end: TurnEnd) => Promise<string | undefined>
}

type TurnEnd =
  | { readonly status: "completed"; readonly text: string }
  | { readonly status: "aborted" | "error" }

type McpClient = { readonly client: Pick<McpHost["client"], "listTools" | "callTool"> }

/** The agent loop of a fake host: one conversation, in which a scripted model calls c3's tools. */
export class FakeAgent {
  readonly history: Array<string>
  readonly #mcp: McpClient
  readonly #options: AgentOptions
  #turns: Promise<void> = Promise.resolve()
  #running = new AbortController()

  constructor(mcp: McpClient, options: AgentOptions) {
    this.#mcp = mcp
    this.#options = options
    this.history = options.history ?? []
  }

  /** Queues a turn, and settles when it and its follow-ups have ended. */
  prompt(text: string): Promise<void> {
    this.#turns = this.#turns.then(async () => {
      for (let said: string | undefined = text, followUps = 0; said !== undefined; followUps++) {
        const end = await this.#turn(said, followUps > 0)
        said = await this.#options.turnEnded?.(followUps, end)
      }
    })
    // `idle` reports a failure.
    this.#turns.catch(() => {})
    return this.#turns
  }

  idle(): Promise<void> {
    return this.#turns
  }

  interrupt(): void {
    this.#running.abort()
  }

  #hear(text: string, role: "user" | "tool"): void {
    this.history.push(text)
    this.#options.heard?.(text, role)
  }

  async #call({ name, input }: ToolUse): Promise<ToolResult> {
    const { meta, afterTool } = this.#options
    const params = { name, arguments: input, ...(meta && { _meta: meta }) }
    const result = (await this.#mcp.client.callTool(params)) as CallToolResult
    await afterTool?.(name, input, result)
    const text = result.content.map((part) => (part.type === "text" ? part.text : "")).join("\n")
    return { text, failed: result.isError ?? false }
  }

  async #turn(prompt: string, isFollowUp: boolean): Promise<TurnEnd> {
    const { script, began, said: speak, beforeTool } = this.#options
    const { signal } = (this.#running = new AbortController())
    const aborted = once(signal, "abort").then(() => undefined)
    const tools = (await this.#mcp.client.listTools()).tools.map(({ name }) => name)
    this.#hear(prompt, "user")
    await began?.(prompt, isFollowUp)
    for (let said = prompt, results: Array<ToolResult> = []; ; said = "") {
      const request = { tools, said, results, transcript: this.history.join("\n") }
      const step = await Promise.race([aborted, script(request, signal)])
      if (!step || "status" in step) return { status: step ? "error" : "aborted" }
      if (step.text) await speak?.(step.text)
      if (!step.calls?.length) return { status: "completed", text: step.text ?? "" }
      results = []
      for (const call of step.calls) {
        const result = (await beforeTool?.(call, signal)) ?? (await this.#call(call))
        if (result === "stop" || signal.aborted) return { status: "aborted" }
        results.push(result)
        this.#hear(result.text, "tool")
      }
    }
  }
}

/** The dialog in which a fake host asks at the desk. */
export class FakeDialog {
  /** What it has asked about, in order. */
  readonly asked: Array<string> = []
  #close: ((allowed: boolean) => void) | undefined

  get isOpen(): boolean {
    return this.#close !== undefined
  }

  ask(what: string): Promise<boolean> {
    this.asked.push(what)
    return new Promise((resolve) => (this.#close = resolve))
  }

  async answer(allowed: boolean): Promise<void> {
    const close = await eventually(() => this.#close, { what: "a dialog at the desk" })
    this.#close = undefined
    close(allowed)
  }
}

/** Runs a command in the project, as a host's shell tool does. */
export const runInProject = async (world: World, command: string): Promise<ToolResult> => {
  const { code, stdout } = await world.spawn("sh", ["-c", command], { cwd: world.folder("project") }).finished
  return { text: stdout, failed: code !== 0 }
}

/** How a `FakeAgent`'s model calls tools and is told of them. */
export const fakeModel: Pick<Harness, "callTool" | "offeredTools"> = {
  callTool: (name, input) => ({ calls: [{ name, input }] }),
  offeredTools: ({ tools }) => tools,
}

/** A world after `c3 install HOST`. The caller closes it. */
export const installedWorld = async (host: string, topics = ["orchard"]): Promise<World> => {
  const world = await World.start({
    topics,
    configure: ({ channels }) => Object.assign(channels.telegram, { rate_limits: false }),
  })
  const { code, stderr } = await world.run(["install", host])
  if (code === 0) return world
  await world.close()
  throw new Error(`c3 install ${host} failed: ${stderr}`)
}

export const readJson = <A>(path: string): A => JSON.parse(readFileSync(path, "utf8")) as A

/** Starts `mcpServers.c3` of a host's config file as hosts do: without c3's variables, unless the entry has them. */
export const startConfigured = (world: World, file: string, options: McpHostOptions): Promise<McpHost> => {
  type Server = { command: string; args: Array<string>; env: Record<string, string> }
  const { command, args, env } = readJson<{ mcpServers: { c3: Server } }>(file).mcpServers.c3
  return McpHost.start(world, {
    ...options,
    command: [command, ...args],
    env: { C3_HOME: "", ...env, ...options.env },
  })
}

/**
 * Runs a hook's command line in a shell, or its words directly, and gives the JSON it printed. A hook must never fail
 * or complain. `signal` kills it, as a host does when its turn is interrupted.
 */
export const runHook = async <Output = Record<string, string>>(
  world: World,
  command: string | ReadonlyArray<string>,
  payload: object,
  signal?: AbortSignal,
): Promise<Partial<Output>> => {
  const [program = "", ...args] = typeof command === "string" ? ["sh", "-c", `exec ${command}`] : command
  const running = world.spawn(program, args, { env: { C3_HOME: undefined } })
  signal?.addEventListener("abort", () => running.child.kill("SIGKILL"))
  running.child.stdin.on("error", () => {}).end(JSON.stringify(payload))
  const { code, stdout, stderr } = await running.finished
  if (signal?.aborted) return {}
  if (code !== 0 || stderr !== "") throw new Error(`The hook exited with ${code}: ${stderr}`)
  return JSON.parse(stdout || "{}") as Partial<Output>
}
