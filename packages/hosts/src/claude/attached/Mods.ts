import { Activity } from "@c3/core/ports/Session"
import { Empty, endpoint, Endpoints } from "@c3/core/runtime/Endpoints"
import { Paths } from "@c3/core/runtime/Paths"
import { readText } from "@c3/util/JsonFile"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Deferred, Duration, Effect, Option, Schema, type Scope } from "effect"
import { keyFile } from "../install/Marketplace.ts"

/** What the mod in `apps/claude-plugin` can be asked to do. It outlives upgrades, so only add to this. */
const Job = Schema.Struct({
  id: Schema.String,
  action: Schema.Literal("submit", "interrupt", "compact", "new", "end-task"),
  /** The prompt to submit, or the id of the task to end. */
  text: Schema.optional(Schema.String),
})
export type Job = typeof Job.Type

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

const Poll = endpoint(
  "claude-mod-poll",
  // `working` lists the jobs that the mod holds and has not reported as done.
  Schema.Struct({
    pid: Schema.Number,
    working: Schema.Array(Schema.String),
    mode: Schema.optional(Schema.String),
  }),
  Schema.Struct({ job: Schema.optional(Job), key: Schema.optional(Schema.String) }),
)
const Notify = endpoint("claude-mod-notify", Schema.Struct({ pid: Schema.Number, notice: Notice }), Empty)

/** Well inside the mod's own timeout for a request. */
const POLL_LENGTH = Duration.minutes(4)
const POLL_GAP = Duration.seconds(2)
/** The mod may call before its session's adapter has connected. */
const CONNECT_WAIT = Duration.seconds(30)

export interface ModListener {
  /** `mode` is the permission mode, where the host tells the mod. */
  readonly appeared: (mode: string | undefined) => Effect.Effect<void>
  readonly noticed: (notice: Notice) => Effect.Effect<void>
}

/** The mod inside one Claude Code process. */
export interface Mod {
  readonly present: () => boolean
  readonly holds: (id: string) => boolean
  /** Hands over a job, and gives an effect that waits for its end. Fails if the mod does not call for it. */
  readonly start: (job: Job) => Effect.Effect<Effect.Effect<void, Refusal>, Refusal>
  /** The mod's calls wait until this has run. */
  readonly listen: (listener: ModListener) => Effect.Effect<void, never, Scope.Scope>
}

interface Line {
  readonly poll: (working: ReadonlyArray<string>, mode: string | undefined) => Effect.Effect<Job | undefined>
  readonly notify: (notice: Notice) => Effect.Effect<void>
}

/** Serves the mods' endpoints, and gives a function that makes the driver's end for a host's pid. */
export const makeMods = Effect.gen(function* () {
  const endpoints = yield* Endpoints
  const paths = yield* Paths
  const lines = new Map<number, Line>()
  const connected = yield* Effect.makeLatch()

  const lineTo = (pid: number): Effect.Effect<Line, Refusal> =>
    Effect.gen(function* () {
      for (;;) {
        const line = lines.get(pid)
        if (line) return line
        yield* connected.await
      }
    }).pipe(
      Effect.timeoutFail({
        duration: CONNECT_WAIT,
        onTimeout: () => refuse("This session's c3 server is not connected. Reconnect it with /mcp."),
      }),
    )

  yield* endpoints.serve(Poll, ({ pid, working, mode }) =>
    Effect.gen(function* () {
      const key = yield* readText(keyFile(paths))
      return { job: yield* (yield* lineTo(pid)).poll(working, mode), key }
    }),
  )
  yield* endpoints.serve(Notify, ({ pid, notice }) =>
    Effect.flatMap(lineTo(pid), (line) => Effect.as(line.notify(notice), {})),
  )

  return Effect.fnUntraced(function* (pid: number): Effect.fn.Return<Mod> {
    const polling = yield* Effect.makeLatch()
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

    const lineFor = (listener: ModListener): Line => ({
      poll: Effect.fnUntraced(function* (held, mode) {
        const mine = yield* Deferred.make<Job | undefined>()
        yield* endPoll(undefined)
        // A reloaded mod has forgotten its jobs, and a reply that was lost never reached it.
        for (const id of working)
          if (!held.includes(id)) yield* finish(id, "The mod was reloaded before it had finished.")
        working = new Set(held)
        waiter = mine
        yield* polling.open
        if (!present) {
          present = true
          yield* listener.appeared(mode)
        }
        return yield* Deferred.await(mine).pipe(
          Effect.timeoutOption(POLL_LENGTH),
          Effect.map(Option.getOrUndefined),
          Effect.ensuring(Effect.suspend(() => (waiter === mine ? endPoll(undefined) : Effect.void))),
        )
      }),
      notify: (notice) =>
        Effect.zipRight(
          listener.noticed(notice),
          Effect.suspend(() => (notice.kind === "done" ? finish(notice.id, notice.failure) : Effect.void)),
        ),
    })

    const finish = (id: string, failure: string | undefined): Effect.Effect<unknown> => {
      const result = results.get(id)
      results.delete(id)
      working.delete(id)
      if (!result) return Effect.void
      return failure === undefined
        ? Deferred.succeed(result, undefined)
        : Deferred.fail(result, refuse(failure))
    }

    return {
      present: () => present,
      holds: (id) => working.has(id),
      start: Effect.fnUntraced(function* (job) {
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
      listen: (listener) =>
        Effect.acquireRelease(
          Effect.suspend(() => {
            const line = lineFor(listener)
            lines.set(pid, line)
            return Effect.as(connected.release, line)
          }),
          (line) =>
            Effect.suspend(() => {
              if (lines.get(pid) === line) lines.delete(pid)
              return endPoll(undefined)
            }),
        ),
    }
  })
})
