// Things that wait for a person, from the card to the hand-over of its verdict.
import { afterOtherInput, LARGE_TEXT } from "@c3/util/EventLoop"
import { randomId } from "@c3/util/RandomId"
import { refuse } from "@c3/util/Refusal"
import { Clock, Context, Deferred, Duration, Effect, Exit, Layer, Schema } from "effect"
import { type Author, Outbox } from "../outbound/Outbox.ts"
import type { Sender } from "../ports/Message.ts"
import { type Closure, MAX_OPEN_PER_OWNER, PromptRequest, type Verdict } from "../ports/Prompt.ts"
import type { RouteId } from "../ports/Route.ts"
import type { SessionInfo } from "../ports/Session.ts"
import type { TurnId } from "../ports/SessionState.ts"
import { Hooks } from "../runtime/Hooks.ts"
import { Lifecycle } from "../runtime/Lifecycle.ts"
import { logAbout, makeWorkers, type Next, type Workers } from "../runtime/Workers.ts"
import { Store } from "../store/Store.ts"
import { untilStored } from "../store/StoreFaults.ts"
import { type Answered, FOR_TURN } from "./CardButtons.ts"
import { renderCard, renderPreface } from "./Cards.ts"
import { promptRepo, type PromptRow } from "./PromptRepo.ts"

declare module "../runtime/Hooks.ts" {
  interface HookEvents {
    /** A prompt has been opened or posted, or a step or all of it answered. */
    readonly promptChanged: { readonly id: string }
    readonly promptClosed: { readonly prompt: PromptRow }
  }
}

interface PromptSpec {
  /** Usually a session's id. With `key` it names the prompt across restarts. */
  readonly owner: string
  readonly key: string
  readonly route: RouteId
  readonly request: PromptRequest
  /** The session that asks. If it has a subject, such as a task, the card names that and its folder. */
  readonly from?: Pick<SessionInfo, "subject" | "cwd"> | undefined
  readonly postAfter?: Duration.Duration | undefined
  readonly expiresAfter?: Duration.Duration | undefined
  /** Members of an open group may answer too. */
  readonly forMembers?: boolean | undefined
  readonly outlivesTurn?: boolean | undefined
  /** Its session has left the route that it was first opened in, and still waits for it. */
  readonly isRenewed?: boolean | undefined
  /** Offers "Allow this turn", for this turn. */
  readonly turn?: TurnId | undefined
}

const TAP_WAIT = Duration.minutes(10)
/** Someone who has just answered a card is still looking at the chat, so the next one need not buzz. */
const STILL_LOOKING = Duration.seconds(10)

interface Confirmation {
  readonly route: RouteId
  readonly title: string
  readonly detail: string
  /** What the caller is told if no operator allows it. Any words of theirs follow. */
  readonly otherwise: string
}

/** Takes the verdict, or learns why there will be none. Returns false when nobody was waiting for it. */
export type Receiver = (outcome: Verdict | Closure) => Effect.Effect<boolean>

/** Whether what happened at the desk shows that the verdict from chat had no effect. */
const contradicts = (verdict: Verdict | undefined, closure: Closure): boolean =>
  closure === "allowed-at-desk"
    ? verdict?.choice !== "allow" && verdict?.choice !== "always"
    : closure === "denied-at-desk" && verdict?.choice !== "deny" && verdict?.choice !== "skip"

/** Encoding puts the keys in one order. The fields that it leaves out only explain the input. */
const comparable = (request: PromptRequest): string =>
  JSON.stringify(
    Schema.encodeUnknownOption(PromptRequest)({
      ...request,
      edits: undefined,
      changes: undefined,
      description: undefined,
    }),
  )

