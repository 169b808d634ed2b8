import { Inbox } from "@c3/core/inbound/Inbox"
import { QueueLimits } from "@c3/core/inbound/QueueLimits"
import { Outbox } from "@c3/core/outbound/Outbox"
import { bold, type Piece, say } from "@c3/core/ports/Content"
import { Prompts } from "@c3/core/prompts/Prompts"
import { Hooks } from "@c3/core/runtime/Hooks"
import { makeWorkers, type Next, type Workers } from "@c3/core/runtime/Workers"
import { Store } from "@c3/core/store/Store"
import { preview, shorten } from "@c3/util/Text"
import { MINUTE, showTime } from "@c3/util/Zone"
import { Clock, Duration, Effect } from "effect"
import { Traffic } from "../messaging/Traffic.ts"
import { isCardOf, makePermission, type Permission, PROMPT_OWNER } from "./Permission.ts"
import { nextRun, type Rule } from "./Rule.ts"
import { type JobRow, originOf, subjectOf } from "./Tables.ts"

/** Timers stand still while a laptop sleeps, so no wait is trusted for longer. */
const LOOK_EVERY = MINUTE
const QUOTE_SHOWN = 1500
const LATE_AFTER = 2 * MINUTE

/** Fires what is due. Call `wake` when the jobs have changed. With no jobs it holds no fiber. */
export const makeFiring = Effect.fnUntraced(function* (currentZone: () => string) {
  const { sql, transaction } = yield* Store
  const inbox = yield* Inbox
  const outbox = yield* Outbox
  const limits = yield* QueueLimits
  const hooks = yield* Hooks
  const traffic = yield* Traffic
  const prompts = yield* Prompts
  const wake: Effect.Effect<void> = Effect.suspend(() => workers.wake("jobs"))
  const permissionFor = yield* makePermission(wake)

  /** Deletes a job, with its Cancel button and any card. */
  const forget = Effect.fnUntraced(function* (id: number) {
    yield* sql`delete from jobs where id = ${id}`
    yield* outbox.retireButtons(subjectOf(id))
    yield* prompts.settle(PROMPT_OWNER, isCardOf(id), "cancelled")
  }, transaction)

  const remind = (job: JobRow, late: string): Effect.Effect<unknown> => {
    const setBy = job.set_by === null ? "" : ` from ${job.set_by}`
    const origin = originOf(job)
    const quote = origin?.replyTo?.text
    const content = say(
      "⏰ ",
      bold("Reminder"),
      `${setBy}${late}: ${job.text}`,
      ...(quote ? ["\n", { style: "quote", text: shorten(quote, QUOTE_SHOWN) } as const] : []),
    )
    // As a reply, it leads to the files that the message had.
    return outbox.post(job.route, content, { priority: "answer", replyTo: origin?.id })
  }

  const show = (job: JobRow, ...pieces: ReadonlyArray<Piece>): Effect.Effect<unknown> =>
    outbox.post(job.route, say(...pieces), { priority: "answer", alert: false })

  const hinder = Effect.fnUntraced(function* (job: JobRow, hindrance: JobRow["hindrance"], why: string) {
    if (job.hindrance === hindrance) return
    yield* sql`update jobs set hindrance = ${hindrance} where id = ${job.id}`
    yield* show(job, "🚦 ", bold(`Job ${job.id}`), ` (${preview(job.text)}) ${why}`)
  })

  /** False when the occurrence is still due. */
  const prompt = Effect.fnUntraced(function* (job: JobRow, late: string, now: number) {
    if (yield* inbox.hasQueuedFrom(job.route, { role: "schedule", id: job.id })) {
      yield* hinder(job, "unread", "is skipped until a session takes in its last prompt.")
      return true
    }
    const excess = yield* traffic.admit(`route:${job.route}`)
    if (excess) {
      yield* hinder(job, "rate", `waits: ${excess}.`)
      return false
    }
    yield* sql`update jobs set hindrance = null where id = ${job.id}`
    yield* show(job, "⏰ ", bold(`Job ${job.id}`), `${late}: ${preview(job.text, 300)}`)
    const sender = { id: job.id, name: `job ${job.id}, ${job.words}${late}`, role: "schedule" } as const
    yield* inbox.add(job.route, [{ ...originOf(job), id: 0, sender, text: job.text, sentAt: now }])
    yield* limits.enforceCount(job.route)
    return true
  })

  /** One transaction fires an occurrence and records it, so a crash can neither lose nor repeat it. */
  const fire = Effect.fnUntraced(function* (
    job: JobRow,
    next: number | undefined,
    now: number,
    zone: string,
    permission: Permission,
  ) {
    if ((yield* sql`select 1 from jobs where id = ${job.id}`).length === 0) return
    if (permission === "wait")
      return yield* sql`update jobs set hindrance = 'budget' where id = ${job.id} and hindrance is not 'restored'`
    if (permission === "skip" && job.hindrance === "restored") return yield* forget(job.id)
    if (permission === "run" && job.next_at <= now) {
      const late = now - job.next_at > LATE_AFTER ? ` (late: due ${showTime(job.next_at, zone)})` : ""
      if (job.kind === "reminder") yield* remind(job, late)
      else if (!(yield* prompt(job, late, now))) return
    }
    yield* next === undefined
      ? forget(job.id)
      : sql`update jobs set next_at = ${next}, zone = ${zone} where id = ${job.id}`
  }, transaction)

  const workers: Workers<string> = yield* makeWorkers(
    "The scheduler of",
    Effect.fnUntraced(function* (): Effect.fn.Return<Next> {
      if ((yield* sql`select 1 from jobs limit 1`).length === 0) return "idle"
      const now = yield* Clock.currentTimeMillis
      const zone = currentZone()
      const changed = yield* sql<JobRow>`
        select * from jobs where next_at <= ${now} or zone <> ${zone} order by next_at, id`
      for (const job of changed) {
        const permission = job.kind === "prompt" && job.next_at <= now ? yield* permissionFor(job) : "run"
        yield* fire(job, yield* nextRun(JSON.parse(job.rule) as Rule, now, zone), now, zone, permission)
      }
      const [soonest] = yield* sql<{ at: number }>`
        select next_at as at from jobs where next_at > ${now} order by next_at limit 1`
      const wait = (soonest?.at ?? Infinity) - (yield* Clock.currentTimeMillis)
      return Duration.millis(Math.min(wait, LOOK_EVERY))
    }),
  )
  yield* hooks.on("started", () => wake)
  yield* hooks.on("configChanged", () => wake)
  return { wake, forget }
})
