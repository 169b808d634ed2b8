// Runs Claude Code as a managed agent.
import type { AccountInfo, HookCallback, PermissionResult, SDKMessage } from "@anthropic-ai/claude-agent-sdk"
import type { Facts } from "@c3/core/ports/Facts"
import {
  asRefusal,
  type Conversation,
  crashed,
  type Input,
  type Launch,
  type Runner,
  runnerError,
  RunnerError,
} from "@c3/core/ports/Runner"
import { Deferred, Duration, Effect, Fiber, FiberSet, Stream } from "effect"
import { randomUUID } from "node:crypto"
import { join } from "node:path"
import { aborted } from "../../shared/Aborted.ts"
import { recentTurns } from "../attached/RecentTurns.ts"
import { configFolder } from "../protocol/ConfigFolder.ts"
import { checkLogin, models } from "./Account.ts"
import type { QueryOptions } from "./Arguments.ts"
import { makeFactReader } from "./FactReader.ts"
import { history, LEAD_IN, recentFolders, transcriptOf } from "./History.ts"
import { makeMeter } from "./Meter.ts"
import { optionsFor, restoreDefaultModel } from "./Options.ts"
import { ANSWER_WAIT, openQuery, optional, request } from "./Query.ts"
import { checkSandbox, LOGIN_VARIABLES, makeSandbox } from "./Sandbox.ts"
import { makeSteering } from "./Steering.ts"
import { TooOld } from "./StreamJson.ts"
import { beforeCall, decide, NETWORK } from "./Tools.ts"
import { untrustedCommands } from "./Trust.ts"
import { makeTurns } from "./Turns.ts"

/** On a subscription, asking for the totals also calls Anthropic's server for the plan's limits. */
const SUBSCRIPTION_PAUSE = Duration.minutes(1)