const make = Effect.gen(function* () {
  const { sql, transaction, afterCommit } = yield* Store
  const outbox = yield* Outbox
  const hooks = yield* Hooks
  const lifecycle = yield* Lifecycle
  const receivers = new Map<string, Receiver>()
  /** Hand-overs in flight, each with any closure that was reported meanwhile. */
  const handing = new Map<string, Closure | undefined>()

  /** Open prompts for which each step is costly, so that others run between them. */
  const large = new Set<string>()
  const answeredAt = new Map<RouteId, number>()

  const release = (id: string, closure: Closure | undefined): Effect.Effect<void> =>
    afterCommit(
      Effect.suspend(() => {
        const receiver = receivers.get(id)
        receivers.delete(id)
        large.delete(id)
        return Effect.zipRight(workers.wake(id), receiver && closure ? receiver(closure) : Effect.void)
      }),
    )
  const repo = promptRepo(sql, (id) => (receivers.has(id) ? release(id, "cancelled") : Effect.void))
  const { find, save } = repo

  const saveAndShow = Effect.fnUntraced(function* (prompt: PromptRow) {
    yield* save(prompt)
    if (prompt.card !== undefined) yield* outbox.revise(prompt.card, renderCard(prompt))
  }, transaction)

  const close = Effect.fnUntraced(function* (prompt: PromptRow, closure: Closure | undefined) {
    const closed: PromptRow = { ...prompt, state: "closed", closure }
    yield* saveAndShow(closed)
    yield* afterCommit(hooks.emit("promptClosed", { prompt: closed }))
    yield* release(prompt.id, closure)
  })

  const handOver = Effect.fnUntraced(function* (prompt: PromptRow, verdict: Verdict) {
    const receiver = receivers.get(prompt.id)
    // A driver that closes under the call fails it, and the closure that comes with that must not be lost.
    const exit = yield* Effect.exit(receiver?.(verdict) ?? Effect.succeed(false))
    const taken = Exit.isSuccess(exit) && exit.value
    const record = Effect.suspend(() => {
      const closure = handing.get(prompt.id)
      if (closure && (!taken || contradicts(verdict, closure))) return close(prompt, closure)
      if (taken) return close(prompt, undefined)
      return saveAndShow({ ...prompt, state: "decided" })
    })
    // Starting the step again would hand the verdict over twice, and the second time nobody takes it.
    yield* untilStored(transaction(record))
    yield* exit
  })

  /** Does what is due in the database, and returns what to do after the commit. */
  const review = Effect.fnUntraced(function* (id: string): Effect.fn.Return<Effect.Effect<Next>> {
    const prompt = yield* find(id)
    const rest = Effect.succeed<Next>("idle")
    if (!prompt || prompt.state === "closed") return rest
    yield* logAbout({ route: prompt.route, session: prompt.owner })
    const now = yield* Clock.currentTimeMillis
    const { postAt, expiresAt = Infinity } = prompt.options
    // A crash came between this closure and the end of the hand-over. The host may have had the verdict.
    if (prompt.closure)
      return yield* Effect.as(
        close(prompt, contradicts(prompt.verdict, prompt.closure) ? prompt.closure : undefined),
        rest,
      )
    if (prompt.verdict && receivers.has(id)) {
      yield* save({ ...prompt, state: "handing" })
      handing.set(id, undefined)
      const forget = Effect.sync(() => handing.delete(id))
      return Effect.zipRight(Effect.ensuring(handOver(prompt, prompt.verdict), forget), rest)
    }
    if (prompt.verdict) return yield* Effect.as(saveAndShow(prompt), rest)
    if (now >= expiresAt) return yield* Effect.as(close(prompt, "expired"), rest)
    if (prompt.card === undefined && now >= postAt && lifecycle.phase() === "running") {
      const preface = renderPreface(prompt.request)
      if (preface) yield* outbox.post(prompt.route, preface, { priority: "card", alert: false })
      const alert = now - (answeredAt.get(prompt.route) ?? -Infinity) > Duration.toMillis(STILL_LOOKING)
      const { last } = yield* outbox.post(prompt.route, renderCard(prompt), { priority: "card", alert })
      yield* save({ ...prompt, card: last })
      yield* afterCommit(hooks.emit("promptChanged", { id }))
    }
    const next = now < postAt ? postAt : expiresAt
    return next === Infinity ? rest : Effect.succeed(Duration.millis(next - now))
  }, transaction)

  const workers: Workers<string> = yield* makeWorkers("Prompt", (id: string) =>
    Effect.zipRight(large.has(id) ? afterOtherInput : Effect.void, Effect.flatten(review(id))),
  )

  const openAs = Effect.fnUntraced(function* (newId: string, spec: PromptSpec, receiver: Receiver) {
    const tell = (outcome: Verdict | Closure): Effect.Effect<void> =>
      afterCommit(Effect.asVoid(receiver(outcome)))
    const { owner, key, route, request, from, forMembers, outlivesTurn, turn } = spec
    const about = from?.subject === undefined ? undefined : { subject: from.subject, folder: from.cwd }
    let known = yield* repo.findByKey(owner, key)
    // A verdict belongs to what its card showed, so a changed request needs a card of its own. So does one that
    // was taken back before anyone saw it.
    const wasUnseen = known?.closure === "cancelled" && known.card === undefined && spec.isRenewed
    if (known && (wasUnseen || comparable(known.request) !== comparable(request))) {
      receivers.delete(known.id)
      large.delete(known.id)
      if (known.state !== "closed") yield* close(known, "cancelled")
      yield* repo.freeKey(known.id)
      known = undefined
    }
    if (known?.state === "closed") return yield* tell(known.closure ?? known.verdict ?? "cancelled")
    const id = known?.id ?? newId
    if (!known) {
      if ((yield* repo.unclosedOf(owner)).length >= MAX_OPEN_PER_OWNER) return yield* tell("cancelled")
      const now = yield* Clock.currentTimeMillis
      const postAt = now + Duration.toMillis(spec.postAfter ?? 0)
      const expiresAt = spec.expiresAfter && now + Duration.toMillis(spec.expiresAfter)
      const options = { postAt, expiresAt, forMembers, outlivesTurn, turn, about }
      yield* repo.add({ id, owner, key, route, request, options }, now)
    }
    receivers.set(id, receiver)
    if (JSON.stringify(request).length > LARGE_TEXT) large.add(id)
    yield* afterCommit(hooks.emit("promptChanged", { id }))
    yield* workers.wake(id)
  }, transaction)

  // Nobody can answer while the disk is full, so waiting for room loses nothing.
  // Every try has the same id, so a failed one leaves no receiver behind.
  const open = (spec: PromptSpec, receiver: Receiver): Effect.Effect<void> =>
    Effect.suspend(() => untilStored(openAs(randomId(), spec, receiver)))

  const ask = Effect.fnUntraced(function* (spec: PromptSpec) {
    const outcome = yield* Deferred.make<Verdict | Closure>()
    yield* open(spec, (value) => Deferred.succeed(outcome, value))
    // Once interrupted it takes nothing more, so a later verdict stays saved.
    return yield* Effect.onInterrupt(Deferred.await(outcome), () => Deferred.interrupt(outcome))
  })

  // The outbox has just forgotten those messages, so each open card among them is posted afresh.
  yield* hooks.on("messagesLost", () => workers.wakeAll(repo.forgetLostCards))
  yield* hooks.on("housekeeping", () => repo.deleteOld)

  return {
    /** Opening a known key again reuses its card, and hands over any verdict it already has. */
    open,
    /** Opens and waits. If the caller is interrupted the card stays, for a repeat of the call to pick up. */
    ask,
    /** c3's own check before it acts for a session: waits for an operator's tap, and refuses without one. */
    confirm: Effect.fnUntraced(function* (
      { session: { info }, key }: { readonly session: { readonly info: Author }; readonly key: string },
      { route, title, detail, otherwise }: Confirmation,
    ) {
      const request = { kind: "confirmation", title, detail } as const
      const outcome = yield* ask({
        owner: info.id,
        key,
        route,
        request,
        from: info,
        expiresAfter: TAP_WAIT,
        outlivesTurn: true,
      })
      if (typeof outcome !== "string" && outcome.choice === "allow") return
      const feedback = typeof outcome !== "string" && outcome.choice === "deny" && outcome.feedback
      return yield* refuse(feedback ? `${otherwise} They said: ${feedback}` : otherwise)
    }),
    /**
     * Closes those of an owner's prompts that match. A verdict that was handed over stands, unless the closure
     * says that the opposite happened. It waits for as long as the disk refuses it.
     */
    settle: Effect.fnUntraced(
      function* (owner: string, matches: (prompt: PromptRow) => boolean, closure: Closure) {
        for (const prompt of closure.endsWith("-at-desk") ? yield* repo.handedTo(owner) : [])
          if (contradicts(prompt.verdict, closure) && matches(prompt))
            yield* saveAndShow({ ...prompt, closure })
        for (const prompt of (yield* repo.unclosedOf(owner)).filter(matches)) {
          const { id, state, verdict } = prompt
          const stands = !contradicts(verdict, closure)
          if (state === "handing" && handing.has(id)) {
            handing.set(id, stands ? (handing.get(id) ?? closure) : closure)
            yield* save({ ...prompt, closure: handing.get(id) })
          }
          // A crash cut this hand-over short and the host has not asked again, so it did get the verdict.
          else if (state === "handing" && stands) yield* close(prompt, undefined)
          else yield* close(prompt, closure)
        }
      },
      transaction,
      untilStored,
    ),
    /** Records a person's input on an open prompt. Read the prompt in the same transaction. */
    advance: Effect.fnUntraced(function* (prompt: PromptRow, progress: Answered, { name, role }: Sender) {
      answeredAt.set(prompt.route, yield* Clock.currentTimeMillis)
      yield* afterCommit(hooks.emit("promptChanged", { id: prompt.id }))
      if ("draft" in progress) return yield* saveAndShow({ ...prompt, ...progress })
      const verdict = role === "member" ? { ...progress.verdict, byMember: name } : progress.verdict
      const isCovered = ({ id, state, options }: PromptRow): boolean =>
        id !== prompt.id && state === "open" && options.turn === prompt.options.turn
      const others = verdict === FOR_TURN ? (yield* repo.unclosedOf(prompt.owner)).filter(isCovered) : []
      for (const decided of [prompt, ...others]) {
        yield* save({ ...decided, verdict, state: "decided", decidedBy: name })
        yield* workers.wake(decided.id)
      }
    }),
    /** Whether "Allow this turn" answers a routine call with no card. One that has a card already is answered there. */
    isCovered: Effect.fnUntraced(function* (owner: string, key: string, turn: TurnId) {
      return (yield* repo.isTurnAllowed(owner, turn)) && !(yield* repo.findByKey(owner, key))
    }),
    /** Posts an owner's cards without waiting for someone at the keyboard. */
    postNow: (owner: string) => workers.wakeAll(repo.bringForward(owner)),
    find,
    findByCard: repo.findByCard,
    /** Those still open for an answer. */
    waiting: repo.waiting,
    /** Those that wait for an answer, or whose verdict has yet to reach its owner. */
    unclosed: repo.unclosed,
    /** The prompts of one kind that are still open, or that ended with a verdict. */
    withoutClosure: repo.withoutClosure,
    /** Replaces a verdict, and shows the new one on the card. */
    amend: (prompt: PromptRow, verdict: Verdict) => saveAndShow({ ...prompt, verdict }),
    /** Resumes the prompts that the last run left unclosed. */
    recover: workers.wakeAll(Effect.map(repo.unclosed, (all) => all.map(({ id }) => id))),
  }
})

/** Each prompt is a row, so a card outlives the broker that posted it. */
export class Prompts extends Context.Tag("c3/core/Prompts")<Prompts, Effect.Effect.Success<typeof make>>() {
  static readonly layer = Layer.scoped(Prompts, make)
}
