// Runs any agent that speaks the Agent Client Protocol.
import {
  type Conversation,
  type Launch,
  restatePersona,
  type Runner,
  type RunnerError,
  turnFinished,
  turnStarted,
} from "@c3/core/ports/Runner"
import { refuse } from "@c3/util/Refusal"
import { Deferred, Effect, Either, FiberSet, Schema } from "effect"
import { aborted } from "../../shared/Aborted.ts"
import { isSpent, refuseAtCap } from "../../shared/Budget.ts"
import { table } from "../../shared/FolderSettings.ts"
import { makeJobQueue } from "../../shared/JobQueue.ts"
import { todosIn } from "../protocol/Settings.ts"
import { decodeUpdate, lostWith, makeTurnReader, type TurnEnd } from "../protocol/Updates.ts"
import { CANCELLED, makeCalls } from "./Calls.ts"
import { connect, type Connection } from "./Connection.ts"
import { makeMeter } from "./Meter.ts"
import type { Message, Preset } from "./Preset.ts"
import { historyOf, openSession } from "./Sessions.ts"
import { makeSteering } from "./Steering.ts"

/** The prompt in flight. With no token it is c3's own `/compact`, which reports nothing. */
interface Prompt {
  readonly token: string | undefined
  readonly done: Deferred.Deferred<void, RunnerError>
}

const isCommandList = Schema.is(
  Schema.Struct({ availableCommands: Schema.Array(Schema.Struct({ name: Schema.String })) }),
)
const MODEL_OUTPUT = /^(agent_message_chunk|agent_thought_chunk|tool_call|plan)$/
/** Understood both as a permission that was withdrawn and as a hook's refusal. */
const WITHDRAWN = { ...CANCELLED, decision: "deny" }