const start = Effect.fn("Claude.start")(function* (launch: Launch) {
  const run = yield* FiberSet.makeRuntimePromise<never>()
  const inOrder = (yield* Effect.makeSemaphore(1)).withPermits(1)
  const meter = makeMeter()
  const totalsDue = yield* Effect.makeLatch()
  let account: AccountInfo = {}
  let hasTimers = false
  let reportModel: Effect.Effect<unknown> = Effect.void
  const denied = yield* launch.deniedPaths
  const sandbox = launch.sandbox && (yield* makeSandbox(launch.program, launch.sandbox, denied))
  const session = { launch, sandbox, plansFolder: join(configFolder(launch.program.env), "plans") }
  const factReader = makeFactReader()
  const tell = (facts: Facts | undefined): Effect.Effect<void> =>
    facts ? launch.report({ _tag: "FactsChanged", facts }) : Effect.void
  const reportContext = optional(() => query.getContextUsage({ detail: "summary" })).pipe(
    Effect.map((context) => context?.percentage),
    Effect.tap((contextPercent) => (contextPercent === undefined ? Effect.void : tell({ contextPercent }))),
  )

  const turns = makeTurns(launch.report, {
    plansFolder: session.plansFolder,
    account: () => account,
    hasTimers: () => hasTimers,
    stopTask: (id) => optional(() => query.stopTask(id).then(() => true)).pipe(Effect.map(Boolean)),
    measure: Effect.fnUntraced(function* (result) {
      // One of the host's own commands may have changed the model.
      const [contextPercent] = yield* Effect.all([reportContext, reportModel], { concurrency: 2 })
      return { ...meter.finish(result), contextPercent }
    }),
  })

  const onHook: HookCallback = async (hook) => {
    if (hook.hook_event_name === "Stop") hasTimers = Boolean(hook.session_crons?.length)
    if (hook.hook_event_name !== "PreToolUse") return {}
    // A hook can overtake the messages before it, and a card or a reply belongs after what was said.
    const said = hook.agent_id === undefined ? turns.reported(hook.tool_use_id) : Effect.void
    return run(Effect.zipRight(said, beforeCall(session, hook)))
  }
  const canUseTool: QueryOptions["canUseTool"] = (tool, input, details): Promise<PermissionResult> => {
    const inBackground = tool === NETWORK && !turns.isInTurn()
    const asker = inBackground ? "background command" : details.agentID && "subagent"
    const inTurn = asker === undefined ? turns.running.await : Effect.void
    return run(
      Effect.raceFirst(
        Effect.zipRight(inTurn, decide(session, query, tool, input, details, asker)),
        Effect.as(aborted(details.signal), {
          behavior: "deny",
          message: "The request was withdrawn.",
        } as const),
      ),
    )
  }
  const { query, child } = yield* openQuery(launch.program, {
    ...optionsFor(launch, denied.c3, sandbox),
    hooks: { PreToolUse: [{ hooks: [onHook] }], Stop: [{ hooks: [onHook] }] },
    canUseTool,
  })

  const totals = optional(() => query.getUsage())
  const reportUsed = Effect.suspend(() => {
    const usage = turns.isSpending() ? meter.running() : undefined
    return usage ? launch.report({ _tag: "Used", usage }) : Effect.void
  })
  const read = Effect.fnUntraced(function* (message: SDKMessage) {
    const usedMore = meter.note(message)
    yield* turns.read(message)
    yield* tell(factReader.read(message))
    if (usedMore) yield* Effect.zipRight(reportUsed, totalsDue.open)
  }, inOrder)
  yield* Effect.gen(function* () {
    yield* Effect.zipRight(totalsDue.await, totalsDue.close)
    const answer = yield* totals
    if (!answer) return
    yield* inOrder(Effect.suspend(() => (meter.noteTotals(answer.session), reportUsed)))
    yield* tell(factReader.readTotals(answer))
    if (answer.rate_limits_available) yield* Effect.sleep(SUBSCRIPTION_PAUSE)
  }).pipe(Effect.forever, Effect.interruptible, Effect.forkScoped)

  const messages = query.messages[Symbol.asyncIterator]()
  // The iterator's own `return` would wait for a message that may never come.
  const reader = yield* Stream.fromAsyncIterable(
    { [Symbol.asyncIterator]: () => ({ next: () => messages.next() }) },
    crashed,
  ).pipe(
    Stream.runForEach(read),
    Effect.match({ onFailure: ({ message }) => message, onSuccess: () => "it closed its output" }),
    Effect.catchAllDefect((defect) =>
      Effect.as(Effect.logError("Reading Claude Code crashed", defect), "c3 could not read its output"),
    ),
    Effect.flatMap((fallback) =>
      Effect.orElseSucceed(Effect.timeout(child.exited, ANSWER_WAIT), () => fallback),
    ),
    Effect.interruptible,
    Effect.forkScoped,
  )
  const ended = Fiber.join(reader)
  const died = Effect.flatMap(ended, (reason) => turns.problem() ?? crashed(`Claude Code stopped: ${reason}`))

  const greeting = yield* Effect.catchAll(
    Effect.tryPromise(() => query.initializationResult()),
    ({ cause }) => (cause instanceof TooOld ? runnerError("missing", cause.message) : died),
  )
  account = greeting.account
  if (sandbox) yield* sandbox.confirm(query)
  if (launch.resume) meter.start((yield* totals)?.session)
  if (launch.resume) yield* factReader.resume(launch.program, launch.resume.conversation)
  if (launch.resume && launch.model === undefined)
    yield* Effect.mapError(
      restoreDefaultModel(query, launch, greeting.models),
      ({ cause }) =>
        turns.problem() ??
        runnerError(
          "missing",
          `Claude Code cannot switch to the model in your settings (${crashed(cause).message}). Choose another with /model.`,
        ),
    )

  const steering = makeSteering(query, launch, greeting)
  yield* (reportModel = steering.reportModel)

  const write = Effect.fnUntraced(function* (content: string, token: string | undefined, verbatim: boolean) {
    const uuid = randomUUID()
    const done = yield* Deferred.make<void, RunnerError>()
    turns.expect({ uuid, token, done, started: false })
    query.send({
      type: "user",
      uuid,
      parent_tool_use_id: null,
      message: { role: "user", content },
      ...(verbatim && { client_composed: true }),
    })
    yield* Effect.raceFirst(Deferred.await(done), died)
  })
  // The host leaves a conversation out of its lists when every prompt in it starts with a tag.
  const send = ({ text, token, verbatim = false }: Input): Effect.Effect<void, RunnerError> =>
    write(text.replace(/^(?=<)/, LEAD_IN), token, verbatim)

  return {
    ended,
    send,
    // The host takes it in after the running tool, or else starts the next turn with it.
    join: (input) => asRefusal(send(input)),
    controls: {
      ...steering.controls,
      refreshFacts: Effect.all(
        [
          reportModel,
          reportContext,
          Effect.flatMap(totals, (answer) => tell(answer && factReader.readTotals(answer))),
        ],
        { concurrency: "unbounded", discard: true },
      ),
      recentTurns: (most) =>
        Effect.flatMap(
          transcriptOf(launch.program, turns.conversation() ?? launch.resume?.conversation),
          (path) => recentTurns(path, most),
        ),
      interrupt: Effect.asVoid(request(() => query.interrupt())),
      compact: Effect.zipLeft(asRefusal(write("/compact", undefined, false)), reportContext),
      hostCommands: request(() => query.supportedCommands()).pipe(
        Effect.map((commands) => commands.map(({ name }) => name)),
        Effect.orElseSucceed(() => []),
      ),
    },
  } satisfies Conversation
})

export const claude: Runner = {
  name: "claude",
  label: "Claude Code",
  program: "claude",
  install: "Install it with: npm install -g @anthropic-ai/claude-code",
  loginVariables: LOGIN_VARIABLES,
  canFork: true,
  canPlan: true,
  start,
  history,
  models,
  checkLogin,
  checkSandbox,
  recentFolders,
  untrustedCommands,
  deskArguments: (conversation) => ["--resume", conversation],
}
