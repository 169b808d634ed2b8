// Runs Codex as a managed agent, through an app-server of its own.
import {
  asRefusal,
  type Conversation,
  crashed,
  type Input,
  type Launch,
  type Runner,
  RunnerError,
  type TurnEnd,
  turnFinished,
  turnStarted,
} from "@c3/core/ports/Runner"
import type { SessionEvent } from "@c3/core/ports/Session"
import { refuse } from "@c3/util/Refusal"
import { Deferred, Duration, Effect, FiberHandle, FiberMap } from "effect"
import { isSpent, refuseAtCap } from "../../shared/Budget.ts"
import { makeJobQueue } from "../../shared/JobQueue.ts"
import { type Follower, makeFollower, noteId } from "../protocol/Follower.ts"
import {
  type Incoming,
  type Item,
  type Notification,
  type RequestId,
  type ServerRequest,
  threadOf,
} from "../protocol/Protocol.ts"
import { checkLogin, defaultModel, models, problemOf, readAccount } from "./Account.ts"
import { makeControls } from "./Controls.ts"
import { isAccountRetry } from "./Errors.ts"
import { gateArguments, makeGate, trustGate } from "./Gate.ts"
import { history, recentFolders } from "./History.ts"
import { makeTurnStarter } from "./Input.ts"
import { makeJoining } from "./Joining.ts"
import { terminalAsks } from "./LogRepo.ts"
import { makeMeter } from "./Meter.ts"
import { makePlanCard } from "./PlanCard.ts"
import { checkSandbox, makeSandbox } from "./Sandbox.ts"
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

/** Codex takes 2 s to close a thread that has an MCP server, and input that follows an answer must not wait for that. */
const STAY_OPEN = Duration.seconds(3)

const isModelOutput = ({ type }: Item): boolean => type !== "userMessage" && type !== "enteredReviewMode"

