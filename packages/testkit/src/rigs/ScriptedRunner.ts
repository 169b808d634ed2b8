// A runner with no process, whose sessions a test drives by hand. Starting and sending take real time.
import type { Facts, Mode } from "@c3/core/ports/Facts"
import {
  type Action,
  type Input,
  type Launch,
  type Runner,
  RunnerError,
  turnFinished,
  turnStarted,
} from "@c3/core/ports/Runner"
import type { SessionEvent, TurnFinished } from "@c3/core/ports/Session"
import { type Refusal, refuse } from "@c3/util/Refusal"
import { Deferred, Effect } from "effect"
import { latency, settle } from "../Idle.ts"

export type TurnEnd = Partial<TurnFinished>

export const runnerError = (reason: RunnerError["reason"], resetsAt?: number) =>
  new RunnerError({ reason, message: `It is ${reason}.`, resetsAt })

const MODELS = [
  { id: "small", label: "small" },
  { id: "large", label: "large", efforts: ["low", "high"] },
]

const makeSession = (launch: Launch, conversation: string, ended: Deferred.Deferred<string>) => {
  const report = (event: SessionEvent) => Effect.zipRight(launch.report(event), settle)
  let calls = 0
  return {
    launch,
    conversation,
    inputs: [] as Array<Input>,
    /** What has been offered to the running turn. `take` reports its receipt, and `reject` fails it. */
    joins: [] as Array<Input & Record<"take" | "reject", Effect.Effect<void>>>,
    /** The host's own mode. */
    mode: "ask" as Mode,
    open: true,
    report,
    finish: (text: string, rest: TurnEnd = {}) =>
      report(turnFinished({ outcome: "answered", text, ...rest })),
    crash: Effect.zipRight(Deferred.succeed(ended, "it exited with code 1"), settle),
    /** Returns the fiber that waits for the decision. */
    use: (action: Action, tool = "Tool") =>
      Effect.zipLeft(
        Effect.fork(launch.approve({ id: `call-${calls++}`, tool, action, input: JSON.stringify(action) })),
        settle,
      ),
  }
}

type ScriptedSession = ReturnType<typeof makeSession>

class Script {
  readonly sessions: Array<ScriptedSession> = []
  /** Each start, or each send, takes one from here and fails with it. */
  readonly startFailures: Array<RunnerError> = []
  readonly sendFailures: Array<RunnerError> = []
  starts = 0
  /** What a start or a compaction waits for. */
  starting: Effect.Effect<void> = Effect.void
  compacting: Effect.Effect<void> = Effect.void
  /** What the folder's settings would run. */
  folderCommands: Array<string> = []
  /** Whether the sessions that start from now on can add a message to a running turn. */
  canJoin = false
  /** If set, the host has no sandbox, for this reason. */
  sandboxProblem: string | undefined
  /** If set, every turn ends at once with this answer. */
  answer: string | undefined

  get last(): ScriptedSession | undefined {
    return this.sessions.at(-1)
  }
}

export const makeScriptedRunner = (): { readonly script: Script; readonly runner: Runner } => {
  const script = new Script()
  const start: Runner["start"] = Effect.fnUntraced(function* (launch) {
    const number = ++script.starts
    yield* Effect.repeatN(latency, 2)
    yield* script.starting
    yield* script.startFailures.shift() ?? Effect.void
    const { resume, report } = launch
    const ended = yield* Deferred.make<string>()
    const conversation = resume && !resume.fork ? resume.conversation : `conversation-${number}`
    const session = makeSession(launch, conversation, ended)
    script.sessions.push(session)
    yield* Effect.addFinalizer(() => Effect.map(latency, () => (session.open = false)))
    const tell = (facts: Facts) => report({ _tag: "FactsChanged", facts })
    const join = Effect.fnUntraced(function* (input: Input) {
      const done = yield* Deferred.make<void, Refusal>()
      const take = Effect.all([report(turnStarted(input.token)), Deferred.succeed(done, undefined), settle])
      const reject = Effect.zipRight(Deferred.fail(done, refuse("It cannot be joined.")), settle)
      session.joins.push({ ...input, take: Effect.asVoid(take), reject })
      yield* done
    })
    return {
      send: Effect.fnUntraced(function* (input: Input) {
        yield* latency
        yield* script.sendFailures.shift() ?? Effect.void
        session.inputs.push(input)
        yield* report({ _tag: "Identified", conversation: session.conversation })
        yield* report(turnStarted(input.token))
        if (script.answer) yield* report(turnFinished({ outcome: "answered", text: script.answer }))
      }),
      join: script.canJoin ? join : undefined,
      controls: {
        modes: ["plan", "ask"],
        setMode: (mode) => Effect.as(tell({ mode: (session.mode = mode) }), undefined),
        models: Effect.succeed(MODELS),
        setModel: ({ model, effort }) =>
          Effect.as(
            tell({ ...(model && { model: { id: model, label: model } }), ...(effort && { effort }) }),
            undefined,
          ),
        interrupt: Effect.zipRight(latency, report(turnFinished({ outcome: "interrupted", text: "" }))),
        compact: Effect.suspend(() => script.compacting),
        hostCommands: Effect.succeed(["review", "status", "fix-issue"]),
      },
      ended: Deferred.await(ended),
    }
  })
  return {
    script,
    runner: {
      name: "test",
      label: "Tester",
      program: "sh",
      install: "",
      canFork: true,
      canPlan: true,
      start,
      history: () =>
        Effect.map(latency, () =>
          script.sessions.map(({ conversation: id }) => ({ id, title: `About ${id}`, updatedAt: 0 })),
        ),
      checkSandbox: () => (script.sandboxProblem ? refuse(script.sandboxProblem) : Effect.void),
      untrustedCommands: () => Effect.as(latency, script.folderCommands),
    },
  }
}
