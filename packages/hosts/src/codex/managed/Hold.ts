import { type Launch, RunnerError } from "@c3/core/ports/Runner"
// Opens a Codex thread for each turn and lets go of it afterwards, so that a terminal can resume it.
import { refuse } from "@c3/util/Refusal"
import { Duration, Effect, FiberHandle, Schedule, type Scope } from "effect"
import type { Client } from "../protocol/Client.ts"
import { PROFILE } from "./Profile.ts"
import { crashed } from "./Server.ts"
import type { Overrides } from "./Settings.ts"

/** The shared server keeps a thread for a minute after its terminal has quit. */
const WRITER_WAIT = Schedule.spaced("1 second").pipe(Schedule.upTo("75 seconds"))
/** How long a terminal that was turned away has for its second try, before c3 may write again. */
const TERMINAL_WAIT = Duration.seconds(60)
const CLOSING_WAIT = Duration.seconds(15)

/** A thread has one writer at a time. c3 is that only while it has to be, so that a terminal can resume it. */
export interface Hold {
  readonly id: () => string | undefined
  /** A terminal waits for it. */
  readonly isWanted: () => boolean
  /** Starts, forks or resumes the thread if need be, and gives its id. */
  readonly take: Effect.Effect<string, RunnerError>
  /** Lets go, unless that would end a command left running and no terminal waits. */
  readonly release: Effect.Effect<void>
  /** To be opened when the server says that the thread has closed. */
  readonly closed: Effect.Latch
}

const NO_PROFILE = "This Codex does not take c3's permission profile. Update it: npm install -g @openai/codex"

const isTaken = ({ message }: { readonly message: string }): boolean => message.includes("active writer")

const explain = (refusal: { readonly message: string }): RunnerError => {
  if (refusal.message === NO_PROFILE) return new RunnerError({ reason: "missing", message: NO_PROFILE })
  if (isTaken(refusal))
    return new RunnerError({
      reason: "missing",
      message: 'Its conversation is open in another Codex. Close that one, or say "attach to c3" in it.',
    })
  return /no rollout found|invalid (thread|session) id|is archived/i.test(refusal.message)
    ? new RunnerError({ reason: "no-conversation", message: refusal.message })
    : crashed(refusal)
}

export interface Rival {
  readonly asks: (threadId: string) => Effect.Effect<void>
  /** Runs when a terminal asks for the thread while c3 has it. */
  readonly giveWay: Effect.Effect<unknown>
}

export const makeHold = Effect.fnUntraced(function* (
  client: Client,
  { resume }: Launch,
  settings: Effect.Effect<Overrides>,
  { asks, giveWay }: Rival,
): Effect.fn.Return<Hold, never, Scope.Scope> {
  const closed = Effect.unsafeMakeLatch(true)
  const watch = yield* FiberHandle.make()
  let id = resume?.fork ? undefined : resume?.conversation
  let held = false
  let wanted = false
  const isWanted = (): boolean => wanted

  const yieldWhenAsked = Effect.fnUntraced(function* (threadId: string) {
    do {
      yield* asks(threadId)
      wanted = true
      yield* Effect.zipRight(giveWay, Effect.sleep(TERMINAL_WAIT))
      wanted = false
    } while (held)
  })

  const open = (overrides: Overrides) => {
    if (isWanted()) return refuse("a terminal is about to be its active writer")
    const threadId = id ?? resume?.conversation
    return threadId === undefined
      ? client.call("thread/start", { ...overrides, ephemeral: false })
      : client.call(id ? "thread/resume" : "thread/fork", { ...overrides, threadId, excludeTurns: true })
  }

  const release = Effect.gen(function* () {
    if (!held || !id) return
    const running = yield* client.call("thread/backgroundTerminals/list", { threadId: id })
    if (running.data.length > 0 && !isWanted()) return
    yield* client.call("thread/unsubscribe", { threadId: id })
    held = false
    yield* Effect.when(FiberHandle.clear(watch), () => !isWanted())
  }).pipe(Effect.ignore)

  const take = Effect.gen(function* () {
    if (isWanted()) yield* release
    if (held && id) return id
    yield* Effect.ignore(Effect.timeout(closed.await, CLOSING_WAIT))
    const overrides = yield* settings
    const { thread, activePermissionProfile } = yield* Effect.retry(
      Effect.suspend(() => open(overrides)),
      {
        while: isTaken,
        schedule: WRITER_WAIT,
      },
    )
    // A Codex from before profiles would run with whatever sandbox its own settings name.
    if (activePermissionProfile?.id !== overrides.permissions) return yield* refuse(NO_PROFILE)
    // This keeps the profile's denials, and drops its name, which no terminal would know.
    if (overrides.permissions === PROFILE)
      yield* client.call("thread/settings/update", {
        threadId: thread.id,
        sandboxPolicy: { type: "readOnly" },
      })
    closed.unsafeClose()
    held = true
    yield* FiberHandle.run(watch, Effect.interruptible(yieldWhenAsked(thread.id)))
    return (id = thread.id)
  }).pipe(Effect.mapError(explain))

  return { closed, id: () => id, isWanted, take, release }
})
