// Runs the jobs that are due.
import { Bindings } from "@c3/agents/Bindings"
import { Costs, dollars } from "@c3/agents/Costs"
import { InboxRepo } from "@c3/core/inbound/InboxRepo"
import { QueueLimits } from "@c3/core/inbound/QueueLimits"
import { Outbox } from "@c3/core/outbound/Outbox"
import { bold, type Piece, say } from "@c3/core/ports/Content"
import { Prompts } from "@c3/core/prompts/Prompts"
import { Routes } from "@c3/core/routes/Routes"
import { Config } from "@c3/core/runtime/Config"
import { Hooks } from "@c3/core/runtime/Hooks"
import { makeWorkers, type Next, type Workers } from "@c3/core/runtime/Workers"
import { OtherMachines } from "@c3/core/sessions/OtherMachines"
import { Sessions } from "@c3/core/sessions/Sessions"
import { Store } from "@c3/core/store/Store"
import { CHANNEL } from "@c3/machines/link/Wire"
import { preview, shorten } from "@c3/util/Text"
import { MINUTE, showTime } from "@c3/util/Zone"
import { Clock, Duration, Effect } from "effect"
import { MessagingRepo } from "../messaging/MessagingRepo.ts"
import { type JobId, subjectOf } from "./Job.ts"
import { JobRepo, type JobRow } from "./JobRepo.ts"
import { nextRun } from "./Rule.ts"

/** Timers stand still while a laptop sleeps, so no wait is longer than this. */
const MAX_WAIT = MINUTE
const QUOTE_SHOWN = 1500
const LATE_AFTER = 2 * MINUTE

const PROMPT_OWNER = "jobs"

type Permission = "run" | "wait" | "skip"

const isCardOf =
  (id: JobId) =>
  ({ key }: { readonly key: string }): boolean =>
    key.startsWith(`${id}:`)

/** Asks an operator before a prompt runs past the monthly budget, or after a restore. The answer calls `wake`. */
const makePermission = Effect.fnUntraced(function* (wake: Effect.Effect<void>) {
  const costs = yield* Costs
  const prompts = yield* Prompts
  const sessions = yield* Sessions
  const bindings = yield* Bindings
  /** For each job, its latest card. Prompts stores the verdict, and reports it again after a restart. */
  const cards = new Map<JobId, { readonly key: string; permission: Permission }>()

  const questionFor = Effect.fnUntraced(function* ({ id, route, blockedBy }: JobRow) {
    if (blockedBy === "restored")
      return {
        title: `Run job ${id} again?`,
        why: "It came back with a backup, and may have run or been cancelled since. Deny cancels it.",
      }
    // A terminal's turns do not count against the budget.
    const holder = sessions.holder(route)
    const over = (holder ? holder.info.managed : bindings.agentAt(route)) && (yield* costs.overBudget)
    if (!over) return undefined
    return {
      title: `Run job ${id} past the monthly budget?`,
      why: `This month's ${dollars(over.budgetUsd)} is used up. Deny skips this run.`,
    }
  })

  return Effect.fnUntraced(function* (job: JobRow): Effect.fn.Return<Permission> {
    const question = yield* questionFor(job)
    if (!question) {
      if (cards.delete(job.id) || job.blockedBy === "budget")
        yield* prompts.settle(PROMPT_OWNER, isCardOf(job.id), "cancelled")
      return "run"
    }
    const key = `${job.id}:${job.nextAt}`
    const known = cards.get(job.id)
    if (known?.key === key) return known.permission
    const card = { key, permission: "wait" as Permission }
    cards.set(job.id, card)
    const { title, why } = question
    const request = { kind: "confirmation", title, detail: `${why}\n\n${job.text}` } as const
    yield* prompts.open({ owner: PROMPT_OWNER, key, route: job.route, request }, (outcome) =>
      Effect.suspend(() => {
        card.permission = typeof outcome !== "string" && outcome.choice === "allow" ? "run" : "skip"
        return Effect.as(wake, true)
      }),
    )
    return card.permission
  })
})

