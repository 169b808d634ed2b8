// Talks to the mod, the script that c3's plugin runs inside Claude Code. It polls for jobs, and posts notices.
import { Activity } from "@c3/core/ports/Session"
import { Empty } from "@c3/core/runtime/Endpoints"
import { operation } from "@c3/core/runtime/Operation"
import { Paths } from "@c3/core/runtime/Paths"
import { readText } from "@c3/util/JsonFile"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Context, Deferred, Duration, Effect, Layer, Option, Schema } from "effect"
import { keyFile } from "../install/Marketplace.ts"

/** What the mod in `apps/claude-plugin` can be asked to do. It outlives upgrades, so only add to this. */
const Job = Schema.Struct({
  id: Schema.String,
  action: Schema.Literal("submit", "interrupt", "compact", "new", "end-task"),
  /** The prompt to submit, or the id of the task to end. */
  text: Schema.optional(Schema.String),
})
type Job = typeof Job.Type

const Notice = Schema.Union(
  Schema.Struct({
    kind: Schema.Literal("done"),
    id: Schema.String,
    action: Job.fields.action,
    failure: Schema.optional(Schema.String),
  }),
  Schema.Struct({
    kind: Schema.Literal("running"),
    tool: Schema.String,
    input: Schema.Record({ key: Schema.String, value: Schema.Unknown }),
  }),
  Schema.Struct({ kind: Schema.Literal("progress"), event: Activity }),
  Schema.Struct({ kind: Schema.Literal("mode"), mode: Schema.String }),
)
export type Notice = typeof Notice.Type

/** Well inside the mod's own timeout for a request. */
const POLL_LENGTH = Duration.minutes(4)
const POLL_GAP = Duration.seconds(2)
/** The mod may call before its session's adapter has connected. */
const CONNECT_WAIT = Duration.seconds(30)

/** The driver's end of the mod in one process. `appeared` gets the permission mode, where the host tells the mod. */
export const makeMod = (
  appeared: (mode: string | undefined) => Effect.Effect<void>,
  noticed: (notice: Notice) => Effect.Effect<void>,
) => {
  const polling = Effect.unsafeMakeLatch()
  const results = new Map<string, Deferred.Deferred<void, Refusal>>()
  let waiter: Deferred.Deferred<Job | undefined> | undefined
  let working = new Set<string>()
  let present = false

  const endPoll = (job: Job | undefined): Effect.Effect<boolean> =>
    Effect.suspend(() => {
      const current = waiter
      waiter = undefined
      polling.unsafeClose()
      return current ? Deferred.succeed(current, job) : Effect.succeed(false)
    })

  const finish = (id: string, failure: string | undefined): void => {
    const result = results.get(id)
    results.delete(id)
    working.delete(id)
    if (result) Deferred.unsafeDone(result, failure === undefined ? Effect.void : refuse(failure))
  }

  return {
    present: (): boolean => present,
    holds: (id: string): boolean => working.has(id),
    hangUp: endPoll(undefined),
    notify: (notice: Notice): Effect.Effect<void> =>
      Effect.tap(noticed(notice), () => notice.kind === "done" && finish(notice.id, notice.failure)),

    /** Hands over a job, and returns an effect that waits for its end. Fails if the mod does not poll for it. */
    start: Effect.fnUntraced(function* (job: Job) {
      const result = yield* Deferred.make<void, Refusal>()
      while (!waiter)
        if (Option.isNone(yield* Effect.timeoutOption(polling.await, POLL_GAP))) {
          present = false
          return yield* refuse("The mod has stopped answering.")
        }
      results.set(job.id, result)
      working.add(job.id)
      yield* endPoll(job)
      return Deferred.await(result)
    }),

    poll: Effect.fnUntraced(function* (held: ReadonlyArray<string>, mode: string | undefined) {
      const mine = yield* Deferred.make<Job | undefined>()
      yield* endPoll(undefined)
      // A reloaded mod has forgotten its jobs, and a reply that was lost never reached it.
      for (const id of working)
        if (!held.includes(id)) finish(id, "The mod was reloaded before it had finished.")
      working = new Set(held)
      waiter = mine
      yield* polling.open
      if (!present) {
        present = true
        yield* appeared(mode)
      }
      return yield* Deferred.await(mine).pipe(
        Effect.timeoutOption(POLL_LENGTH),
        Effect.map(Option.getOrUndefined),
        Effect.ensuring(Effect.suspend(() => (waiter === mine ? endPoll(undefined) : Effect.void))),
      )
    }),
  }
}

export type Mod = ReturnType<typeof makeMod>

const makeMods = Effect.map(Effect.makeLatch(), (added) => {
  const byPid = new Map<number, Mod>()
  return {
    find: Effect.fnUntraced(
      function* (pid: number) {
        for (;;) {
          const mod = byPid.get(pid)
          if (mod) return mod
          yield* added.await
        }
      },
      Effect.timeoutFail({
        duration: CONNECT_WAIT,
        onTimeout: () => refuse("This session's c3 server is not connected. Reconnect it with /mcp."),
      }),
    ),
    /** The calls from this process wait until this has run, and are served until the scope closes. */
    add: Effect.fnUntraced(function* (pid: number, mod: Mod) {
      yield* Effect.addFinalizer(() =>
        Effect.tap(mod.hangUp, () => byPid.get(pid) === mod && byPid.delete(pid)),
      )
      byPid.set(pid, mod)
      yield* added.release
    }),
  }
})

/** The mods of the connected sessions, by their hosts' pids. */
export class Mods extends Context.Tag("c3/hosts/claude/Mods")<
  Mods,
  Effect.Effect.Success<typeof makeMods>
>() {
  static readonly layer = Layer.effect(Mods, makeMods)
}

/** Answers carry the plugin's key, by which the mod knows that they come from c3. */
export const readKey = Effect.flatMap(Paths, (paths) => readText(keyFile(paths)))

const Text = Schema.optional(Schema.String)

export const modOperations = [
  operation({
    name: "claude-mod-poll",
    // `working` lists the jobs that the mod holds and has not reported as done.
    input: Schema.Struct({ pid: Schema.Number, working: Schema.Array(Schema.String), mode: Text }),
    output: Schema.Struct({ job: Schema.optional(Job), key: Text }),
    run: Effect.fnUntraced(function* ({ pid, working, mode }) {
      const key = yield* readKey
      const mod = yield* (yield* Mods).find(pid)
      return { job: yield* mod.poll(working, mode), key }
    }),
  }),
  operation({
    name: "claude-mod-notify",
    input: Schema.Struct({ pid: Schema.Number, notice: Notice }),
    output: Empty,
    run: Effect.fnUntraced(function* ({ pid, notice }) {
      const mod = yield* (yield* Mods).find(pid)
      return yield* Effect.as(mod.notify(notice), {})
    }),
  }),
]
