// Talks to the mod, the script that c3's plugin runs inside Claude Code. It polls for jobs, and posts notices.
import { Activity } from "@c3/core/ports/Session"
import { Empty } from "@c3/core/runtime/Endpoints"
import { operation } from "@c3/core/runtime/Operation"
import { Paths } from "@c3/core/runtime/Paths"
import { readText } from "@c3/util/JsonFile"
import { randomId } from "@c3/util/RandomId"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Context, Deferred, Duration, Effect, Layer, Option, Schema } from "effect"
import { Values } from "../../shared/Decoder.ts"
import { keyFile } from "../install/Marketplace.ts"

const Text = Schema.optional(Schema.String)

/** What the mod in `apps/claude-plugin` can be asked to do. It outlives upgrades, so only add to this. */
const Job = Schema.Struct({
  id: Schema.String,
  action: Schema.Union(
    Schema.Literal("submit", "interrupt", "compact", "new", "end-task"),
    // Only for a mod that is `current`.
    Schema.Literal(
      "command",
      "commands",
      "facts",
      "models",
      "model",
      "effort",
      "mode",
      "explain",
      "show",
      "ask",
    ),
  ),
  /** What it acts on, such as the prompt to submit or the name of the command to run. */
  text: Text,
  args: Text,
})
type Job = typeof Job.Type

const Notice = Schema.Union(
  Schema.Struct({
    kind: Schema.Literal("done"),
    id: Schema.String,
    action: Job.fields.action,
    failure: Text,
    value: Schema.optional(Schema.Unknown),
  }),
  Schema.Struct({
    kind: Schema.Literal("running"),
    tool: Schema.String,
    input: Values,
  }),
  Schema.Struct({ kind: Schema.Literal("progress"), event: Activity }),
  Schema.Struct({ kind: Schema.Literal("mode", "mode-refused"), mode: Schema.String }),
  Schema.Struct({ kind: Schema.Literal("facts"), facts: Schema.Unknown }),
  Schema.Struct({ kind: Schema.Literal("typing") }),
  /** The edit waits for the answer. */
  Schema.Struct({
    kind: Schema.Literal("editing"),
    id: Schema.String,
    tool: Schema.String,
    path: Schema.String,
    bySubagent: Schema.Boolean,
  }),
  Schema.Struct({ kind: Schema.Literal("edited"), path: Schema.String }),
)
export type Notice = typeof Notice.Type

const AFTER_ESC =
  "Someone pressed Esc at the terminal, so Claude Code runs no command until someone types there. Ordinary messages still reach it."

const inPlainWords = (failure: string): string =>
  failure.includes("nobody has sent input") ? AFTER_ESC : failure

/** For a job that the host does at once. */
const QUICK_JOB = Duration.seconds(5)
const NO_ANSWER = "Claude Code is not answering. Try again in a moment."
/** Well inside the mod's own timeout for a request. */
const POLL_LENGTH = Duration.minutes(4)
const POLL_GAP = Duration.seconds(2)
/** The mod may call before its session's adapter has connected. */
const CONNECT_WAIT = Duration.seconds(30)

interface Listener {
  /** The mod has first called, or was loaded afresh. It gets the permission mode, where the host tells the mod. */
  readonly appeared: (mode: string | undefined) => Effect.Effect<void>
  readonly noticed: (notice: Notice) => Effect.Effect<void>
  /** Serves /c3:attach, /c3:detach or /c3:status. Undefined leaves it to the model. */
  readonly command: (name: DeskCommand, args: string) => Effect.Effect<string | undefined>
  readonly isAttached: () => boolean
}

const DeskCommand = Schema.Literal("attach", "detach", "status")
type DeskCommand = typeof DeskCommand.Type

