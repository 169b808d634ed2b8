import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"
import { type ChildProcessByStdio, spawn, type SpawnOptionsWithoutStdio } from "node:child_process"
import type { EventEmitter } from "node:events"
import { connect } from "node:net"
import { createInterface } from "node:readline"
import type { Readable, Writable } from "node:stream"
import type { Transport } from "./Client.ts"

const ready = (source: EventEmitter, event: string, failure: string): Effect.Effect<void, Refusal> =>
  Effect.async((resume) => {
    source.once(event, () => resume(Effect.void))
    source.on("error", ({ message }: Error) => resume(refuse(`${failure} (${message})`)))
  })

/** The shared server speaks WebSocket on a Unix socket. */
export const overSocket = (path: string): Transport =>
  Effect.fnUntraced(function* ({ received, closed }) {
    // A broker that never meets Codex never loads it.
    const { WebSocket } = yield* Effect.promise(() => import("ws"))
    const options = {
      createConnection: () => connect(path),
      perMessageDeflate: false,
      handshakeTimeout: 10_000,
    }
    const socket = yield* Effect.acquireRelease(
      Effect.sync(() =>
        new WebSocket("ws://localhost/", options)
          .on("message", (data: Buffer) => received(data.toString()))
          .on("close", closed)
          .on("error", closed),
      ),
      (it) => Effect.sync(() => it.terminate()),
    )
    yield* ready(socket, "open", "Codex's shared server is not running")
    return (text) => socket.send(text)
  })

/** An app-server of c3's own speaks in lines. */
export const overPipes =
  (child: ChildProcessByStdio<Writable, Readable, Readable | null>): Transport =>
  ({ received, closed }) =>
    Effect.sync(() => {
      child.on("error", closed).on("close", closed).stdin.on("error", closed)
      createInterface(child.stdout).on("line", received)
      return (text) => void child.stdin.write(`${text}\n`)
    })

/** Starts one that ends with the scope. */
export const overStdio = (
  program: string,
  args: ReadonlyArray<string>,
  options: SpawnOptionsWithoutStdio,
): Transport =>
  Effect.fnUntraced(function* (peer) {
    const child = yield* Effect.acquireRelease(
      Effect.sync(() =>
        spawn(program, args, { ...options, stdio: ["pipe", "pipe", "ignore"] }).on("error", peer.closed),
      ),
      (it) => Effect.sync(() => it.stdin.end() && it.kill()),
    )
    if (child.pid === undefined) return yield* refuse(`${program} could not be started`)
    return yield* overPipes(child)(peer)
  })
