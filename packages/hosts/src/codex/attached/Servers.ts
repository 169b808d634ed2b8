// Stays connected to the shared server of one Codex home, whenever that is in use.
import type { ReportUnreadable } from "@c3/core/ports/HostChanges"
import { makeWorkers, type Next } from "@c3/core/runtime/Workers"
import { findProgram } from "@c3/util/Programs"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Duration, Effect, Either, Exit, ExecutionStrategy, FiberSet, RcRef, Scope } from "effect"
import { existsSync, type FSWatcher, lstatSync, readdirSync, watch } from "node:fs"
import { basename, dirname, join } from "node:path"
import { type Client, connectClient } from "../protocol/Client.ts"
import { sharedSocket } from "../protocol/Home.ts"
import type { Incoming } from "../protocol/Protocol.ts"
import { overSocket, overStdio } from "../protocol/Transports.ts"

export const NO_SERVER = "Codex's shared server is not running, and `codex` is not on c3's PATH"

const REDIAL = Duration.seconds(1)
/** For when the file system cannot be watched, or a server that is in use does not answer. */
const LOOK_AGAIN = Duration.seconds(60)
const KEEP_READER = Duration.seconds(30)

export interface Shared {
  readonly client: Client
  readonly pid: number
}

export interface Servers {
  /** The shared server, if one runs. */
  readonly shared: Effect.Effect<Shared | undefined>
  /** Any server at all, for the queue and the history, which are on disk. */
  readonly reader: Effect.Effect<Client, Refusal, Scope.Scope>
}

interface Watcher {
  readonly unreadable: ReportUnreadable
  readonly joined: (shared: Shared) => Effect.Effect<void>
  readonly heard: (message: Incoming) => Effect.Effect<void>
  readonly lost: (shared: Shared) => Effect.Effect<void>
}

/** Holds a file for each open conversation. */
const locksOf = (home: string): string => join(home, "thread-writer-locks")

/**
 * The server names itself to the model's vendor after the first client that greets it. That must be the person's
 * terminal and not c3, so c3 waits until a conversation has been opened since the server started.
 */
const isInUse = (home: string): boolean =>
  Either.try(() => {
    const started = lstatSync(sharedSocket(home)).mtimeMs
    const locks = locksOf(home)
    const isNew = (name: string): boolean =>
      !name.startsWith(".") &&
      (lstatSync(join(locks, name), { throwIfNoEntry: false })?.mtimeMs ?? 0) >= started
    return !existsSync(locks) || readdirSync(locks).some(isNew)
  }).pipe(Either.getOrElse(() => false))

/** Watches a folder or, until it exists, its parent. */
const watchFolder = (folder: string, changed: () => void): Array<FSWatcher> =>
  Either.try(() => [
    (existsSync(folder)
      ? watch(folder, { persistent: false }, changed)
      : watch(dirname(folder), { persistent: false }, (_, name) => name === basename(folder) && changed())
    ).on("error", changed),
  ]).pipe(Either.getOrElse(() => []))

export const watchServers = Effect.fnUntraced(function* (
  home: string,
  watcher: Watcher,
): Effect.fn.Return<Servers, never, Scope.Scope> {
  const parent = yield* Effect.scope
  const fork = yield* FiberSet.makeRuntime()
  const dialling = yield* Effect.makeSemaphore(1)
  let current: Shared | undefined
  let watches: Array<FSWatcher> = []
  let stopping = false

  const dial = Effect.gen(function* () {
    const client = yield* connectClient(
      overSocket(sharedSocket(home)),
      (it) => void fork(watcher.heard(it)),
      { unreadable: watcher.unreadable },
    )
    const diagnostics = yield* Effect.orElseSucceed(client.call("server/diagnostics", {}), () => undefined)
    return { client, pid: diagnostics?.process.id ?? 0 }
  })
  const shared = Effect.gen(function* () {
    if (current || !existsSync(sharedSocket(home))) return current
    const scope = yield* Scope.fork(parent, ExecutionStrategy.sequential)
    const close = Scope.close(scope, Exit.void)
    const server = yield* Scope.extend(dial, scope).pipe(
      Effect.onError(() => close),
      Effect.orElseSucceed(() => undefined),
    )
    if (!server) return undefined
    current = server
    yield* watcher.joined(server)
    fork(
      Effect.gen(function* () {
        yield* server.client.closed
        if (stopping) return
        current = undefined
        yield* Effect.all([close, watcher.lost(server), Effect.delay(wake, REDIAL)])
      }),
    )
    return server
  }).pipe(dialling.withPermits(1))

  const unwatch = (): void => watches.splice(0).forEach((it) => it.close())
  const workers = yield* makeWorkers<string>(
    "The watch on Codex in",
    Effect.fnUntraced(function* (): Effect.fn.Return<Next> {
      unwatch()
      if (current) return "idle"
      const folders = [dirname(sharedSocket(home)), locksOf(home)]
      watches = folders.flatMap((it) => watchFolder(it, () => void fork(wake)))
      if (isInUse(home)) return (yield* shared) ? "again" : LOOK_AGAIN
      return watches.length === folders.length ? "idle" : LOOK_AGAIN
    }),
  )
  const wake: Effect.Effect<void> = workers.wake(home)
  yield* Effect.addFinalizer(() => Effect.sync(() => ((stopping = true), unwatch())))

  const own: RcRef.RcRef<Client, Refusal> = yield* RcRef.make({
    idleTimeToLive: KEEP_READER,
    acquire: Effect.gen(function* () {
      const { PATH, HOME } = process.env
      const program = findProgram("codex", process.env)
      if (!program) return yield* refuse(NO_SERVER)
      const options = { cwd: home, env: { PATH, HOME, CODEX_HOME: home } }
      const client = yield* connectClient(overStdio(program, ["app-server"], options), () => {})
      const forget = Effect.andThen(client.closed, () => void fork(RcRef.invalidate(own)))
      yield* Effect.forkScoped(Effect.interruptible(forget))
      return client
    }),
  })

  yield* wake
  return { shared, reader: Effect.suspend(() => (current ? Effect.succeed(current.client) : RcRef.get(own))) }
})