const start = Effect.fn("Acp.start")(function* (preset: Preset, launch: Launch) {
  const { report } = launch
  const run = yield* FiberSet.makeRuntimePromise<never>()
  const jobs = yield* makeJobQueue
  const calls = makeCalls(launch, preset)
  const meter = makeMeter(launch.resume !== undefined)
  const reader = makeTurnReader(() => false)
  /** `replaying`: a load sends the whole history as updates, and may go on until the first prompt. */
  const state = { open: false, replaying: true, backgroundWork: false, personaDue: true, isSpeaking: false }
  let sessionId = ""
  let prompt: Prompt | undefined
  /** A chunk that reads as an error. It is one only if nothing follows it. */
  let suspect: { readonly message: Message; readonly failure: RunnerError } | undefined
  let commands: ReadonlyArray<string> = []
  /** Opens when the requests that have come so far are no longer waited for. */
  let cancelled = Effect.unsafeMakeLatch()
  const cancelRequests = Effect.sync(() => {
    cancelled.unsafeOpen()
    cancelled = Effect.unsafeMakeLatch()
  })

  /** The first model output is the receipt, or the start of a turn that no input caused. */
  const begin = Effect.gen(function* () {
    if (state.open || (prompt ? prompt.token === undefined : !preset.background)) return
    state.open = true
    yield* report({ _tag: "Identified", conversation: sessionId })
    yield* report(turnStarted(prompt?.token))
    if (prompt) yield* Deferred.succeed(prompt.done, undefined)
  })

  const reportPassage = Effect.suspend(() => {
    const said = reader.flush()
    return said ? report({ _tag: "Said", text: said.text }) : Effect.void
  })
  const isCapped = (): boolean => isSpent(launch.budget, meter.total())
  const interrupt = Effect.suspend(() =>
    Effect.zipRight(connection.notify("session/cancel", { sessionId }), cancelRequests),
  )

  const finish = Effect.fnUntraced(function* (end: TurnEnd, problem?: RunnerError) {
    yield* reportPassage
    const capped = isCapped()
    const event = reader.finish({ ...end, backgroundWork: state.backgroundWork })
    state.open = false
    if (event._tag === "TurnFinished")
      yield* report(turnFinished({ ...event, problem, capped: capped && event.outcome === "interrupted" }))
  })

  const notified = Effect.fnUntraced(function* (message: Message, replayed: boolean) {
    const params = table(message.params)
    const raw = message.method === "session/update" ? params.update : undefined
    const own = params.sessionId === sessionId
    if (isCommandList(raw)) commands = raw.availableCommands.map(({ name }) => name)
    if (replayed || table(params._meta).isReplay) return
    if (own && MODEL_OUTPUT.test(String(table(raw).sessionUpdate))) yield* begin
    const update = decodeUpdate(raw)
    if (own && update?.sessionUpdate === "tool_call") yield* reportPassage
    if (update && "toolCallId" in update) yield* Effect.forEach(calls.note(update), report)
    if (!own) return
    if (yield* steering.note(raw)) run(steering.returnToAsking).catch(() => {})
    if (update) state.isSpeaking = update.sessionUpdate === "agent_message_chunk"
    const todos = preset.ticksTodosAtEnd && state.isSpeaking ? undefined : todosIn(raw)
    if (todos) yield* report({ _tag: "FactsChanged", facts: { todos } })
    const costsMore = meter.note(raw)
    if (table(raw).sessionUpdate === "usage_update")
      yield* report({ _tag: "FactsChanged", facts: { contextPercent: meter.contextPercent() } })
    if (costsMore && state.open) {
      yield* report({ _tag: "Used", usage: meter.running() })
      if (isCapped()) yield* Effect.ignore(interrupt)
    }
    const event = update && state.open ? reader.read(update) : undefined
    if (event?._tag === "TextStreamed") yield* report(event)
    const { end, working = state.backgroundWork } = preset.background?.(message) ?? {}
    state.backgroundWork = working
    if (end && state.open && !prompt) yield* finish(end)
  })

  const screened = Effect.fnUntraced(function* (message: Message, replayed: boolean) {
    const update =
      preset.failureIn && prompt && !replayed ? decodeUpdate(table(message.params).update) : undefined
    if (update && suspect) yield* notified(suspect.message, false)
    const failure =
      update?.sessionUpdate === "agent_message_chunk" ? preset.failureIn?.(update.content.text) : undefined
    if (update) suspect = failure && { message, failure }
    if (!failure) yield* notified(message, replayed)
  })

  const requested = Effect.fnUntraced(function* (request: Message) {
    // Its card belongs after the receipt, and the updates before it may describe the call.
    const heard = yield* Effect.makeLatch()
    jobs.add(Effect.all([prompt ? begin : Effect.void, reportPassage, heard.open]))
    yield* heard.await
    if (request.method === "session/request_permission") return yield* calls.permit(request.params)
    return yield* preset.answer?.(request, launch, calls) ?? Effect.succeed(undefined)
  })

  const connection: Connection = yield* connect(preset, launch, {
    arrived: (frame) => {
      const { update } = table(table(frame).params)
      const lost = lostWith(update)
      if (lost && !decodeUpdate(update))
        launch.unreadable({ ...lost, host: preset.name, label: preset.label })
    },
    notified: (message) => jobs.add(screened(message, state.replaying)),
    requested: (request, signal) => {
      const withdrawn = Effect.as(Effect.race(cancelled.await, aborted(signal)), WITHDRAWN)
      return run(Effect.raceFirst(requested(request), withdrawn)).catch(() => WITHDRAWN)
    },
  })
  const opened = yield* openSession(preset, connection, launch)
  sessionId = opened.sessionId
  const steering = makeSteering(preset, connection, launch, opened)
  yield* steering.prepare

  const answered = Effect.fnUntraced(function* (sent: Prompt, result: Either.Either<unknown, RunnerError>) {
    const error = Either.isLeft(result) ? result.left : suspect?.failure
    suspect = undefined
    const problem = error?.reason === "crashed" ? undefined : error
    const value = Either.getOrUndefined(result)
    // An error that any retry would meet again counts as the turn's answer, or it would hold up the queue.
    const stays =
      sent.token === undefined || (!state.open && (problem !== undefined || connection.isClosed()))
    if (!stays) yield* begin
    prompt = undefined
    if (!state.backgroundWork) yield* cancelRequests
    if (stays) return yield* Effect.asVoid(Deferred.complete(sent.done, error ?? Effect.void))
    const stopReason = error ? "error" : String(table(value).stopReason)
    yield* finish({ turnId: "", stopReason, error: error?.message, usage: meter.finish(value) }, problem)
  })

  const send = Effect.fnUntraced(function* (token: string | undefined, ...texts: ReadonlyArray<string>) {
    const sent = (prompt = { token, done: yield* Deferred.make<void, RunnerError>() })
    state.replaying = false
    const blocks = texts.map((text) => ({ type: "text", text }))
    const asking = Effect.either(connection.request("session/prompt", { sessionId, prompt: blocks }))
    run(Effect.map(asking, (result) => jobs.add(answered(sent, result)))).catch(() => {})
    yield* Deferred.await(sent.done)
  })

  return {
    ended: Effect.zipLeft(connection.exited, jobs.drain),
    send: ({ token, text, isCommand }) =>
      Effect.suspend(() => {
        if (isCapped()) return refuseAtCap(report, token)
        const persona = launch.resume ? restatePersona(launch.persona) : launch.persona
        if (isCommand || !persona || !state.personaDue) return send(token, text)
        state.personaDue = false
        return send(token, text, `<c3-persona>\n${persona}\n</c3-persona>`)
      }),
    caughtUp: jobs.caughtUp,
    controls: {
      ...steering.controls,
      interrupt,
      compact: Effect.suspend(() =>
        commands.includes("compact")
          ? Effect.mapError(send(undefined, "/compact"), ({ message }) => refuse(message))
          : refuse(`${preset.label} has offered no way to compact. /new starts afresh.`),
      ),
      hostCommands: Effect.sync(() => commands),
    },
  } satisfies Conversation
})

export const acpRunner = (preset: Preset): Preset & Runner => ({
  ...preset,
  canFork: false,
  start: (launch) => start(preset, launch),
  history: historyOf(preset),
})
