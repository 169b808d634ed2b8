// Makes a session of each terminal of one Codex home, and runs a worker for each.
import type { Hello } from "@c3/core/ports/Hello"
import type { HostLink } from "@c3/core/ports/HostLink"
import type { SessionInfo } from "@c3/core/ports/Session"
import { makeWorkers, type Next } from "@c3/core/runtime/Workers"
import { isAlive } from "@c3/util/Processes"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect, Predicate } from "effect"
import { makeJobQueue } from "../../shared/JobQueue.ts"
import type { Client } from "../protocol/Client.ts"
import { type Incoming, type Thread, threadOf } from "../protocol/Protocol.ts"
import { type Servers, type Shared, watchServers } from "./Servers.ts"
import type { ThreadRepo } from "./ThreadRepo.ts"
import { openThread, type ThreadSession } from "./ThreadSession.ts"

export const CODEX = { host: "codex", label: "Codex" }
const MAX_NESTING = 16

export const sessionIdOf = (threadId: string): string => `codex:${threadId}`

interface Entry {
  readonly session: ThreadSession
  /** What it lives in: the shared server, or the process behind an adapter. */
  readonly owner: Shared | Hello
}

const isLoaded = ({ status }: Thread): boolean => status.type !== "notLoaded"
/** Codex also opens threads for work of its own, such as writing a title. */
const isAtADesk = ({ ephemeral, source }: Thread): boolean =>
  !ephemeral && source !== "exec" && !Predicate.hasProperty(source, "subAgent")
const read = (client: Client, threadId: string): Effect.Effect<Thread, Refusal> =>
  Effect.map(client.call("thread/read", { threadId }), ({ thread }) => thread)

const rootOf = Effect.fnUntraced(function* (
  client: Client,
  thread: Thread,
): Effect.fn.Return<Thread, Refusal> {
  let root = thread
  for (let depth = 0; root.parentThreadId; depth++) {
    if (depth === MAX_NESTING) return yield* refuse("its subagents are nested too deeply")
    root = yield* read(client, root.parentThreadId)
  }
  return root
})

