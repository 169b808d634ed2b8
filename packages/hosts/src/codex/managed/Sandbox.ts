// Runs a managed Codex's commands in Codex's own sandbox, with the network only while an allowed command runs.
import { type Launch, type Runner, runnerError } from "@c3/core/ports/Runner"
import { isInside } from "@c3/util/Containment"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { ON_WINDOWS, SYSTEM } from "@c3/util/system/Platform"
import { preview } from "@c3/util/Text"
import { Duration, Effect, Record } from "effect"
import { type Table, table } from "../../shared/FolderSettings.ts"
import type { JobQueue } from "../../shared/JobQueue.ts"
import { protectedPathsOf } from "../../shared/ProtectedPaths.ts"
import type { Client } from "../protocol/Client.ts"
import type { Notification } from "../protocol/Protocol.ts"
import { startServer } from "./Server.ts"

export const OFFLINE = "c3-sandbox"
const ONLINE = "c3-sandbox-online"

const SWITCH_WAIT = Duration.seconds(5)

export const CONFINED_NOTE =
  "Commands run in a sandbox. They can write in the project and in $TMPDIR, but not in /tmp or .git, and have no network. " +
  'Use "require_escalated", with a justification, only for a command that needs more: the user must then allow it. ' +
  "It can then write anywhere, and reach the network through the HTTP and SOCKS proxies in its environment, but has no SSH agent. " +
  "If it still meets a read-only file system, as one does that a rule of the user's allows, point its caches at $TMPDIR. " +
  "Key files stay unreadable."

const probe = Effect.fnUntraced(function* (client: Client): Effect.fn.Return<void, Refusal> {
  if (ON_WINDOWS) return yield* refuse("c3 does not use Codex's sandbox on Windows.")
  const { exitCode, stderr } = yield* Effect.catchAll(
    client.call("command/exec", { command: ["/bin/sh", "-c", ":"], sandboxPolicy: { type: "readOnly" } }),
    ({ message }) => Effect.succeed({ exitCode: 1, stderr: message }),
  )
  if (exitCode === 0) return
  const advice =
    SYSTEM === "linux"
      ? "Install bubblewrap, and allow it user namespaces, which containers and AppArmor often forbid."
      : "Update Codex."
  return yield* refuse(`Codex's sandbox does not start here (${preview(stderr, 200)}). ${advice}`)
})

export const checkSandbox: NonNullable<Runner["checkSandbox"]> = (program) =>
  startServer(program).pipe(
    Effect.mapError(({ message }) => refuse(message)),
    Effect.flatMap(({ client }) => probe(client)),
    Effect.scoped,
  )

/** Fails if the sandbox does not work. */
export const makeSandbox = Effect.fnUntraced(
  function* (client: Client, { writable, temp }: NonNullable<Launch["sandbox"]>, jobs: JobQueue) {
    yield* probe(client)
    const guarded = (yield* protectedPathsOf(writable)).filter((path) =>
      writable.some((it) => isInside(it, path)),
    )
    const inOrder = (yield* Effect.makeSemaphore(1)).withPermits(1)
    /** The allowed commands that still run, and the threads that may have the network. */
    const [commands, online] = [new Set<string>(), new Set<string>()]

    const switched = Effect.unsafeMakeLatch()
    const profiles = new Map<string, string | undefined>()

    /** Codex answers before it has switched. Never call this in a job, since a later one brings the confirmation. */
    const select = Effect.fnUntraced(
      function* (threadId: string, permissions: string) {
        yield* client.call("thread/settings/update", { threadId, permissions })
        while (profiles.get(threadId) !== permissions) yield* switched.await
      },
      Effect.interruptible,
      Effect.timeout(SWITCH_WAIT),
    )

    const goOffline = Effect.gen(function* () {
      for (const threadId of commands.size === 0 ? online : [])
        if (yield* Effect.isSuccess(select(threadId, OFFLINE))) online.delete(threadId)
    }).pipe(inOrder)

    return {
      /**
       * `base` is the profile that only reads. Codex's proxy stays on even with no host allowed: without it Codex
       * forbids every socket call, which breaks Node's child processes, asyncio and any test that listens.
       */
      configFrom: (base: Table): Table => {
        const writes = Object.fromEntries([...writable, temp].map((path) => [path, "write"]))
        const reads = Object.fromEntries(guarded.map((path) => [path, "read"]))
        const denied = Record.filter(table(table(base.network).domains), (access) => access === "deny")
        const profile = (allowed: Table): Table => ({
          ...base,
          filesystem: { ...reads, ...table(base.filesystem), ...writes },
          network: { enabled: true, allow_local_binding: true, domains: { ...allowed, ...denied } },
        })
        return {
          permissions: { [OFFLINE]: profile({}), [ONLINE]: profile({ "*": "allow" }) },
          // With more access on offer, a command that a rule allows could name any, and get it unasked.
          features: {
            network_proxy: true,
            exec_permission_approvals: false,
            request_permissions_tool: false,
          },
          "shell_environment_policy.set.TMPDIR": temp,
        }
      },
      /** Whether a command that starts now could reach the network. */
      isOnline: Effect.suspend(() =>
        online.size === 0
          ? Effect.succeed(false)
          : Effect.map(Effect.zipRight(jobs.caughtUp, goOffline), () => online.size > 0),
      ),
      /** Codex cannot ask by host, and its proxy is the whole thread's, so this opens it until the command ends. */
      letOut: (threadId: string, itemId: string): Effect.Effect<void> =>
        Effect.suspend(() => {
          commands.add(itemId)
          online.add(threadId)
          return Effect.ignore(select(threadId, ONLINE))
        }).pipe(inOrder),
      notified: ({ method, params }: Notification): Effect.Effect<void> =>
        Effect.suspend(() => {
          if (method === "thread/settings/updated") {
            profiles.set(params.threadId, params.threadSettings.activePermissionProfile?.id)
            return switched.release
          }
          // A subagent starts with its parent's profile.
          if (method === "turn/started" && online.size > 0 && !profiles.has(params.threadId))
            online.add(params.threadId)
          if (method === "thread/closed") [online, profiles].forEach((it) => it.delete(params.threadId))
          return method === "item/completed" && commands.delete(params.item.id)
            ? jobs.fork(goOffline)
            : Effect.void
        }),
      turnEnded: Effect.suspend(
        () => (commands.clear(), online.size > 0 ? jobs.fork(goOffline) : Effect.void),
      ),
    }
  },
  Effect.mapError(({ message }) => runnerError("missing", message)),
)

export type Sandbox = Effect.Effect.Success<ReturnType<typeof makeSandbox>>
