// A thread has one writer at a time. c3 is that only while it has to be, so that a terminal can resume the thread.
import { crashed, type Launch, runnerError } from "@c3/core/ports/Runner"
import type { Refusal } from "@c3/util/Refusal"
import { Duration, Effect, FiberHandle, Schedule } from "effect"
import type { Client } from "../protocol/Client.ts"
import type { Result } from "../protocol/Protocol.ts"
import { threadError, ThreadTaken } from "./Errors.ts"
import { PROFILE } from "./Profile.ts"
import type { Overrides } from "./Settings.ts"

/** The shared server keeps a thread for a minute after its terminal has quit. */
const WRITER_WAIT = Schedule.spaced("1 second").pipe(Schedule.upTo("75 seconds"))
/** How long a terminal that was turned away has for its second try, before c3 may write again. */
const TERMINAL_WAIT = Duration.seconds(60)
const CLOSING_WAIT = Duration.seconds(15)
const LAST_CALL_WAIT = Duration.seconds(2)

const NO_PROFILE = "This Codex does not take c3's permission profile. Update it: npm install -g @openai/codex"
const TAKEN = 'Its conversation is open in another Codex. Close that one, or say "attach to c3" in it.'

interface Hooks {
  /** Runs each time that the thread has been started, forked or resumed. */
  readonly opened: (result: Result<"thread/start">) => Effect.Effect<void, Refusal>
  /** Makes a sandboxed thread read-only, and returns once Codex has done so. */
  readonly endWriting: (threadId: string) => Effect.Effect<void, Refusal>
  /** Returns when a terminal asks for the thread while c3 has it. */
  readonly asks: (threadId: string) => Effect.Effect<void>
  /** Runs then. */
  readonly giveWay: Effect.Effect<unknown>
}

export const makeThreadLock = Effect.fnUntraced(function* (
  client: Client,
  { resume, sandbox }: Launch,
  settings: Effect.Effect<Overrides>,
  { opened, endWriting, asks, giveWay }: Hooks,
) {
  const closed = Effect.unsafeMakeLatch(true)
  const watch = yield* FiberHandle.make()
  let id = resume?.fork ? undefined : resume?.conversation
  let held = false
  let wanted = false
  /** Codex saves nothing of a thread before its first turn, so closing it would lose it. */
  let isBlank = resume === undefined
  const isWanted = (): boolean => wanted

  const yieldWhenAsked = Effect.fnUntraced(function* (threadId: string) {
    do {
      yield* asks(threadId)
      wanted = true
      yield* Effect.zipRight(giveWay, Effect.sleep(TERMINAL_WAIT))
      wanted = false
    } while (held)
  })

  const watchTerminals = (threadId: string): Effect.Effect<unknown> =>
    FiberHandle.run(watch, Effect.interruptible(yieldWhenAsked(threadId)))

  const open = Effect.fnUntraced(function* (overrides: Overrides) {
    if (isWanted()) return yield* new ThreadTaken()
    const threadId = id ?? resume?.conversation
    const opening =
      threadId === undefined
        ? client.call("thread/start", { ...overrides, ephemeral: false })
        : client.call(id ? "thread/resume" : "thread/fork", { ...overrides, threadId, excludeTurns: true })
    return yield* Effect.mapError(opening, threadError)
  })

  // A terminal that resumes the thread knows no profile of c3's, and must not inherit its network.
  if (sandbox)
    yield* Effect.addFinalizer(() =>
      held && id
        ? Effect.ignore(Effect.timeout(Effect.interruptible(endWriting(id)), LAST_CALL_WAIT))
        : Effect.void,
    )

  const release = Effect.gen(function* () {
    if (!held || !id || isBlank) return
    const running = yield* client.call("thread/backgroundTerminals/list", { threadId: id })
    if (running.data.length > 0 && !isWanted()) return
    if (sandbox) yield* Effect.ignore(endWriting(id))
    yield* client.call("thread/unsubscribe", { threadId: id })
    held = false
    yield* Effect.when(FiberHandle.clear(watch), () => !isWanted())
  }).pipe(Effect.ignore)

  const take = Effect.gen(function* () {
    if (isWanted()) yield* release
    if (held && id) return id
    yield* Effect.ignore(Effect.timeout(closed.await, CLOSING_WAIT))
    const overrides = yield* settings
    const result = yield* open(overrides).pipe(
      Effect.retry({ while: ({ _tag }) => _tag === "ThreadTaken", schedule: WRITER_WAIT }),
      Effect.catchTag("ThreadTaken", () => runnerError("missing", TAKEN)),
    )
    const { thread, activePermissionProfile } = result
    // A Codex from before profiles would run with whatever sandbox its own settings name.
    if (activePermissionProfile?.id !== overrides.permissions)
      return yield* runnerError("missing", NO_PROFILE)
    // This keeps the profile's denials, and drops its name, which no terminal would know.
    if (overrides.permissions === PROFILE)
      yield* client.call("thread/settings/update", {
        threadId: thread.id,
        sandboxPolicy: { type: "readOnly" },
      })
    closed.unsafeClose()
    held = true
    id = thread.id
    yield* opened(result)
    if (!isBlank) yield* watchTerminals(id)
    return id
  }).pipe(Effect.catchTag("Refusal", crashed))

  return {
    /** Open it when the server says that the thread has closed. */
    closed,
    id: () => id,
    /** A terminal waits for the thread. */
    isWanted,
    /** Starts, forks or resumes the thread if need be, and returns its id. */
    take,
    /** The same, for a turn. */
    takeForTurn: Effect.tap(take, (threadId) =>
      isBlank ? ((isBlank = false), watchTerminals(threadId)) : Effect.void,
    ),
    /** Closes the thread, unless that would end a command left running and no terminal waits. */
    release,
  }
})

export type ThreadLock = Effect.Effect.Success<ReturnType<typeof makeThreadLock>>