export const watchThreads = Effect.fnUntraced(function* (
  link: HostLink["Type"],
  repo: ThreadRepo,
  home: string,
) {
  const discovery = yield* makeJobQueue
  const adopting = yield* Effect.makeSemaphore(1)
  const entries = new Map<string, Entry>()
  /** For each open thread that c3 has looked at, its root, and its name if it is a subagent. */
  const lineage = new Map<string, { readonly root: string; readonly subagent: string | undefined }>()
  const ignored = new Set<string>()
  let joined: Shared | undefined

  const discover = (job: Effect.Effect<unknown, Refusal>): Effect.Effect<void> =>
    discovery.later(
      Effect.catchAll(job, ({ message }) => Effect.logDebug(`Skipped a Codex thread: ${message}`)),
    )

  const workers = yield* makeWorkers(
    "Codex thread",
    Effect.fnUntraced(function* (id: string): Effect.fn.Return<Next> {
      const entry = entries.get(id)
      const next = entry ? yield* entry.session.step : "idle"
      if (next !== "ended") return next
      if (entries.get(id) === entry) entries.delete(id)
      // It may have been resumed while its session was ending.
      if (joined) yield* discover(consider(joined, id))
      return "idle"
    }),
    (id) => ({ session: sessionIdOf(id) }),
  )

  const adopt = Effect.fnUntraced(
    function* (thread: Thread, owner: Shared | Hello): Effect.fn.Return<ThreadSession, Refusal> {
      const known = entries.get(thread.id)
      if (known) return known.session
      const shared = !("instance" in owner)
      const info: SessionInfo = {
        ...CODEX,
        id: sessionIdOf(thread.id),
        pid: shared ? owner.pid : owner.parentPid,
        cwd: thread.cwd,
        interactive: !thread.ephemeral && (shared || thread.source !== "exec"),
        reportsAnswers: true,
      }
      const reported = (yield* repo.find(thread.id))?.reported ?? null
      if (shared && owner !== joined) return yield* refuse("the connection to Codex was lost")
      const session = yield* openThread(link, repo, {
        info,
        record: { id: thread.id, home, adapter: shared ? null : owner.pid, reported },
        shared: shared ? owner.client : undefined,
        reader: servers.reader,
        wake: workers.wake(thread.id),
        wakeNow: () => discovery.add(workers.wake(thread.id)),
      })
      entries.set(thread.id, { session, owner })
      yield* shared && !isLoaded(thread) ? session.close : workers.wake(thread.id)
      return session
    },
    adopting.withPermits(1),
    Effect.uninterruptible,
  )

  const consider = Effect.fnUntraced(function* (shared: Shared, id: string): Effect.fn.Return<void, Refusal> {
    if (ignored.has(id)) return
    const thread = yield* read(shared.client, id)
    if (!isLoaded(thread)) return
    const root = (yield* rootOf(shared.client, thread)).id
    const subagent = root === id ? undefined : (thread.agentNickname ?? "a subagent")
    lineage.set(id, { root, subagent })
    if (root === id)
      return isAtADesk(thread) ? yield* Effect.asVoid(adopt(thread, shared)) : void ignored.add(id)
    const params = { threadId: id, status: thread.status }
    yield* (
      entries.get(root)?.session.hear({ method: "thread/status/changed", params }, subagent) ?? Effect.void
    )
  })

  const heard = (message: Incoming): Effect.Effect<void> => {
    const id = threadOf(message)
    const { root = id, subagent } = lineage.get(id) ?? {}
    const entry = entries.get(root)
    if (message.method === "thread/closed") [lineage, ignored].forEach((it) => it.delete(id))
    if (entry) return entry.owner === joined ? entry.session.hear(message, subagent) : Effect.void
    const opens = message.method === "thread/started" || message.method === "thread/status/changed"
    return joined && opens ? discover(consider(joined, id)) : Effect.void
  }

  const survey = Effect.fnUntraced(function* (shared: Shared) {
    for (const { id, adapter } of yield* repo.inHome(home))
      if (adapter === null || !isAlive(adapter))
        yield* read(shared.client, id).pipe(
          Effect.flatMap((thread) => adopt(thread, shared)),
          Effect.ignore,
        )
    const { data } = yield* shared.client.call("thread/loaded/list", {})
    // Twice, because a subagent counts only once its root is a session.
    for (const id of [...data, ...data]) if (!entries.has(id)) yield* Effect.ignore(consider(shared, id))
  })

  const ownedBy = (owner: Shared | Hello): Array<[string, Entry]> =>
    [...entries].filter(([, it]) => it.owner === owner)

  const servers: Servers = yield* watchServers(home, {
    unreadable: link.unreadable,
    heard: (message) => Effect.suspend(() => heard(message)),
    joined: (shared) => Effect.suspend(() => discover(survey((joined = shared)))),
    lost: Effect.fnUntraced(function* (shared) {
      if (joined === shared) joined = undefined
      lineage.clear()
      ignored.clear()
      for (const [id, { session }] of ownedBy(shared)) {
        entries.delete(id)
        yield* session.disconnect
      }
    }, adopting.withPermits(1)),
  })

  return {
    /** Returns the session that a tool call belongs to, or nothing when there is no app-server to ask. */
    sessionFor: Effect.fnUntraced(function* (threadId: string, adapter: Hello) {
      const shared = yield* servers.shared
      const client = shared?.client ?? (yield* Effect.orElseSucceed(servers.reader, () => undefined))
      if (!client) return undefined
      // The answer also comes after every event that led up to the call.
      const root = yield* rootOf(client, yield* read(client, threadId))
      const session = yield* adopt(root, shared && isLoaded(root) ? shared : adapter)
      yield* session.caughtUp
      return session.connection
    }, Effect.scoped),

    /** Picks up the threads outside the shared server that this adapter served before the broker restarted. */
    adapterCame: Effect.fnUntraced(
      function* (adapter: Hello) {
        for (const { id } of (yield* repo.inHome(home)).filter((it) => it.adapter === adapter.pid)) {
          yield* servers.shared
          yield* adopt(yield* read(yield* servers.reader, id), adapter)
        }
      },
      Effect.scoped,
      Effect.ignore,
    ),

    adapterLeft: (adapter: Hello) =>
      Effect.suspend(() => Effect.forEach(ownedBy(adapter), ([, it]) => it.session.close)),
    claimsChanged: Effect.suspend(() => Effect.forEach(entries.values(), (it) => it.session.claimChanged)),
  }
})

export type Threads = Effect.Effect.Success<ReturnType<typeof watchThreads>>
