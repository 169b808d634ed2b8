import { randomId } from "@c3/util/RandomId"
// Things that wait for a person, from the card to the hand-over of its verdict.
import { Clock, Context, Deferred, Duration, Effect, Exit, Layer } from "effect"
import { Outbox } from "../outbound/Outbox.ts"
import type { Sender } from "../ports/Message.ts"
import type { Closure, PromptRequest, Verdict } from "../ports/Prompt.ts"
import type { SessionInfo } from "../ports/Session.ts"
import { Hooks } from "../runtime/Hooks.ts"
import { Lifecycle } from "../runtime/Lifecycle.ts"
import { makeWorkers, type Next } from "../runtime/Workers.ts"
import { Store } from "../store/Store.ts"
import { type Progress, renderCard, renderPreface } from "./Cards.ts"
import { type PromptRow, savePrompt, toPrompt, toPrompts } from "./PromptRepo.ts"

declare module "../runtime/Hooks.ts" {
  interface HookEvents {
    readonly promptClosed: { readonly prompt: PromptRow }
  }
}

export interface PromptSpec {
  /** Usually a session's id. With `key` it names the prompt across restarts. */
  readonly owner: string
  readonly key: string
  readonly route: number
  readonly request: PromptRequest
  /** The session that asks. If it has a subject, such as a task, the card names that and its folder. */
  readonly from?: Pick<SessionInfo, "subject" | "cwd"> | undefined
  readonly postAfter?: Duration.Duration | undefined
  readonly expiresAfter?: Duration.Duration | undefined
  /** Members of an open group may answer too. */
  readonly forMembers?: boolean | undefined
  readonly outlivesTurn?: boolean | undefined
}

/** Takes the verdict, or learns why there will be none. Gives false when nobody was waiting for it. */
export type Receiver = (outcome: Verdict | Closure) => Effect.Effect<boolean>

export const MAX_OPEN_PER_OWNER = 100
const KEEP_CLOSED = Duration.days(7)

/** Things that wait for a person. Each is a row, so a card outlives the broker that posted it. */
export class Prompts extends Context.Tag("c3/core/Prompts")<
  Prompts,
  {
    /** Opening a known key again reuses its card, and hands over any verdict it already has. */
    readonly open: (spec: PromptSpec, receiver: Receiver) => Effect.Effect<void>
    /** Opens and waits. If the caller is interrupted the card stays, for a repeat of the call to pick up. */
    readonly ask: (spec: PromptSpec) => Effect.Effect<Verdict | Closure>
    /**
     * Closes those of an owner's prompts that match. A verdict that was handed over stands, unless the closure
     * says that the opposite happened.
     */
    readonly settle: (
      owner: string,
      matches: (prompt: PromptRow) => boolean,
      closure: Closure,
    ) => Effect.Effect<void>
    /** Records a person's input on an open prompt. Read the prompt in the same transaction. */
    readonly advance: (prompt: PromptRow, progress: Progress, by: Sender) => Effect.Effect<void>
    readonly find: (id: string) => Effect.Effect<PromptRow | undefined>
    readonly findByCard: (card: number) => Effect.Effect<PromptRow | undefined>
    /** Those still open for an answer. */
    readonly waiting: Effect.Effect<ReadonlyArray<PromptRow>>
    /** Those that wait for an answer, or whose verdict has yet to reach its owner. */
    readonly unclosed: Effect.Effect<ReadonlyArray<PromptRow>>
    /** The prompts of one kind that are still open, or that ended with a verdict. */
    readonly withoutClosure: (kind: PromptRequest["kind"]) => Effect.Effect<ReadonlyArray<PromptRow>>
    /** Replaces a verdict, and shows the new one on the card. */
    readonly amend: (prompt: PromptRow, verdict: Verdict) => Effect.Effect<void>
    /** Resumes the prompts that the last run left unclosed. */
    readonly recover: Effect.Effect<void>
  }
>() {
  static readonly layer = Layer.scoped(
    Prompts,
    Effect.suspend(() => makePrompts()),
  )
}

/** Whether what happened at the desk shows that the verdict from chat had no effect. */
const contradicts = (verdict: Verdict | undefined, closure: Closure): boolean =>
  closure === "allowed-at-desk"
    ? verdict?.choice !== "allow" && verdict?.choice !== "always"
    : closure === "denied-at-desk" && verdict?.choice !== "deny" && verdict?.choice !== "skip"

