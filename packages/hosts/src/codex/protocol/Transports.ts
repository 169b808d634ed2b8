// The ways to reach a Codex app-server: its shared socket, or a child's pipes.
import { refuse, type Refusal } from "@c3/util/Refusal"
import { signalChild, startProcess } from "@c3/util/system/Spawn"
import { Effect } from "effect"
import type { ChildProcessByStdio, SpawnOptionsWithoutStdio } from "node:child_process"
import { connect } from "node:net"
import type { Readable, Writable } from "node:stream"
import { onLines } from "../../shared/Lines.ts"
import type { Transport } from "./Client.ts"

/** The shared server speaks WebSocket on a Unix socket. */
export const overSocket = (path: string): Transport =>
  Effect.fnUntraced(function* ({ received, closed }) {
    // Loaded here to keep it out of start-up.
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
    yield* Effect.async<void, Refusal>((resume) => {
      socket.once("open", () => resume(Effect.void))
      socket.on("error", ({ message }) => resume(refuse(`Codex's shared server is not running (${message})`)))
    })
    return (text) => socket.send(text)
  })

/** An app-server that c3 started sends one message per line. */
export const overPipes =
  (child: ChildProcessByStdio<Writable, Readable, Readable | null>): Transport =>
  ({ received, closed }) =>
    Effect.sync(() => {
      child.on("error", closed).on("close", closed).stdin.on("error", closed)
      onLines(child.stdout, received)
      return (text) => void child.stdin.write(`${text}\n`)
    })

/** Starts an app-server that ends with the scope. */
export const overStdio = (
  program: string,
  args: ReadonlyArray<string>,
  options: SpawnOptionsWithoutStdio,
): Transport =>
  Effect.fnUntraced(function* (peer) {
    const child = yield* Effect.acquireRelease(
      Effect.sync(() =>
        startProcess(program, args, { ...options, stdio: ["pipe", "pipe", "ignore"] }).on(
          "error",
          peer.closed,
        ),
      ),
      (it) => Effect.sync(() => it.stdin.end() && signalChild(it, "SIGTERM", false)),
    )
    if (child.pid === undefined) return yield* refuse(`${program} could not be started`)
    return yield* overPipes(child)(peer)
  })
