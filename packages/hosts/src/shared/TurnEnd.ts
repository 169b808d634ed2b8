import { Delivery, FETCH_RESERVATION } from "@c3/core/inbound/Delivery"
import { Inbox } from "@c3/core/inbound/Inbox"
import type { ToolCall } from "@c3/core/ports/HostDriver"
import { MAX_BATCH } from "@c3/core/ports/Session"
import type { SessionState } from "@c3/core/ports/SessionState"
import { endpoint, Endpoints } from "@c3/core/runtime/Endpoints"
import { nodeOf, type Paths } from "@c3/core/runtime/Paths"
import { Sessions } from "@c3/core/sessions/Sessions"
import { Claims } from "@c3/core/turns/Claims"
import { Turns } from "@c3/core/turns/Turns"
import { readLines, sizeOf } from "@c3/util/LogReader"
import { ancestorPids } from "@c3/util/Processes"
import { shellWord } from "@c3/util/Programs"
import type { Refusal } from "@c3/util/Refusal"
import { count } from "@c3/util/Text"
import { Duration, Effect, FiberSet, Option, Schedule, Schema } from "effect"

export const AT_TURN_END = "messages wait for the end of a turn, or for fetch_queue"

const lookForReceipt = Schedule.spaced(Duration.millis(250)).pipe(Schedule.upTo(FETCH_RESERVATION))

/** The command line for a host's hooks file. */
export const hookCommand = (paths: Paths["Type"], host: string, event: string): string =>
  [nodeOf(paths), paths.launcher, "hook", host, event, paths.run].map(shellWord).join(" ")

/** Answers `c3 hook HOST`. Hosts run each other's hooks, so a payload of another shape gets no output. */
export const serveHook = <Payload, Json>(
  host: string,
  schema: Schema.Schema<Payload, Json>,
  handle: (event: string, payload: Payload, pid: number) => Effect.Effect<object | undefined>,
): Effect.Effect<void, never, Endpoints> =>
  Effect.flatMap(Endpoints, ({ serve }) =>
    serve(
      endpoint(
        `hook/${host}`,
        Schema.Struct({ event: Schema.String, pid: Schema.Number, payload: Schema.Unknown }),
        Schema.Struct({ output: Schema.Unknown }),
      ),
      ({ event, pid, payload }) =>
        Option.match(Schema.decodeUnknownOption(schema)(payload), {
          onNone: () => Effect.succeed({ output: undefined }),
          onSome: (own) => Effect.map(handle(event, own, pid), (output) => ({ output })),
        }),
    ),
  )

interface Progress {
  /** The batch that a hook last handed over, until its receipt. */
  handed?: { readonly route: number; readonly token: string; replied: boolean } | undefined
  transcript?: { readonly path: string; position: number } | undefined
  /** A hand-over got no receipt, so from now on the model is asked to fetch. */
  doubted?: boolean
  /** The rows that the model was last asked to fetch. Asking once keeps a turn from going on for ever. */
  askedFor?: string
}

/**
 * Delivery for hosts that cannot be woken, but whose hook can prolong a turn. Printing a batch proves nothing:
 * its receipt is its token in the host's transcript, or in a prompt that the host submits.
 */
export const makeTurnEnd = Effect.fnUntraced(function* (host: string) {
  const delivery = yield* Delivery
  const inbox = yield* Inbox
  const turns = yield* Turns
  const claims = yield* Claims
  const sessions = yield* Sessions
  const watchers = yield* FiberSet.make()
  const known = new WeakMap<SessionState, Progress>()
  const progressOf = (session: SessionState): Progress =>
    known.get(session) ?? (known.set(session, {}).get(session) as Progress)

  const confirm = Effect.fnUntraced(
    function* (session: SessionState, prompt = "") {
      const progress = progressOf(session)
      const tokens = yield* inbox.unconfirmed(session.info.id)
      if (tokens.length === 0) return void (progress.handed = undefined)
      const found = new Set(tokens.filter((token) => prompt.includes(token)))
      const { transcript } = progress
      if (transcript) {
        const from = sizeOf(transcript.path) < transcript.position ? 0 : transcript.position
        transcript.position = yield* readLines(transcript.path, from, (line) =>
          Effect.sync(() => tokens.forEach((token) => line.includes(token) && found.add(token))),
        )
      }
      for (const token of found) {
        yield* turns.received(session, { _tag: "Received", token, transport: "hook" })
        const { handed } = progress
        if (handed?.token !== token) continue
        progress.handed = undefined
        // A host may write its transcript only after the model has answered.
        if (handed.replied) yield* turns.replied(session, handed.route, "")
      }
    },
    (yield* Effect.makeSemaphore(1)).withPermits(1),
  )

  /** Gives the text to go on with, if messages wait. */
  const turnEnded = Effect.fnUntraced(function* (
    session: SessionState,
    transcript: string | null | undefined,
    mayGoOn: boolean,
  ): Effect.fn.Return<string | undefined> {
    const progress = progressOf(session)
    if (transcript) progress.transcript ??= { path: transcript, position: 0 }
    yield* confirm(session)
    if (progress.handed) {
      yield* delivery.finish(progress.handed.route, progress.handed.token)
      Object.assign(progress, { handed: undefined, doubted: true })
    }
    const { route } = session
    if (route === null || !mayGoOn) return undefined
    if (progress.doubted) {
      const rows = yield* delivery.peek(session, route, MAX_BATCH)
      const ids = rows.map(({ id }) => id).join()
      if (rows.length === 0 || progress.askedFor === ids) return undefined
      progress.askedFor = ids
      return `c3 holds ${count(rows.length, "message")} from the user's chat. Call c3's fetch_queue tool with limit "all".`
    }
    const { batch } = yield* delivery.fetch(session, route, MAX_BATCH)
    if (!batch) return undefined
    const handed = (progress.handed = { route, token: batch.token, replied: false })
    progress.transcript = transcript ? { path: transcript, position: sizeOf(transcript) } : undefined
    const watch = Effect.repeat(confirm(session), {
      schedule: lookForReceipt,
      while: () => progress.handed === handed && session.port !== undefined,
    })
    if (transcript) yield* FiberSet.run(watchers, Effect.interruptible(watch))
    return batch.text
  })

  return {
    confirm,
    turnEnded,
    /** The session that holds a topic for this very conversation. */
    holding: (conversation: string): SessionState | undefined =>
      sessions
        .all()
        .find((it) => it.info.host === host && it.conversation === conversation && it.route !== null),
    /** For a conversation with a topic to return to: the one adapter whose host process ran this hook. */
    returningTo: Effect.fnUntraced(function* <Adapter extends { readonly pid: number }>(
      conversation: string,
      hookPid: number,
      adapters: ReadonlyArray<Adapter>,
    ) {
      const recorded = yield* claims.recorded({ info: { host }, conversation })
      if (recorded === undefined) return undefined
      const nearest = (yield* ancestorPids(hookPid)).find((pid) => adapters.some((it) => it.pid === pid))
      const [adapter, rival] = adapters.filter(({ pid }) => pid === nearest)
      return rival ? undefined : adapter
    }),
    aroundTool: (
      session: SessionState,
      { name }: ToolCall,
      run: Effect.Effect<string, Refusal>,
    ): Effect.Effect<string, Refusal> =>
      Effect.tap(Effect.zipRight(confirm(session), run), () => {
        const { handed } = progressOf(session)
        if (handed && name === "reply") handed.replied = true
      }),
  }
})