/** `edits` only repeats what the input says, so a card that lacks it still shows the same request. */
const isSameRequest = (one: PromptRequest, other: PromptRequest): boolean =>
  JSON.stringify({ ...one, edits: undefined }) === JSON.stringify({ ...other, edits: undefined })

const makePrompts = Effect.fnUntraced(function* () {
  const { sql, transaction, afterCommit } = yield* Store
  const outbox = yield* Outbox
  const hooks = yield* Hooks
  const lifecycle = yield* Lifecycle
  const receivers = new Map<string, Receiver>()
  /** Hand-overs under way, each with any closure that was reported meanwhile. */
  const handing = new Map<string, Closure | undefined>()

  const find = (id: string): Effect.Effect<PromptRow | undefined> =>
    toPrompt(sql`select * from prompts where id = ${id}`)
  const save = (prompt: PromptRow): Effect.Effect<unknown> =>
    Effect.flatMap(Clock.currentTimeMillis, (now) => savePrompt(sql, prompt, now))
  const saveAndShow = Effect.fnUntraced(function* (prompt: PromptRow) {
    yield* save(prompt)
    if (prompt.card !== undefined) yield* outbox.revise(prompt.card, renderCard(prompt))
  }, transaction)

  const close = Effect.fnUntraced(function* (prompt: PromptRow, closure: Closure | undefined) {
    const closed: PromptRow = { ...prompt, state: "closed", closure }
    yield* saveAndShow(closed)
    yield* afterCommit(hooks.emit("promptClosed", { prompt: closed }))
    yield* afterCommit(
      Effect.suspend(() => {
        const receiver = receivers.get(prompt.id)
        receivers.delete(prompt.id)
        return Effect.zipRight(workers.wake(prompt.id), receiver && closure ? receiver(closure) : Effect.void)
      }),
    )
  })

  const handOver = Effect.fnUntraced(function* (prompt: PromptRow, verdict: Verdict) {
    const receiver = receivers.get(prompt.id)
    // A driver that closes under the call fails it, and the closure that comes with that must not be lost.
    const exit = yield* Effect.exit(receiver?.(verdict) ?? Effect.succeed(false))
    const taken = Exit.isSuccess(exit) && exit.value
    yield* transaction(
      Effect.suspend(() => {
        const closure = handing.get(prompt.id)
        handing.delete(prompt.id)
        if (closure && (!taken || contradicts(verdict, closure))) return close(prompt, closure)
        if (taken) return close(prompt, undefined)
        return saveAndShow({ ...prompt, state: "decided" })
      }),
    )
    yield* exit
  })

  /** Does what is due in the database, and gives what to do after the commit. */
  const review = Effect.fnUntraced(function* (id: string): Effect.fn.Return<Effect.Effect<Next>> {
    const prompt = yield* find(id)
    const rest = Effect.succeed<Next>("idle")
    if (!prompt || prompt.state === "closed") return rest
    const now = yield* Clock.currentTimeMillis
    const { postAt, expiresAt = Infinity } = prompt.options
    if (prompt.verdict && receivers.has(id)) {
      yield* save({ ...prompt, state: "handing" })
      handing.set(id, undefined)
      return Effect.zipRight(
        Effect.ensuring(
          handOver(prompt, prompt.verdict),
          Effect.sync(() => handing.delete(id)),
        ),
        rest,
      )
    }
    if (prompt.verdict) return yield* Effect.as(saveAndShow(prompt), rest)
    if (now >= expiresAt) return yield* Effect.as(close(prompt, "expired"), rest)
    if (prompt.card === undefined && now >= postAt && lifecycle.phase() === "running") {
      const preface = renderPreface(prompt.request)
      if (preface) yield* outbox.post(prompt.route, preface, { priority: "card", alert: false })
      const { last } = yield* outbox.post(prompt.route, renderCard(prompt), { priority: "card" })
      yield* save({ ...prompt, card: last })
    }
    const next = now < postAt ? postAt : expiresAt
    return next === Infinity ? rest : Effect.succeed(Duration.millis(next - now))
  }, transaction)

  const workers = yield* makeWorkers("Prompt", (id: string): Effect.Effect<Next> =>
    Effect.flatten(review(id)),
  )

  const open = Effect.fnUntraced(function* (spec: PromptSpec, receiver: Receiver) {
    const tell = (outcome: Verdict | Closure): Effect.Effect<void> =>
      afterCommit(Effect.asVoid(receiver(outcome)))
    const { owner, key, route, from, forMembers, outlivesTurn } = spec
    const about = from?.subject === undefined ? undefined : { subject: from.subject, folder: from.cwd }
    const request = JSON.stringify(spec.request)
    let known = yield* toPrompt(sql`select * from prompts where owner = ${owner} and key = ${key}`)
    if (known && !isSameRequest(known.request, spec.request)) {
      // A verdict belongs to what its card showed, so this needs a card of its own.
      receivers.delete(known.id)
      if (known.state !== "closed") yield* close(known, "cancelled")
      yield* sql`update prompts set key = id where id = ${known.id}`
      known = undefined
    }
    if (known?.state === "closed") return yield* tell(known.closure ?? known.verdict ?? "cancelled")
    const id = known?.id ?? randomId()
    if (!known) {
      const others = yield* sql`select 1 from prompts where owner = ${owner} and state <> 'closed'`
      if (others.length >= MAX_OPEN_PER_OWNER) return yield* tell("cancelled")
      const now = yield* Clock.currentTimeMillis
      const postAt = now + Duration.toMillis(spec.postAfter ?? 0)
      const expiresAt = spec.expiresAfter && now + Duration.toMillis(spec.expiresAfter)
      yield* sql`
        insert into prompts (id, owner, key, route, request, options, state, opened_at)
        values (${id}, ${owner}, ${key}, ${route}, ${request},
          ${JSON.stringify({ postAt, expiresAt, forMembers, outlivesTurn, about })}, 'open', ${now})`
    }
    receivers.set(id, receiver)
    yield* workers.wake(id)
  }, transaction)

  // The outbox has just forgotten those messages, so each open card among them is posted afresh.
  yield* hooks.on("messagesLost", () =>
    Effect.flatMap(
      sql<{ id: string }>`
        update prompts set card = null where state <> 'closed' and card not in (select id from outbox) returning id`,
      Effect.forEach(({ id }) => workers.wake(id)),
    ),
  )
  yield* hooks.on("housekeeping", () =>
    Effect.flatMap(
      Clock.currentTimeMillis,
      (now) => sql`delete from prompts where closed_at < ${now - Duration.toMillis(KEEP_CLOSED)}`,
    ),
  )

  const unclosed = toPrompts(sql`select * from prompts where state <> 'closed'`)

  return Prompts.of({
    open,
    ask: Effect.fnUntraced(function* (spec) {
      const outcome = yield* Deferred.make<Verdict | Closure>()
      yield* open(spec, (value) => Deferred.succeed(outcome, value))
      // Once interrupted it takes nothing more, so a later verdict stays saved.
      return yield* Effect.onInterrupt(Deferred.await(outcome), () => Deferred.interrupt(outcome))
    }),
    settle: Effect.fnUntraced(function* (owner, matches, closure) {
      const handedOver = closure.endsWith("-at-desk")
        ? yield* toPrompts(sql`
          select * from prompts where owner = ${owner} and state = 'closed' and closure is null`)
        : []
      for (const prompt of handedOver)
        if (contradicts(prompt.verdict, closure) && matches(prompt))
          yield* saveAndShow({ ...prompt, closure })
      const pending = yield* toPrompts(sql`
        select * from prompts indexed by prompts_waiting where owner = ${owner} and state <> 'closed'`)
      for (const prompt of pending.filter(matches))
        if (handing.has(prompt.id))
          handing.set(
            prompt.id,
            contradicts(prompt.verdict, closure) ? closure : (handing.get(prompt.id) ?? closure),
          )
        // A crash cut this hand-over short and the host has not asked again, so it did get the verdict.
        else if (prompt.state === "handing" && !contradicts(prompt.verdict, closure))
          yield* close(prompt, undefined)
        else yield* close(prompt, closure)
    }, transaction),
    advance: (prompt, progress, { name, role }) => {
      if ("draft" in progress) return saveAndShow({ ...prompt, ...progress })
      const verdict = role === "member" ? { ...progress.verdict, byMember: name } : progress.verdict
      return Effect.zipRight(
        save({ ...prompt, verdict, state: "decided", decidedBy: name }),
        workers.wake(prompt.id),
      )
    },
    find,
    findByCard: (card) => toPrompt(sql`select * from prompts where card = ${card}`),
    waiting: toPrompts(sql`select * from prompts where state <> 'closed' and verdict is null`),
    unclosed,
    withoutClosure: (kind) =>
      toPrompts(sql`select * from prompts where request ->> 'kind' = ${kind} and closure is null`),
    amend: (prompt, verdict) => saveAndShow({ ...prompt, verdict }),
    recover: Effect.flatMap(
      unclosed,
      Effect.forEach(({ id }) => workers.wake(id), { discard: true }),
    ),
  })
})
