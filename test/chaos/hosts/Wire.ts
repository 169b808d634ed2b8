import type { WireFrame } from "@c3/testkit/WireClient"
import { connect, type Socket } from "node:net"
import { join } from "node:path"
import { createInterface } from "node:readline"
import { attach, nextName, orders, readNote, takeIn, witness } from "./Witness.ts"

/** An adapter on wire v1. It attaches once, so its claim and its cards have to outlive every broker. */
export const runWireHost = async (): Promise<void> => {
  let socket: Socket | undefined
  let whenConnected: Array<() => void> = []
  /** By id, or else by the op of the answer. Undefined is given when the connection ends first. */
  const waiting = new Map<string, (frame: WireFrame | undefined) => void>()
  /** By request id. Every session counts from 1, so a verdict that went astray would run something. */
  const open = new Map<string, string>()
  let lastRequestId = 0
  let work = Promise.resolve()

  const send = (frame: WireFrame): void => void socket?.write(`${JSON.stringify(frame)}\n`)
  const exchange = async (key: string, ...frames: Array<WireFrame>): Promise<WireFrame | undefined> => {
    while (!socket) await new Promise<void>((resume) => whenConnected.push(resume))
    frames.forEach(send)
    return new Promise((resolve) => waiting.set(key, resolve))
  }

  const askPermission = async (): Promise<void> => {
    const [request_id, request] = [String(++lastRequestId), nextName("request")]
    witness({ kind: "asking", request })
    open.set(request_id, request)
    const frame = { op: "permission_request", request_id, tool_name: "Bash", preview: request }
    // The request has no answer of its own, but one to a later frame shows that it was read.
    while (open.has(request_id) && !(await exchange("topics_list", frame, { op: "list_topics" })));
  }

  const reply = async (): Promise<void> => {
    const answer = nextName("answer")
    witness({ kind: "answering", answer })
    const result = await exchange(answer, {
      op: "tool_call",
      id: answer,
      name: "reply",
      args: { text: answer },
    })
    witness({ kind: "replied", answer, outcome: !result ? "unknown" : result.error ? "refused" : "accepted" })
  }

  const pushed = ({ inbound, covered, delivery_token }: WireFrame): void => {
    witness({ kind: "offered" })
    const rows: Array<{ Text: string }> = inbound.Merged ?? [inbound]
    const notes = rows.map(({ Text }) => readNote(Text, inbound.PossibleRepeat === true))
    takeIn(notes)
    send({ op: "inbound_delivered", update_id: inbound.MessageID, ok: true, count: covered, delivery_token })
    if (notes.some(({ card }) => card)) work = work.then(askPermission)
    work = work.then(reply)
  }

  const decided = ({ request_id, behavior }: WireFrame): void => {
    const request = open.get(request_id)
    if (!request) return
    open.delete(request_id)
    witness({ kind: "verdict", request, choice: behavior === "allow" ? "Allow" : "Deny" })
    if (behavior === "allow") witness({ kind: "ran", request })
  }

  const dial = (): void => {
    const next = connect(join(process.env.C3_HOME as string, "run", "c3.sock"))
    const capabilities = orders.checksTools ? ["checks_tools"] : []
    next.write(
      `${JSON.stringify({ op: "hello", cli: "quill", pid: process.pid, cwd: process.cwd(), capabilities })}\n`,
    )
    createInterface({ input: next })
      .on("error", () => {})
      .on("line", (line) => {
        const frame = JSON.parse(line) as WireFrame
        if (frame.op === "inbound") return pushed(frame)
        if (frame.op === "permission_verdict") return decided(frame)
        if (frame.op === "hello_ack") {
          socket = next
          witness({ kind: "connected" })
          for (const resume of whenConnected) resume()
          whenConnected = []
        }
        waiting.get(frame.id ?? frame.op)?.(frame)
        waiting.delete(frame.id ?? frame.op)
      })
    next.on("error", () => {})
    next.on("close", () => {
      socket = undefined
      for (const resolve of waiting.values()) resolve(undefined)
      waiting.clear()
      setTimeout(dial, 250)
    })
  }

  dial()
  await attach(async (steal) => {
    const answer = await exchange("attached", { op: "attach", name: orders.route, steal })
    return !answer ? "unknown" : answer.ok ? "attached" : "refused"
  }, orders.steal)
}
