// Runs Codex as a managed agent, through an app-server of its own.
import {
  type Conversation,
  crashed,
  type Launch,
  restatePersona,
  type Runner,
  RunnerError,
  type TurnEnd,
  turnFinished,
  turnStarted,
} from "@c3/core/ports/Runner"
import type { SessionEvent } from "@c3/core/ports/Session"
import { refuse } from "@c3/util/Refusal"
import { Deferred, Effect, FiberMap } from "effect"
import { isSpent, refuseAtCap } from "../../shared/Budget.ts"
import { makeJobQueue } from "../../shared/JobQueue.ts"
import { type Follower, makeFollower } from "../protocol/Follower.ts"
import {
  type Incoming,
  type Notification,
  type Params,
  type RequestId,
  type ServerRequest,
  threadOf,
} from "../protocol/Protocol.ts"
import { checkLogin, defaultModel, models, problemOf, readAccount } from "./Account.ts"
import { isAccountRetry } from "./Errors.ts"
import { GATE_ARGUMENTS, makeGate, trustGate } from "./Gate.ts"
import { history } from "./History.ts"
import { terminalAsks } from "./LogRepo.ts"
import { makeMeter } from "./Meter.ts"
import { SANDBOX_NOTE } from "./Profile.ts"
import { startServer } from "./Server.ts"
import { databaseFolder, overridesFor } from "./Settings.ts"
import { type ThreadLock, makeThreadLock } from "./ThreadLock.ts"
import { decide } from "./Tools.ts"
import { makeWork } from "./Work.ts"

/** A turn that c3 has asked for. With no token it is a compaction, which reports nothing and is done at its end. */
interface Pending {
  readonly token: string | undefined
  readonly done: Deferred.Deferred<void, RunnerError>
}

const TAKEN_OVER = "A terminal is taking over this conversation in mid-turn. Press R there to go on."

/** A resumed thread keeps the instructions that it began with, so these go with the first message. */
const contextFor = ({ resume, persona, tools }: Launch): Params<"turn/start">["additionalContext"] => ({
  ...(resume && { persona: { kind: "application", value: restatePersona(persona) } }),
  ...(tools && { sandbox: { kind: "application", value: SANDBOX_NOTE } }),
})