/** The driver's end of the mod in one process. */
export const makeMod = ({ appeared, noticed, command, isAttached }: Listener) => {
  const polling = Effect.unsafeMakeLatch()
  const results = new Map<string, Deferred.Deferred<unknown, Refusal>>()
  let waiter: Deferred.Deferred<Job | undefined> | undefined
  let working = new Set<string>()
  let present = false
  let instance: string | undefined

  const endPoll = (job: Job | undefined): Effect.Effect<boolean> =>
    Effect.suspend(() => {
      const current = waiter
      waiter = undefined
      polling.unsafeClose()
      return current ? Deferred.succeed(current, job) : Effect.succeed(false)
    })

  const finish = (id: string, failure: string | undefined, value?: unknown): void => {
    const result = results.get(id)
    results.delete(id)
    working.delete(id)
    if (result)
      Deferred.unsafeDone(
        result,
        failure === undefined ? Effect.succeed(value) : refuse(inPlainWords(failure)),
      )
  }

  /** Hands over a job, and returns an effect that waits for its end. Fails if the mod does not poll for it. */
  const start = Effect.fnUntraced(function* (job: Job) {
    const result = yield* Deferred.make<unknown, Refusal>()
    while (!waiter)
      if (Option.isNone(yield* Effect.timeoutOption(polling.await, POLL_GAP))) {
        present = false
        return yield* refuse(NO_ANSWER)
      }
    results.set(job.id, result)
    working.add(job.id)
    yield* endPoll(job)
    return Deferred.await(result)
  })

  return {
    present: (): boolean => present,
    /** A terminal may still run the mod of an earlier c3. */
    current: (): boolean => present && instance !== undefined,
    holds: (id: string): boolean => working.has(id),
    hangUp: endPoll(undefined),
    command,
    isAttached,
    notify: (notice: Notice): Effect.Effect<void> =>
      Effect.tap(
        noticed(notice),
        () => notice.kind === "done" && finish(notice.id, notice.failure, notice.value),
      ),
    start,

    /** Has the mod do a job, and returns the job's value. */
    run: (job: Omit<Job, "id">, limit: Duration.Duration = QUICK_JOB): Effect.Effect<unknown, Refusal> =>
      Effect.suspend(() => Effect.flatten(start({ id: randomId(), ...job }))).pipe(
        Effect.timeoutFail({ duration: limit, onTimeout: () => refuse(NO_ANSWER) }),
      ),

    poll: Effect.fnUntraced(function* (
      held: ReadonlyArray<string>,
      mode: string | undefined,
      caller?: string,
    ) {
      const mine = yield* Deferred.make<Job | undefined>()
      yield* endPoll(undefined)
      // A reloaded mod has forgotten its jobs, and a reply that was lost never reached it.
      for (const id of working)
        if (!held.includes(id))
          finish(id, "Claude Code reloaded its plugins before it had finished. Try again.")
      working = new Set(held)
      waiter = mine
      yield* polling.open
      if (!present || caller !== instance) {
        present = true
        instance = caller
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

export const modOperations = [
  operation({
    name: "claude-mod-poll",
    // `working` lists the jobs that the mod holds and has not reported as done.
    input: Schema.Struct({
      pid: Schema.Number,
      working: Schema.Array(Schema.String),
      mode: Text,
      instance: Text,
    }),
    output: Schema.Struct({ job: Schema.optional(Job), attached: Schema.Boolean, key: Text }),
    run: Effect.fnUntraced(function* ({ pid, working, mode, instance }) {
      const key = yield* readKey
      const mod = yield* (yield* Mods).find(pid)
      return { job: yield* mod.poll(working, mode, instance), attached: mod.isAttached(), key }
    }),
  }),
  operation({
    name: "claude-mod-command",
    input: Schema.Struct({ pid: Schema.Number, name: DeskCommand, args: Schema.String }),
    output: Schema.Struct({ text: Text, key: Text }),
    run: Effect.fnUntraced(function* ({ pid, name, args }) {
      const mod = yield* Effect.timeoutOption((yield* Mods).find(pid), QUICK_JOB)
      return {
        key: yield* readKey,
        text: Option.isSome(mod) ? yield* mod.value.command(name, args) : undefined,
      }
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
