// Follows a session's transcript, and decides when each turn is over. Hooks only say when to look, and what the
// transcript lacks, so it does no harm if they come late or never.
import { sizeOf } from "@c3/util/LogReader"
import { Clock, Deferred, Duration, Effect, Option, type Scope } from "effect"
import { stillRunning } from "../../shared/StillRunning.ts"
import type { HookInput } from "../protocol/HookInput.ts"
import type { ClaudeProcess } from "./ClaudeProcess.ts"
import type { Receipts } from "./Receipts.ts"
import { isIdle } from "./Status.ts"
import { unendedTurn } from "./Transcript.ts"
import { type Ending, endingInTranscript, makeTurnReader, type Reading } from "./TurnReader.ts"

/** The transcript lags the conversation by up to 0.7 s on a busy machine. */
export const TRANSCRIPT_LAG = Duration.seconds(3)
const LAG_MS = Duration.toMillis(TRANSCRIPT_LAG)
/** An idle host whose turn is still open after this long ended it without a hook. */
const IDLE_GRACE_MS = 2000
/** A host that is still busy this long after a turn's end is running another Stop hook, or background work. */
const STOP_GRACE_MS = 1000
/** An interrupted turn's last rows have no mark. They are written within this time. */
const FLUSH_MS = 400
const QUICK_LOOK = Duration.millis(40)
const SLOW_LOOK = Duration.millis(400)
/** How much of a new transcript is searched for turns that ran before c3 heard of it. */
const TAIL_BYTES = 4 * 1024 * 1024
const KEPT_PROMPTS = 32

/** What hooks have said of one prompt. */
interface Hooked {
  background?: boolean
  end?: { readonly at: number; readonly ending: Ending } | undefined
  /** The transcript has it, or its end has been reported without. */
  known?: boolean
}

interface Stop {
  /** Ends one piece of background work, and returns whether it did. */
  readonly endTask: (task: string) => Effect.Effect<boolean>
  /** What outlived the turn, unless its end has told the chat. */
  readonly note: Deferred.Deferred<string | undefined>
}

const endingOf = (hook: HookInput): Ending => {
  const event = hook.hook_event_name
  return {
    outcome: event === "Stop" ? "answered" : event === "Interrupt" ? "interrupted" : "failed",
    text: hook.last_assistant_message || hook.error,
    ...(event === "Stop" && { backgroundWork: !["", "[]"].includes(hook.background_tasks) }),
  }
}

