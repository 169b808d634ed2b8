import { Changes, type WaitOptions } from "@c3/fake-telegram/Changes"
import { once } from "node:events"
import { connect, type Socket } from "node:net"
import { join } from "node:path"
import { createInterface } from "node:readline"
import type { Sandbox } from "./Sandbox.ts"

// oxlint-disable-next-line typescript/no-explicit-any -- tests read any field, and assert on it
export type WireFrame = { readonly op: string } & Record<string, any>

const ANSWERS: Readonly<Record<string, string>> = {
  hello: "hello_ack",
  attach: "attached",
  list_topics: "topics_list",
  tool_call: "tool_result",
  ask_register: "ask_registered",
}

/** An adapter on wire v1. It shares no code with the broker, and never reconnects by itself. */
export class WireClient {
  readonly socket: Socket
  /** Resolves when the connection is gone, whoever ended it. */
  readonly closed: Promise<void>
  /** Frames that nobody has taken yet, oldest first. */
  readonly unread: Array<WireFrame> = []
  /** Takes each push as it arrives, in place of `unread`. */
  onInbound: ((push: WireFrame) => void) | undefined
  readonly #changes = new Changes()
  #lastId = 0

  private constructor(socket: Socket) {
    this.socket = socket.on("error", () => {})
    this.closed = new Promise((resolve) => socket.on("close", () => resolve(this.#changes.announce())))
    createInterface({ input: socket })
      .on("error", () => {})
      .on("line", (line) => {
        // A broker that is killed may leave half a line.
        if (socket.readableEnded) return
        const frame = JSON.parse(line) as WireFrame
        if (frame.op === "inbound" && this.onInbound) return this.onInbound(frame)
        this.unread.push(frame)
        this.#changes.announce()
      })
  }

  /** Connects to the sandbox's broker and sends nothing. */
  static async open(sandbox: Sandbox): Promise<WireClient> {
    const socket = connect(join(sandbox.c3Home, "run", "c3.sock"))
    await once(socket, "connect")
    sandbox.onClose(() => socket.destroy())
    return new WireClient(socket)
  }

  /** Connects and says hello. Clients with the same `cli`, `pid` and `cwd` are one session. */
  static async start(sandbox: Sandbox, hello: object = {}): Promise<WireClient> {
    const client = await WireClient.open(sandbox)
    await client.request("hello", { cli: "quill", pid: process.pid, cwd: sandbox.home, ...hello })
    return client
  }

  send(op: string, fields: object = {}): void {
    this.socket.write(`${JSON.stringify({ op, ...fields })}\n`)
  }

  /** Takes the oldest frame with this op, now or when it comes. Fails at once if the connection ends first. */
  next(op: string, { id, ...options }: WaitOptions & { readonly id?: string } = {}): Promise<WireFrame> {
    let found: WireFrame | undefined
    const take = (): WireFrame | undefined => {
      if (found) return found
      const at = this.unread.findIndex((frame) => frame.op === op && (id === undefined || frame.id === id))
      if (at < 0 && this.socket.closed) throw new Error(`The connection ended before ${op}`)
      return at < 0 ? undefined : (found = this.unread.splice(at, 1)[0])
    }
    return this.#changes.until(take, () => JSON.stringify(this.unread.slice(-5)), { what: op, ...options })
  }

  /** Sends a request, with an id if its op takes one, and gives the answer. */
  request(op: string, fields: object = {}): Promise<WireFrame> {
    const takesId = ["tool_call", "fetch_queue", "retranscribe", "observe"].includes(op)
    const id = takesId ? { id: `r${++this.#lastId}` } : {}
    this.send(op, { ...id, ...fields })
    return this.next(ANSWERS[op] ?? `${op}_result`, id)
  }

  /** A tool's text. Throws its error. */
  async call(name: string, args: object = {}): Promise<string> {
    const { result, error } = await this.request("tool_call", { name, args })
    if (error) throw new Error(error.message)
    return result.content[0].text
  }

  ack({ inbound, covered, delivery_token }: WireFrame, fields: object = {}): void {
    const ack = { update_id: inbound.MessageID, ok: true, count: covered, delivery_token }
    this.send("inbound_delivered", { ...ack, ...fields })
  }

  /** Drops the connection without a `bye`. */
  close(): Promise<void> {
    this.socket.destroy()
    return this.closed
  }
}

/** The text of each row that a push covers. */
export const textsOf = ({ inbound }: WireFrame): Array<string> =>
  ((inbound.Merged ?? [inbound]) as Array<{ Text?: string }>).map(({ Text }) => Text ?? "")
