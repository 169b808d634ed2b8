// Starts an ACP agent, and exchanges JSON-RPC with it through the protocol's SDK.
import { crashed, runnerError, RunnerError } from "@c3/core/ports/Runner"
import { Effect, Predicate } from "effect"
import { Readable, Writable } from "node:stream"
import { setImmediate } from "node:timers/promises"
import { aborted } from "../../shared/Aborted.ts"
import type { Message, Preset, Start } from "./Preset.ts"

interface Listener {
  /** Gets each frame first, since the SDK drops an update that does not fit its own schema. */
  readonly arrived: (frame: unknown) => void
  readonly notified: (notification: Message) => void
  /** Undefined answers that the method is unknown. `withdrawn` fires when the agent no longer waits. */
  readonly requested: (request: Message, withdrawn: AbortSignal) => Promise<object | undefined>
}

const AUTH_REQUIRED = -32000

/** The protocol has a code only for a missing login. Any other error has only its text, which is matched here. */
const explain = ({ label, login }: Preset, method: string, error: unknown): RunnerError => {
  const { code, message, data } = Predicate.isObject(error) ? (error as Record<string, unknown>) : {}
  const said = [message, Predicate.isString(data) ? data : JSON.stringify(data)].filter(Boolean).join(": ")
  const all = `${String(code)} ${said}`
  if (code === AUTH_REQUIRED || /\b401\b|unauthori[sz]ed|API key not valid/i.test(all))
    return runnerError("logged-out", `${label} cannot use its login (${said}). ${login}`)
  const isGone =
    method === "session/load" && /not found|invalid session|no (such|previous) session/i.test(said)
  const isLimit = /\b429\b|(rate|usage).limit|quota|too many requests/i.test(all)
  const reason = isGone ? "no-conversation" : isLimit ? "usage-limit" : "crashed"
  return runnerError(reason, `${label} said: ${said}`)
}

/** With no file or terminal capability on offer, the agent runs its own tools. */
export const connect = Effect.fnUntraced(function* (preset: Preset, start: Start, listener?: Listener) {
  // A broker that runs no such agent never loads it.
  const sdk = yield* Effect.promise(() => import("@agentclientprotocol/sdk"))
  const more = preset.prepare && (yield* preset.prepare(start))
  const { process, exited: processEnded } = start.program.spawn(
    [...preset.args, ...(more?.args ?? [])],
    more?.env,
  )
  const app = sdk
    .client({ name: "c3" })
    .onNotification("*", ({ method, params }) => listener?.notified({ method, params }))
    .onRequest("*", async ({ method, params, signal }) => {
      const result = await listener?.requested({ method, params }, signal)
      return result ?? Promise.reject(sdk.RequestError.methodNotFound(method))
    })
  const output = Readable.toWeb(process.stdout) as ReadableStream<Uint8Array>
  const { readable, writable } = sdk.ndJsonStream(Writable.toWeb(process.stdin), output)
  const watched = new TransformStream({
    transform: (frame, next) => {
      listener?.arrived(frame)
      next.enqueue(frame)
    },
  })
  const { agent, signal } = yield* Effect.acquireRelease(
    Effect.sync(() => app.connect({ readable: readable.pipeThrough(watched), writable })),
    (connection) => Effect.sync(() => connection.close()),
  )
  // The SDK may not have read the last words of a process that has ended. An orphan may keep its output open.
  const exited = processEnded.pipe(
    Effect.zipLeft(Effect.timeoutOption(aborted(signal), "2 seconds")),
    Effect.zipLeft(Effect.promise(() => setImmediate())),
  )
  const died = Effect.flatMap(exited, (why) => crashed(`${preset.label} stopped: ${why}`))

  const call = <A>(method: string, send: () => Promise<A>): Effect.Effect<A, RunnerError> =>
    Effect.tryPromise({
      // The SDK may settle an answer before it has run the handlers of earlier notifications.
      try: () => send().finally(setImmediate),
      catch: (error) => explain(preset, method, error),
    }).pipe(
      Effect.catchIf(
        () => signal.aborted,
        (error) => Effect.timeoutFail(died, { duration: "2 seconds", onTimeout: () => error }),
      ),
      Effect.raceFirst(died),
    )

  const { agentCapabilities: can } = yield* call("initialize", () =>
    agent.request("initialize", { protocolVersion: sdk.PROTOCOL_VERSION, clientCapabilities: {} }),
  )
  return {
    exited,
    isClosed: () => signal.aborted || process.exitCode !== null || process.signalCode !== null,
    capabilities: { load: can?.loadSession === true, list: Boolean(can?.sessionCapabilities?.list) },
    /** Returns only after the listener has had all that came before the answer. */
    request: (method: string, params: object): Effect.Effect<unknown, RunnerError> =>
      call(method, () => agent.request(method, params)),
    notify: (method: string, params: object) =>
      Effect.ignore(Effect.tryPromise(() => agent.notify(method, params))),
  }
})

export type Connection = Effect.Effect.Success<ReturnType<typeof connect>>
