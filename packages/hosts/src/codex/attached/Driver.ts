import type { Hello } from "@c3/core/ports/Hello"
import type { HostDriver, HostGateway } from "@c3/core/ports/HostDriver"
import { type Connection } from "@c3/core/ports/SessionState"
import { Hooks } from "@c3/core/runtime/Hooks"
import { SessionHub } from "@c3/core/turns/SessionHub"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"
import { codexHome, HOME_VARIABLE } from "../protocol/Home.ts"
import { makeRecords } from "./Records.ts"
import { CODEX, sessionIdOf, type Threads, watchThreads } from "./Threads.ts"

const NO_SERVER = "Codex's shared server is not running, and `codex` is not on c3's PATH"

/** With no app-server to ask, a thread can still fetch and reply. */
const connectPullOnly = Effect.fnUntraced(function* (
  hub: SessionHub["Type"],
  threadId: string,
  { cwd, parentPid }: Hello,
) {
  const why = `${NO_SERVER}, so c3 cannot control it. Do that at the desk instead.`
  const connection = yield* hub.connect(
    { ...CODEX, id: sessionIdOf(threadId), pid: parentPid, cwd, interactive: true, reportsAnswers: false },
    { deliver: () => refuse(why), controls: { whyNot: () => why }, answer: () => Effect.succeed(false) },
  )
  yield* connection.report({ _tag: "ReachChanged", reach: { mode: "pull", reason: NO_SERVER } })
  yield* connection.report({ _tag: "Identified", conversation: threadId })
  return connection
})

/** Codex starts an adapter only when a tool is called, so the adapter is no session: it carries calls for one. */
export const makeCodexDriver = Effect.gen(function* () {
  const context = yield* Effect.context<Effect.Effect.Context<ReturnType<typeof watchThreads>>>()
  const [records, hooks, hub] = yield* Effect.all([makeRecords, Hooks, SessionHub])
  const opening = yield* Effect.makeSemaphore(1)
  const homes = new Map<string, Threads>()

  /** A home is watched only once a Codex in it has started c3's adapter. */
  const threadsIn = Effect.fnUntraced(function* (home: string): Effect.fn.Return<Threads> {
    const known = homes.get(home)
    if (known) return known
    yield* records.addHome(home)
    const threads = yield* Effect.provide(watchThreads(home), context)
    homes.set(home, threads)
    return threads
  }, opening.withPermits(1))

  yield* hooks.on("started", () => Effect.flatMap(records.homes, Effect.forEach(threadsIn)))
  yield* hooks.on("routeChanged", () =>
    homes.size > 0 ? Effect.forEach(homes.values(), (it) => it.claimsChanged) : Effect.void,
  )

  return {
    ...CODEX,
    recognises: ({ client }) => client.name === "codex-mcp-client",
    connect: Effect.fn("Codex.connect")(function* ({ hello }) {
      const threads = yield* threadsIn(hello.env[HOME_VARIABLE] ?? codexHome(hello.env))
      const pullOnly = new Map<string, Connection>()
      if (hello.reconnect) yield* Effect.forkScoped(threads.adapterCame(hello))
      return {
        info: { cwd: hello.cwd, interactive: true, reportsAnswers: true },
        sessionFor: Effect.fnUntraced(function* ({
          meta: { threadId },
        }): Effect.fn.Return<Connection, Refusal> {
          if (typeof threadId !== "string")
            return yield* refuse("This Codex does not say which conversation is calling. Update Codex.")
          const connection =
            pullOnly.get(threadId) ??
            (yield* Effect.mapError(threads.sessionFor(threadId, hello), ({ message }) =>
              refuse(
                `c3 cannot find this conversation (${message}). Try again, or run \`c3 install codex\`.`,
              ),
            ))
          if (connection) return connection
          return yield* Effect.tap(connectPullOnly(hub, threadId, hello), (it) => pullOnly.set(threadId, it))
        }),
        beforeEnd: Effect.zipRight(
          threads.adapterLeft(hello),
          Effect.suspend(() => Effect.forEach(pullOnly.values(), (it) => it.end, { discard: true })),
        ),
      } satisfies HostGateway
    }),
  } satisfies HostDriver
})