/** Call `wake` when the jobs have changed. With no jobs it holds no fiber. */
export const makeScheduler = Effect.gen(function* () {
  const { transaction } = yield* Store
  const inbox = yield* InboxRepo
  const outbox = yield* Outbox
  const limits = yield* QueueLimits
  const rates = yield* MessagingRepo
  const [routes, others] = yield* Effect.all([Routes, OtherMachines])
  const repo = yield* JobRepo
  const config = yield* Config
  const prompts = yield* Prompts
  const wake: Effect.Effect<void> = Effect.suspend(() => workers.wake("jobs"))
  const permissionFor = yield* makePermission(wake)

  /** Deletes a job, with its Cancel button and any card. */
  const remove = Effect.fnUntraced(function* (id: JobId) {
    yield* repo.remove(id)
    yield* outbox.retireButtons(subjectOf(id))
    yield* prompts.settle(PROMPT_OWNER, isCardOf(id), "cancelled")
  }, transaction)

  const remind = (job: JobRow, late: string): Effect.Effect<unknown> => {
    const setBy = job.setBy === null ? "" : ` from ${job.setBy}`
    const quote = job.origin?.replyTo?.text
    const content = say(
      "⏰ ",
      bold("Reminder"),
      `${setBy}${late}: ${job.text}`,
      ...(quote ? ["\n", { style: "quote", text: shorten(quote, QUOTE_SHOWN) } as const] : []),
    )
    // It is a reply, so that the user can find the message's files.
    return outbox.post(job.route, content, { priority: "answer", replyTo: job.origin?.id })
  }

  const show = (job: JobRow, ...pieces: ReadonlyArray<Piece>): Effect.Effect<unknown> =>
    outbox.post(job.route, say(...pieces), { priority: "answer", alert: false })

  const block = Effect.fnUntraced(function* (job: JobRow, blockedBy: JobRow["blockedBy"], why: string) {
    if (job.blockedBy === blockedBy) return
    yield* repo.setBlockedBy(job.id, blockedBy)
    yield* show(job, "🚦 ", bold(`Job ${job.id}`), ` (${preview(job.text)}) ${why}`)
  })

  /** False when the occurrence is still due. */
  const prompt = Effect.fnUntraced(function* (job: JobRow, late: string, now: number) {
    // The hub passes its prompts on, but a member may not start a turn on another machine.
    const holder = routes.get(job.route).channel === CHANNEL && others.holderOf(job.route)
    if (holder) {
      const why = `is skipped, since this topic is on ${holder} now. To run it there, /schedule it again. To end this one: /unschedule ${job.id}`
      return yield* Effect.as(block(job, "moved", why), true)
    }
    if (yield* inbox.hasQueuedFrom(job.route, { role: "schedule", id: job.id })) {
      yield* block(
        job,
        "unread",
        "is skipped, since nothing here has read its last prompt yet. /status says why.",
      )
      return true
    }
    const excess = yield* rates.admit(`route:${job.route}`)
    if (excess) {
      yield* block(job, "rate", `waits: ${excess}.`)
      return false
    }
    yield* repo.setBlockedBy(job.id, null)
    yield* show(job, "⏰ ", bold(`Job ${job.id}`), `${late}: ${preview(job.text, 300)}`)
    const sender = { id: job.id, name: `job ${job.id}, ${job.words}${late}`, role: "schedule" } as const
    yield* inbox.add(job.route, [{ ...job.origin, id: 0, sender, text: job.text, sentAt: now }])
    yield* limits.enforceCount(job.route)
    return true
  })

  /** One transaction runs an occurrence and records it, so a crash can neither lose nor repeat it. */
  const run = Effect.fnUntraced(function* (job: JobRow, now: number, zone: string) {
    const isDue = job.nextAt <= now
    const isRestored = job.blockedBy === "restored"
    const permission = job.kind === "prompt" && isDue ? yield* permissionFor(job) : "run"
    const next = yield* nextRun(job.rule, now, zone)
    yield* Effect.gen(function* () {
      if (!(yield* repo.has(job.id))) return
      if (permission === "wait") return yield* repo.setBlockedBy(job.id, isRestored ? "restored" : "budget")
      if (permission === "skip" && isRestored) return yield* remove(job.id)
      if (permission === "run" && isDue) {
        const late = now - job.nextAt > LATE_AFTER ? ` (late: due ${showTime(job.nextAt, zone)})` : ""
        if (job.kind === "reminder") yield* remind(job, late)
        else if (!(yield* prompt(job, late, now))) return
      }
      yield* next === undefined ? remove(job.id) : repo.setNextRun(job.id, next, zone)
    }).pipe(transaction)
  })

  const workers: Workers<string> = yield* makeWorkers(
    "The scheduler of",
    Effect.fnUntraced(function* (): Effect.fn.Return<Next> {
      const jobs = yield* repo.all
      if (jobs.length === 0) return "idle"
      const now = yield* Clock.currentTimeMillis
      const zone = config.zone()
      for (const job of jobs.filter((it) => it.nextAt <= now || it.zone !== zone))
        yield* Effect.annotateLogs(run(job, now, zone), "route", job.route)
      const soonest = (yield* repo.all).find(({ nextAt }) => nextAt > now)?.nextAt ?? Infinity
      return Duration.millis(Math.min(soonest - (yield* Clock.currentTimeMillis), MAX_WAIT))
    }),
  )
  yield* (yield* Hooks).on("configChanged", () => wake)
  return { wake, remove }
})
