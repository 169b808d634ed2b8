// Starts c3's adapter for an extension, and speaks MCP to it. The adapter finds the broker, and hides its restarts.
import { spawn } from "node:child_process"
import { setTimeout as pause } from "node:timers/promises"
import { encode, type Frame, readFrames } from "../frames.ts"

export type Values = Readonly<Record<string, unknown>>

/** How to start the adapter, as the installer wrote it. */
export interface Launch {
  readonly command: string
  readonly args: ReadonlyArray<string>
  readonly env: Readonly<Record<string, string>>
}

export interface Tool {
  readonly name: string
  readonly description: string
  readonly inputSchema: Values
}

interface Listener {
  /** Runs at the start, and whenever the list may have changed. */
  tools(tools: ReadonlyArray<Tool>, instructions: string): unknown
  job(job: Values): void
}

const LISTING_MS = 20_000
const GONE = "c3's adapter has ended. Start this terminal again, or run: c3 doctor"

export const startClient = ({ command, args, env }: Launch, cwd: string, listener: Listener) => {
  const child = spawn(command, args, {
    cwd,
    env: { ...process.env, ...env },
    stdio: ["pipe", "pipe", "ignore"],
    windowsHide: true,
  })
  const waiting = new Map<Frame["id"], (answer: Frame) => void>()
  let lastId = 0
  let hasEnded = false
  let instructions = ""

  const send = (frame: Frame): void => void child.stdin.write(encode({ jsonrpc: "2.0", ...frame }))
  const fail = (id: Frame["id"], message: string): void => waiting.get(id)?.({ error: { code: 0, message } })
  const ended = new Promise<void>((resolve) => {
    const end = (): void => {
      hasEnded = true
      for (const id of waiting.keys()) fail(id, GONE)
      resolve()
    }
    child.on("error", end).on("exit", end)
  })
  child.stdin.on("error", () => {})

  const request = <Result>(method: string, params: Values, signal?: AbortSignal): Promise<Result> =>
    new Promise((resolve, reject) => {
      if (hasEnded || signal?.aborted) return reject(new Error(hasEnded ? GONE : "Cancelled."))
      const id = ++lastId
      const cancel = (): void => {
        send({ method: "notifications/cancelled", params: { requestId: id } })
        fail(id, "Cancelled.")
      }
      waiting.set(id, ({ result, error }) => {
        waiting.delete(id)
        signal?.removeEventListener("abort", cancel)
        return error ? reject(new Error(error.message)) : resolve(result as Result)
      })
      signal?.addEventListener("abort", cancel)
      send({ id, method, params })
    })

  const list = (): Promise<unknown> =>
    request<{ tools: ReadonlyArray<Tool> }>("tools/list", {}).then(({ tools }) =>
      listener.tools(tools, instructions),
    )

  const heard = (frame: Frame): void => {
    const { id, method, params = {} } = frame
    if (method === undefined) waiting.get(id)?.(frame)
    else if (method === "c3/job") listener.job(params)
    else if (method === "notifications/tools/list_changed") listed = list().catch(() => {})
    // The answer is the receipt for a fetch, so the host must have its result first.
    else if (method === "ping" && id !== undefined) setImmediate(send, { id, result: {} })
  }
  readFrames(child.stdout, heard, () => {})

  const clientInfo = { name: "c3-extension", version: "1" }
  const hello = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo }
  let listed: Promise<unknown> = request<{ instructions?: string }>("initialize", hello)
    .then((result) => {
      instructions = result.instructions ?? ""
      send({ method: "notifications/initialized" })
      return list()
    })
    .catch(() => {})
  return {
    /** Settles once the host has been given the latest tools, or cannot be. */
    hasTools: (): Promise<unknown> => listed,
    call: async (name: string, input: unknown, signal?: AbortSignal) => {
      type Result = { content: ReadonlyArray<{ text?: string }>; isError?: boolean }
      const { content, isError } = await request<Result>("tools/call", { name, arguments: input }, signal)
      return { text: content.map(({ text }) => text).join("\n"), isError: isError === true }
    },
    close: (): Promise<void> => {
      child.kill()
      return ended
    },
  }
}

/** Asks for the tools with a connection that is no session. There are none if the broker cannot be started. */
export const listTools = async (launch: Launch) => {
  let found = { tools: [] as ReadonlyArray<Tool>, instructions: "" }
  const client = startClient(launch, process.cwd(), {
    tools: (tools, instructions) => (found = { tools, instructions }),
    job: () => {},
  })
  await Promise.race([client.hasTools(), pause(LISTING_MS, undefined, { ref: false })])
  void client.close()
  return found
}