const start = Effect.fn("Codex.start")(function* (launch: Launch) {
  const { program, report } = launch
  const jobs = yield* makeJobQueue
  const ready = yield* Deferred.make<(message: Incoming) => Effect.Effect<unknown>>()
  const { client, exited } = yield* startServer(
    program,
    (message) => jobs.add(Effect.flatMap(ready, (handle) => handle(message))),
    launch.tools ? gateArguments(launch) : [],
    launch.unreadable,
  )
  const account = yield* readAccount(client, program)
  const { config } = account
  const model = launch.model ?? (launch.resume && (yield* defaultModel(client, config)))
  const trust = launch.tools && (yield* trustGate(client, program.cwd))
  const sandbox = launch.sandbox && launch.tools && (yield* makeSandbox(client, launch.sandbox, jobs))

  const exclusively = (yield* Effect.makeSemaphore(1)).withPermits(1)
  const requests = yield* FiberMap.make<RequestId>()
  const closing = yield* FiberHandle.make()
  const planCard = makePlanCard(launch)
  const startTurn = makeTurnStarter(client, launch)
  const joining = makeJoining(client)
  const work = makeWork(client, report)
  const { subagents } = work
  const meter = makeMeter()
  const isCapped = (): boolean => isSpent(launch.budget, meter.total())
  let pending: Pending | undefined
  /** `open`: a turn's start has been reported. */
  const state = { open: false }
  let problem: RunnerError | undefined
  /** What the running turn has proposed. Its card shows it. */
  let plan: { readonly id: string; readonly text: string } | undefined

  const interrupt: Conversation["controls"]["interrupt"] = Effect.suspend(() => {
    if (planCard.isOpen()) return planCard.withdraw("interrupted")
    const [threadId, turnId] = [thread.id(), follower.running()?.runsAs]
    return threadId && turnId
      ? Effect.asVoid(client.call("turn/interrupt", { threadId, turnId }))
      : refuse("Codex has not begun a turn yet. Send /kill to end the session.")
  })
  const isIdle = (): boolean =>
    !pending && !follower.running() && (thread.isWanted() || (subagents.size === 0 && !work.isStateful()))
  const releaseIfIdle: Effect.Effect<void> = exclusively(
    Effect.suspend(() => (isIdle() ? thread.release : Effect.void)),
  )
  const releaseSoon = FiberHandle.run(
    closing,
    Effect.interruptible(Effect.delay(Effect.uninterruptible(releaseIfIdle), STAY_OPEN)),
  )
  const { controls, chosen, ...facts } = makeControls(
    client,
    launch,
    { model, effort: launch.effort },
    {
      id: () => thread.id(),
      isWorking: () => follower.running() !== undefined,
      use: (change) =>
        exclusively(Effect.flatMap(asRefusal(thread.take), change)).pipe(Effect.ensuring(releaseSoon)),
    },
  )
  const settings = Effect.map(launch.deniedPaths, ({ c3, keys }) =>
    overridesFor(
      { ...launch, model: chosen.model, effort: chosen.effort },
      config,
      trust,
      [...c3, ...keys],
      sandbox,
    ),
  )
  const thread: ThreadLock = yield* makeThreadLock(client, launch, settings, {
    opened: facts.opened,
    endWriting: facts.endWriting,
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
    sandbox,
    Effect.fnUntraced(function* (turn) {
      // The card belongs after what was said before the command.
      yield* jobs.caughtUp
      const [subagent] = [...subagents].find(([, id]) => id === turn) ?? []
      if (subagent) return { threadId: subagent, asker: "subagent" }
      return yield* Effect.as(pending ? begin : Effect.void, { threadId: thread.id() ?? "" })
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
        overflow: end.overflow,
        capped,
        note,
      }),
    )
    joining.turnEnded()
  })
  const finishCapped = finish({ outcome: "interrupted", text: "" })

  const goOn = Effect.fnUntraced(function* (text: string, leavesPlanning: boolean) {
    if (leavesPlanning) yield* controls.setMode("ask")
    const threadId = yield* exclusively(thread.takeForTurn)
    const input = [{ type: "text" as const, text }]
    yield* client.call("turn/start", { threadId, input, clientUserMessageId: noteId() })
  })

  /** For c3 a turn that ends in a plan goes on, through the plan's card and whatever its answer starts. */
  const turnEnded = Effect.fnUntraced(function* (end: TurnEnd) {
    const markdown = plan?.text
    plan = undefined
    yield* sandbox?.turnEnded ?? Effect.void
    if (markdown === undefined) return yield* finish(end)
    if (end.outcome !== "answered" || joining.isWaiting() || isCapped())
      return yield* Effect.zipRight(report({ _tag: "Said", text: markdown }), finish(end))
    const answered = Effect.flatMap(yield* planCard.open(markdown), (answer) =>
      "end" in answer ? finish({ ...end, ...answer.end }) : goOn(answer.next, answer.isApproved),
    )
    yield* jobs.fork(Effect.catchAll(answered, ({ message }) => finish({ outcome: "failed", text: message })))
  })

  const follower: Follower = makeFollower(
    Effect.fnUntraced(function* (event: SessionEvent) {
      if (event._tag === "TurnFinished") return yield* turnEnded(event)
      if (event._tag === "Received" && joining.has(event.token)) {
        yield* Effect.zipRight(begin, report(turnStarted(event.token)))
        return joining.received(event.token)
      }
      // A refused login is retried too, and must leave the message queued.
      if (event._tag === "Retrying" && !isAccountRetry(event.reason)) yield* begin
      if (!state.open) return
      if (event._tag === "TextStreamed" || event._tag === "Retrying") yield* report(event)
      else if (event._tag === "Said" && (!plan || event.key !== plan.id))
        yield* report({ ...event, turnId: undefined })
    }),
    () => subagents.size > 0,
  )

  const asked = (request: ServerRequest): Effect.Effect<unknown> => {
    const asker = request.params.threadId === thread.id() ? undefined : "subagent"
    const answer = Effect.map(
      decide({ launch, client, gate, sandbox, config }, request, work.itemOf(request), asker),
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
    if (own && method === "item/started" && isModelOutput(params.item) && follower.running()) yield* begin
    if (own && method === "item/completed" && params.item.type === "plan") plan = params.item
    if ("item" in params) yield* work.noteItem(params.item, method === "item/completed")
    yield* sandbox?.notified(notification) ?? Effect.void
    if (own) yield* Effect.zipRight(facts.notified(notification), follower.notified(notification))
    else if ("turn" in params) yield* work.noteSubagent(threadId, params.turn)
    if (method === "thread/tokenUsage/updated") {
      const isLive = params.turnId === (own ? follower.running()?.id : subagents.get(threadId))
      if (meter.note(threadId, params.tokenUsage, isLive)) yield* usedMore
    }
    if (method.endsWith("/completed") && isIdle())
      yield* thread.isWanted() ? jobs.fork(releaseIfIdle) : releaseSoon
  })

  yield* Deferred.succeed(ready, (message) => ("id" in message ? asked(message) : notified(message)))
  const ended = Effect.zipLeft(exited, jobs.drain)

  const run = Effect.fnUntraced(function* (
    token: string | undefined,
    request: (threadId: string) => Effect.Effect<unknown, { readonly message: string }>,
  ) {
    const done = yield* Deferred.make<void, RunnerError>()
    pending = { token, done }
    yield* Effect.flatMap(exclusively(thread.takeForTurn), (threadId) =>
      Effect.mapError(request(threadId), crashed),
    ).pipe(
      Effect.zipRight(Deferred.await(done)),
      Effect.raceFirst(Effect.flatMap(ended, (why) => crashed(`Codex stopped: ${why}`))),
      Effect.ensuring(Effect.sync(() => pending?.done === done && (pending = undefined))),
    )
  })

  const send = (input: Input): Effect.Effect<void, RunnerError> =>
    Effect.suspend(() =>
      isCapped()
        ? refuseAtCap(report, input.token)
        : run(input.token, (threadId) => startTurn(threadId, input)),
    )

  const join = Effect.fnUntraced(function* (input: Input) {
    const joins = state.open ? joining.offer(input, thread.id(), follower.running()?.runsAs) : undefined
    yield* planCard.withdraw("answered")
    const stopped = Effect.flatMap(ended, (why) => crashed(`Codex stopped: ${why}`))
    if (!joins || !(yield* Effect.raceFirst(joins, stopped))) yield* send(input)
  }, asRefusal)

  return {
    ended,
    hook: gate.hook,
    caughtUp: jobs.caughtUp,
    send,
    join,
    controls: {
      ...controls,
      interrupt,
      compact: asRefusal(run(undefined, (threadId) => client.call("thread/compact/start", { threadId }))),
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
  canPlan: true,
  start,
  history,
  models,
  checkLogin,
  checkSandbox,
  recentFolders,
  deskArguments: (conversation) => ["resume", conversation],
}