export const makeTurns = Effect.fnUntraced(function* (host: ClaudeProcess, receipts: Receipts) {
  const { saved } = host
  const hooked = new Map<string, Hooked>()
  const woken = yield* Effect.makeLatch()
  const isReported = host.launch.unhooked === undefined
  let eagerUntil = 0
  let idleSince: number | undefined
  let endSeenAt: number | undefined
  let stop: Stop | undefined
  let lastPrompt: { readonly id: string; readonly at: number } | undefined

  const hooksOf = (promptId: string): Hooked => {
    const known = hooked.get(promptId) ?? {}
    hooked.set(promptId, known)
    for (const old of [...hooked.keys()].slice(0, -KEPT_PROMPTS)) hooked.delete(old)
    return known
  }

  /** The hook's end, unless the turn has gone on since. */
  const hookedEnd = ({ promptId, ending, lastAnswer }: Reading): Hooked["end"] => {
    const { end } = hooksOf(promptId)
    const wasSentBack = !ending && lastAnswer && end?.ending.text.trim().endsWith(lastAnswer.trim())
    return wasSentBack ? undefined : end
  }

  /** `busy` stands in when no hook has said whether background work runs. */
  const close = (turn: Reading, busy: boolean): Ending => {
    const fromHook = hookedEnd(turn)?.ending
    const ending = turn.ending ?? fromHook ?? endingInTranscript(turn)
    hooksOf(turn.promptId).end = undefined
    const backgroundWork = ending.limit ? turn.willContinue : (fromHook?.backgroundWork ?? busy)
    const note = ending.outcome === "interrupted" ? stillRunning([...turn.tasks.values()]) : undefined
    return { ...ending, backgroundWork, note }
  }

  const reader = makeTurnReader({
    ...host,
    report: Effect.fnUntraced(function* (event) {
      if (event._tag === "TurnStarted") [idleSince, endSeenAt] = [undefined, undefined]
      if (event._tag === "TurnStarted" && event.turnId) {
        hooksOf(event.turnId).known = true
        // Reported any later, an earlier turn's end would close this one's cards.
        yield* finishUnseen(Infinity, event.turnId)
      }
      if (isReported) yield* host.report(event)
    }),
    unconfirmed: Effect.map(host.unconfirmed, (tokens) => [...new Set([...tokens, ...receipts.tokens()])]),
    found: (evidence, turnId) => receipts.found(evidence, isReported ? turnId : undefined),
    endingOf: (turn) => close(turn, true),
  })

  /** Whether the turn is over, and all its rows have been read as far as c3 can tell. */
  const isOver = (turn: Reading, now: number): boolean => {
    const status = host.status()
    const idle = status !== undefined && isIdle(status)
    const end = hookedEnd(turn)
    idleSince = idle ? (idleSince ?? now) : undefined
    const isWritten =
      turn.over ||
      turn.ending !== undefined ||
      (end?.ending.outcome === "interrupted" &&
        now - end.at > FLUSH_MS &&
        [...turn.calls.values()].every(({ state }) => state === "done"))
    // Another Stop hook may yet continue it, and only then does the host call c3's.
    const hasEnded = isWritten && (turn.over || idle || end !== undefined)
    endSeenAt = hasEnded ? (endSeenAt ?? now) : undefined
    if (endSeenAt === undefined) return end ? now - end.at > LAG_MS : now - (idleSince ?? now) > IDLE_GRACE_MS
    if (now - endSeenAt > STOP_GRACE_MS) return true
    if (turn.ending?.limit) return turn.willContinue === true
    return idle || status === undefined || (turn.over === true && end?.ending.outcome === "answered")
  }

  const finish = Effect.fnUntraced(function* (turn: Reading) {
    const stopped = stop
    stop = undefined
    if (stopped)
      for (const task of turn.tasks.keys()) if (yield* stopped.endTask(task)) turn.tasks.delete(task)
    const status = host.status()
    const ending = close(turn, status?.status !== "idle")
    const mayGoOn = !turn.over && ending.outcome === "answered" && status?.status === "busy"
    yield* reader.finish({ ...ending, backgroundWork: ending.backgroundWork || mayGoOn })
    if (stopped) yield* Deferred.succeed(stopped.note, saved.turn?.fromChat ? undefined : ending.note)
  })

  /** A turn that the transcript never shows still has its answer in its hook. */
  const finishUnseen = Effect.fnUntraced(function* (now: number, before?: string): Effect.fn.Return<void> {
    for (const [turnId, it] of hooked) {
      if (turnId === before) break
      if (!it.end || now - it.end.at <= LAG_MS || turnId === reader.open()?.promptId) continue
      const { ending } = it.end
      it.end = undefined
      if (it.known || !isReported) continue
      if (it.background) yield* host.report({ _tag: "TurnStarted", origin: "background", turnId })
      yield* host.report({ _tag: "TurnFinished", turnId, ...ending })
    }
  })

  const look = Effect.gen(function* () {
    yield* reader.read
    const now = yield* Clock.currentTimeMillis
    const turn = reader.open()
    if (turn && isOver(turn, now)) yield* finish(turn)
    yield* receipts.review(now - LAG_MS)
    yield* finishUnseen(now)
  })

  const wake = Effect.flatMap(Clock.currentTimeMillis, (now) => {
    eagerUntil = now + LAG_MS
    return woken.open
  })

  const expectsRows = (): boolean =>
    reader.open() !== undefined ||
    receipts.tokens().length > 0 ||
    [...hooked.values()].some(({ end }) => end) ||
    host.status()?.status === "busy"

  /** Whether a hook has told of a turn's start or end that the transcript does not show yet. */
  const isBehind = (now: number): boolean => {
    const turn = reader.open()
    if (turn) return hookedEnd(turn) !== undefined
    return lastPrompt !== undefined && now - lastPrompt.at < LAG_MS && !hooksOf(lastPrompt.id).known
  }

  /** Ends the open turn now, since the host has exited or left the conversation. */
  const leave = Effect.fnUntraced(function* (evenIfUnfinished: boolean) {
    yield* reader.read
    const turn = reader.open()
    if (turn && (evenIfUnfinished || turn.ending || turn.over || hookedEnd(turn))) yield* finish(turn)
    yield* receipts.review(Infinity)
    yield* finishUnseen(Infinity)
  })

  return {
    wake,
    open: reader.open,
    latest: reader.latest,
    /** Run these three in the host's job queue. */
    look,
    exited: leave(false),
    answerCommand: reader.answerCommand,

    /** Looks at the transcript while anything may happen, and runs `then` after each look. */
    follow: (then: Effect.Effect<void>): Effect.Effect<unknown, never, Scope.Scope> =>
      Effect.gen(function* () {
        woken.unsafeClose()
        yield* Effect.zipRight(host.later(Effect.zipRight(look, then)), host.caughtUp)
        if ((yield* Clock.currentTimeMillis) < eagerUntil || (endSeenAt !== undefined && reader.open()))
          yield* Effect.sleep(QUICK_LOOK)
        else yield* expectsRows() ? Effect.timeoutOption(woken.await, SLOW_LOOK) : woken.await
      }).pipe(Effect.forever, Effect.interruptible, Effect.forkScoped),

    /** Waits until the open turn is the one that the host is in. Run it outside the job queue. */
    upToDate: Effect.gen(function* () {
      for (;;) {
        yield* Effect.zipRight(host.later(look), host.caughtUp)
        if (!isBehind(yield* Clock.currentTimeMillis)) return
        yield* Effect.sleep(QUICK_LOOK)
      }
    }).pipe(Effect.timeoutOption(TRANSCRIPT_LAG), Effect.asVoid),

    /** Waits until the transcript has been reported as far as this, or has had its time. Run it in the job queue. */
    readUntil: Effect.fnUntraced(function* <A>(find: (turn: Reading) => A | undefined) {
      const deadline = (yield* Clock.currentTimeMillis) + LAG_MS
      for (;;) {
        yield* reader.read
        const turn = reader.latest()
        const found = turn && find(turn)
        if (found || (yield* Clock.currentTimeMillis) >= deadline) return found
        yield* Effect.sleep(QUICK_LOOK)
      }
    }),

    prompted: Effect.fnUntraced(function* (hook: HookInput) {
      hooksOf(hook.prompt_id).background ??= hook.prompt.startsWith("<task-notification>")
      lastPrompt = { id: hook.prompt_id, at: yield* Clock.currentTimeMillis }
    }),

    ended: Effect.fnUntraced(function* (hook: HookInput) {
      hooksOf(hook.prompt_id).end = { at: yield* Clock.currentTimeMillis, ending: endingOf(hook) }
      // Timers also end unseen, as when they expire.
      if (hook.session_crons === "[]" && hook.prompt_id === reader.open()?.promptId && saved.timers)
        saved.timers = []
    }),

    /** Runs `interrupt`, and has the end of the turn end its background work too. Returns what still runs. */
    stop: Effect.fnUntraced(function* <E>(interrupt: Effect.Effect<void, E>, endTask: Stop["endTask"]) {
      const own = (stop ??= { endTask, note: yield* Deferred.make<string | undefined>() })
      return yield* Effect.zipRight(interrupt, wake).pipe(
        Effect.zipRight(Effect.timeoutOption(Deferred.await(own.note), Duration.times(TRANSCRIPT_LAG, 2))),
        Effect.map(Option.getOrUndefined),
        Effect.ensuring(Effect.sync(() => stop === own && (stop = undefined))),
      )
    }),

    /** Whether what the model is writing now belongs to the turn that core has as the running one. */
    isStreaming: (): boolean => reader.open() !== undefined && !reader.open()?.ending && !reader.next(),

    /** Follows the host to another conversation. Run it in the job queue. */
    identify: Effect.fnUntraced(function* (
      conversation: string,
      transcript: string | undefined,
      switched: boolean,
    ) {
      if (conversation !== saved.conversation) {
        yield* leave(true)
        const since = switched ? undefined : saved.since
        Object.assign(saved, { conversation, transcript })
        const size = sizeOf(host.transcript())
        const tail = Math.max(0, size - TAIL_BYTES)
        if (since !== undefined) reader.moveTo(tail, since)
        else {
          // A terminal that was started with a prompt is in its first turn before c3 hears of it.
          const status = host.status()
          const running = status && !isIdle(status) ? yield* unendedTurn(host.transcript(), tail) : undefined
          reader.moveTo(running?.start ?? size, running?.at ?? (yield* Clock.currentTimeMillis) - LAG_MS)
        }
      }
      yield* host.report({ _tag: "Identified", conversation, switched })
      if (!saved.todos && saved.facts?.todos?.length)
        yield* host.report({ _tag: "FactsChanged", facts: { todos: [] } })
      yield* host.save
    }),
  }
})

export type Turns = Effect.Effect.Success<ReturnType<typeof makeTurns>>
