import { agents, agentServices } from "@c3/agents/Feature"
import { Runners } from "@c3/agents/Runners"
import { RunnerError } from "@c3/core/ports/Runner"
import { Deferred, Effect, Layer } from "effect"
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { makeBrokerWith, settle } from "./CoreBroker.ts"

export const runnerError = (reason, resetsAt?: number) =>
  new RunnerError({ reason, message: `It is ${reason}.`, resetsAt })

/** A runner with no process, whose sessions a test drives by hand. */
const makeScriptedRunner = () => {
  const script = {
    sessions: [],
    /** Each start, or each send, takes one from here and fails with it. */
    startFailures: [],
    sendFailures: [],
    starts: 0,
    /** What a start or a compaction waits for, and what the folder's settings would run. */
    starting: Effect.void,
    compacting: Effect.void,
    folderCommands: [],
    get last() {
      return script.sessions.at(-1)
    },
  }
  const start = Effect.fnUntraced(function* (launch) {
    script.starts++
    yield* script.starting
    if (script.startFailures.length > 0) return yield* script.startFailures.shift()
    const { resume, report } = launch
    const ended = yield* Deferred.make<string>()
    const finish = (text, rest = {}) => report({ _tag: "TurnFinished", outcome: "answered", text, ...rest })
    let calls = 0
    const session = {
      launch,
      conversation: resume && !resume.fork ? resume.conversation : `conversation-${script.starts}`,
      inputs: [],
      open: true,
      report: (event) => Effect.zipRight(report(event), settle),
      finish: (text, rest?) => Effect.zipRight(finish(text, rest), settle),
      crash: Effect.zipRight(Deferred.succeed(ended, "it exited with code 1"), settle),
      /** Gives the fiber that waits for the decision. */
      use: (action, tool = "Tool") =>
        Effect.zipLeft(
          Effect.fork(launch.approve({ id: `call-${calls++}`, tool, action, input: JSON.stringify(action) })),
          settle,
        ),
    }
    script.sessions.push(session)
    yield* Effect.addFinalizer(() => Effect.sync(() => (session.open = false)))
    return {
      send: Effect.fnUntraced(function* (input) {
        if (script.sendFailures.length > 0) return yield* script.sendFailures.shift()
        session.inputs.push(input)
        yield* report({ _tag: "Identified", conversation: session.conversation })
        yield* report({ _tag: "Received", token: input.token })
      }),
      interrupt: finish("", { outcome: "interrupted" }),
      compact: Effect.suspend(() => script.compacting),
      commands: Effect.succeed(["review", "status"]),
      ended: Deferred.await(ended),
    }
  })
  const history = () =>
    Effect.sync(() =>
      script.sessions.map(({ conversation: id }) => ({ id, title: `About ${String(id)}`, updatedAt: 0 })),
    )
  return {
    script,
    runner: {
      name: "test",
      label: "Tester",
      program: "sh",
      install: "",
      canFork: true,
      start,
      history,
      untrustedCommands: () => Effect.succeed(script.folderCommands),
    },
  }
}

/**
 * Core and the agents package on a scripted runner. `settings` is the config's `agents` key. `features` go on
 * top, with their `keys` in the config.
 */
export const makeAgentBroker = Effect.fnUntraced(function* (settings = {}, features = [], keys = {}) {
  const root = yield* Effect.acquireRelease(
    Effect.sync(() => realpathSync(mkdtempSync(join(tmpdir(), "c3-agents-")))),
    (path) => Effect.sync(() => rmSync(path, { recursive: true })),
  )
  const [project, config, state, run] = ["project", "config", "state", "run"].map((name) => join(root, name))
  mkdirSync(project)
  const { script, runner } = makeScriptedRunner()
  const layer = Layer.provideMerge(
    agentServices,
    Runners.layer([runner], () => undefined),
  )
  const broker = yield* makeBrokerWith(
    [{ ...agents, layer }, ...features],
    { agents: settings, ...keys },
    { config, state, run },
  )
  return { ...broker, script, project, root }
})

/** The same, with the agent `pear` bound to the topic `api`. */
export const makeBound = (settings = {}) =>
  Effect.tap(makeAgentBroker(settings), ({ command, project }) => command(`/create pear ${project}`))