const start = Effect.fn("Codex.start")(function* (launch: Launch) {
  const { program, report } = launch
  const jobs = yield* makeJobQueue
  const ready = yield* Deferred.make<(message: Incoming) => Effect.Effect<unknown>>()
  const { client, exited } = yield* startServer(
    program,
    (message) => jobs.add(Effect.flatMap(ready, (handle) => handle(message))),
    launch.tools ? GATE_ARGUMENTS : [],
  )
  const account = yield* readAccount(client, program)
  const { config } = account
  const model = launch.model ?? (launch.resume && (yield* defaultModel(client, config)))
  const trust = launch.tools && (yield* trustGate(client, program.cwd))

  const exclusively = (yield* Effect.makeSemaphore(1)).withPermits(1)
  const requests = yield* FiberMap.make<RequestId>()
  const work = makeWork(client, report)
  const { subagents } = work
  const meter = makeMeter()
  const isCapped = (): boolean => isSpent(launch.budget, meter.total())
  let pending: Pending | undefined
  /** `open`: a turn's start has been reported. */
  const state = { open: false, isFirstTurn: true }
  let problem: RunnerError | undefined

  const interrupt: Conversation["controls"]["interrupt"] = Effect.suspend(() => {
    const [threadId, turnId] = [thread.id(), follower.running()?.id]
    return threadId && turnId
      ? Effect.asVoid(client.call("turn/interrupt", { threadId, turnId }))
      : refuse("Codex has not begun a turn yet. Send /kill to end the session.")
  })
  const isIdle = (): boolean =>
    !pending && !follower.running() && (thread.isWanted() || (subagents.size === 0 && !work.isStateful()))
  const releaseIfIdle: Effect.Effect<void> = exclusively(
    Effect.suspend(() => (isIdle() ? thread.release : Effect.void)),
  )
  const settings = Effect.map(launch.deniedPaths, ({ c3, keys }) =>
    overridesFor({ ...launch, model }, config, trust, [...c3, ...keys]),
  )
  const thread: ThreadLock = yield* makeThreadLock(client, launch, settings, {
    asks: (threadId) => terminalAsks(databaseFolder(launch, config), threadId),
    giveWay: Effect.orElse(interrupt, () => releaseIfIdle),
  })

  const settle = (outcome: Effect.Effect<void, RunnerError>): Effect.Effect<void> => {
    const done = pending?.done
    pending = undefined
    return done ? Effect.asVoid(Deferred.complete(done, outcome)) : Effect.void
  }

  /** The first model output is the receipt, or the start of a turn that no input caused. */
  const begin = Effect.gen(function* () {
    if (state.open || (pending && pending.token === undefined)) return
    state.open = true
    yield* report({ _tag: "Identified", conversation: thread.id() ?? "" })
    yield* report(turnStarted(pending?.token))
    yield* settle(Effect.void)
  })

  const gate = makeGate(
    launch,
    Effect.fnUntraced(function* (turn) {
      // The card belongs after what was said before the command.
      yield* jobs.caughtUp
      if (subagents.size > 0 && turn !== follower.running()?.id) return "subagent"
      return yield* Effect.as(pending ? begin : Effect.void, undefined)
    }),
  )

  const finish = Effect.fnUntraced(function* (end: TurnEnd) {
    const { outcome } = end
    const takenOver = outcome === "interrupted" && thread.isWanted()
    const text = takenOver ? TAKEN_OVER : end.text
    if (pending && pending.token === undefined)
      return yield* settle(outcome === "answered" ? Effect.void : crashed(text || outcome))
    if (pending && problem) return yield* settle(problem)
    yield* begin
    // Work that would go on past the cap is stopped too.
    const capped = isCapped() && (outcome === "interrupted" || end.backgroundWork === true)
    const stops = capped || (outcome === "interrupted" && !takenOver)
    const threadId = thread.id()
    const note = stops && threadId ? yield* work.stop(threadId) : undefined
    state.open = false
    yield* report(
      turnFinished({
        outcome: capped ? "interrupted" : outcome,
        text,
        usage: { ...meter.finish(), contextPercent: end.usage?.contextPercent },
        backgroundWork: stops ? subagents.size > 0 : end.backgroundWork,
        problem,
        capped,
        note,
      }),
    )
  })
  const finishCapped = finish({ outcome: "interrupted", text: "" })

  const follower: Follower = makeFollower(
    Effect.fnUntraced(function* (event: SessionEvent) {
      if (event._tag === "TurnFinished") return yield* finish(event)
      // A refused login is retried too, and must leave the message queued.
      if (event._tag === "Retrying" && !isAccountRetry(event.reason)) yield* begin
      if (!state.open) return
      if (event._tag === "TextStreamed" || event._tag === "Retrying") yield* report(event)
      else if (event._tag === "Said") yield* report({ ...event, turnId: undefined })
    }),
    () => subagents.size > 0,
  )

  const asked = (request: ServerRequest): Effect.Effect<unknown> => {
    const asker = request.params.threadId === thread.id() ? undefined : "subagent"
    const answer = Effect.map(
      decide({ launch, client, gate, config }, request, work.itemOf(request), asker),
      (result) => client.respond(request.id, result),
    )
    return Effect.zipRight(asker ? Effect.void : begin, FiberMap.run(requests, request.id, answer))
  }

  const usedMore = Effect.gen(function* () {
    if (state.open || subagents.size > 0) yield* report({ _tag: "Used", usage: meter.running() })
    if (!isCapped()) return
    if (follower.running()) yield* Effect.ignore(interrupt)
    else if (subagents.size > 0) yield* finishCapped
  })

  const notified = Effect.fnUntraced(function* (notification: Notification) {
    const { method, params } = notification
    const threadId = threadOf(notification)
    const own = threadId === thread.id()
    if (method === "serverRequest/resolved") yield* FiberMap.remove(requests, params.requestId)
    if (own && method === "thread/closed") thread.closed.unsafeOpen()
    if (own && method === "turn/started") work.turnBegan()
    if (own && method === "turn/completed") problem = yield* problemOf(client, account, params.turn)
    if (own && method === "item/started" && params.item.type !== "userMessage" && follower.running())
      yield* begin
    if ("item" in params) yield* work.noteItem(params.item, method === "item/completed")
    if (own) yield* follower.notified(notification)
    else if ("turn" in params) yield* work.noteSubagent(threadId, params.turn)
    if (method === "thread/tokenUsage/updated") {
      const isLive = params.turnId === (own ? follower.running()?.id : subagents.get(threadId))
      if (meter.note(threadId, params.tokenUsage, isLive)) yield* usedMore
    }
    if (method.endsWith("/completed") && isIdle()) yield* releaseIfIdle
  })

  yield* Deferred.succeed(ready, (message) => ("id" in message ? asked(message) : notified(message)))
  const ended = Effect.zipLeft(exited, jobs.drain)

  const run = Effect.fnUntraced(function* (
    token: string | undefined,
    request: (threadId: string) => Effect.Effect<unknown, { readonly message: string }>,
  ) {
    const done = yield* Deferred.make<void, RunnerError>()
    pending = { token, done }
    yield* Effect.flatMap(exclusively(thread.take), (threadId) =>
      Effect.mapError(request(threadId), crashed),
    ).pipe(
      Effect.zipRight(Deferred.await(done)),
      Effect.raceFirst(Effect.flatMap(ended, (why) => crashed(`Codex stopped: ${why}`))),
      Effect.ensuring(Effect.sync(() => pending?.done === done && (pending = undefined))),
    )
  })

  return {
    ended,
    hook: gate.hook,
    caughtUp: jobs.caughtUp,
    send: ({ token, text }) =>
      Effect.suspend(() => {
        if (isCapped()) return refuseAtCap(report, token)
        return run(token, (threadId) => {
          const additionalContext = state.isFirstTurn ? contextFor(launch) : undefined
          state.isFirstTurn = false
          const input = [{ type: "text" as const, text }]
          return client.call("turn/start", { threadId, input, clientUserMessageId: token, additionalContext })
        })
      }),
    controls: {
      interrupt,
      compact: Effect.mapError(
        run(undefined, (threadId) => client.call("thread/compact/start", { threadId })),
        ({ message }) => refuse(message),
      ),
    },
  } satisfies Conversation
})

export const codex: Runner = {
  name: "codex",
  label: "Codex",
  program: "codex",
  install: "Install it with: npm install -g @openai/codex",
  loginVariables: ["OPENAI_API_KEY"],
  canFork: true,
  start,
  history,
  models,
  checkLogin,
  deskArguments: (conversation) => ["resume", conversation],
}
