// Hands messages to a host through its hook at the end of a turn. Printing a batch proves nothing: its receipt is
// its token in the host's transcript, or in a prompt that the host submits.
import { Delivery, FETCH_RESERVATION } from "@c3/core/inbound/Delivery"
import { InboxRepo } from "@c3/core/inbound/InboxRepo"
import type { TurnEnd } from "@c3/core/ports/HostLink"
import type { RouteId } from "@c3/core/ports/Route"
import { MAX_BATCH } from "@c3/core/ports/Session"
import type { SessionState } from "@c3/core/ports/SessionState"
import { Turns } from "@c3/core/turns/Turns"
import { readLines, sizeOf } from "@c3/util/LogReader"
import { count } from "@c3/util/Text"
import { Duration, Effect, FiberSet, Schedule } from "effect"

const lookForReceipt = Schedule.spaced(Duration.millis(250)).pipe(Schedule.upTo(FETCH_RESERVATION))

interface Progress {
  /** The batch that a hook last handed over, until its receipt. */
  handed?: { readonly route: RouteId; readonly token: string; replied: boolean } | undefined
  transcript?: { readonly path: string; position: number } | undefined
  /** A hand-over got no receipt, so from now on the model is asked to fetch. */
  mustFetch?: boolean
  /** The rows that the model was last asked to fetch. Asking once keeps a turn from going on for ever. */
  askedFor?: string
}

export const makeTurnEnd = Effect.gen(function* () {
  const [delivery, inbox, turns] = yield* Effect.all([Delivery, InboxRepo, Turns])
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

  const next: TurnEnd["next"] = Effect.fnUntraced(function* (session, transcript, mayGoOn) {
    const progress = progressOf(session)
    if (transcript) progress.transcript ??= { path: transcript, position: 0 }
    yield* confirm(session)
    if (progress.handed) {
      yield* delivery.finish(progress.handed.route, progress.handed.token)
      Object.assign(progress, { handed: undefined, mustFetch: true })
    }
    const { route } = session
    if (route === null || !mayGoOn) return undefined
    if (progress.mustFetch) {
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
    next,
    aroundTool: (session, { name }, run) =>
      Effect.tap(Effect.zipRight(confirm(session), run), () => {
        const { handed } = progressOf(session)
        if (handed && name === "reply") handed.replied = true
      }),
  } satisfies TurnEnd
})
