// Starts a host for an agent, and connects it to core as a session.
import type { Controls } from "@c3/core/ports/Controls"
import type { Mode } from "@c3/core/ports/Facts"
import {
  type Conversation,
  crashed,
  type Input,
  runnerError,
  RunnerError,
  turnFinished,
} from "@c3/core/ports/Runner"
import type { SessionEvent } from "@c3/core/ports/Session"
import type { Connection } from "@c3/core/ports/SessionState"
import type { Usage } from "@c3/core/ports/Usage"
import { Hooks } from "@c3/core/runtime/Hooks"
import { nodeOf, Paths, pinnedEnvironment } from "@c3/core/runtime/Paths"
import { withEachWriteStored } from "@c3/core/store/StoreFaults"
import { HostChangeNotices } from "@c3/core/turns/HostChangeNotices"
import { SessionHub } from "@c3/core/turns/SessionHub"
import { isInside } from "@c3/util/Containment"
import { afterOtherInput } from "@c3/util/EventLoop"
import { temporaryFolder } from "@c3/util/Files"
import { realPath, shortPath } from "@c3/util/Folders"
import { randomId } from "@c3/util/RandomId"
import { type Refusal, refuse } from "@c3/util/Refusal"
import { Context, Deferred, Duration, Effect, Fiber, Layer, Queue } from "effect"
import { type Agent, Agents } from "./Agents.ts"
import { makeApprovals, makeWorkspaces } from "./Approvals.ts"
import { FolderTrust } from "./FolderTrust.ts"
import { withVariables } from "./Launcher.ts"
import { AlwaysRepo } from "./repos/AlwaysRepo.ts"
import { AuditRepo, detailOf, UNASKED } from "./repos/AuditRepo.ts"
import { NoteRepo } from "./repos/NoteRepo.ts"
import { Runners } from "./Runners.ts"
import { makeSessionMode, modesWith } from "./SessionMode.ts"
import type { SessionSpec } from "./SessionSpec.ts"
import { readTurnResult, type TurnResult } from "./TurnResult.ts"

declare module "@c3/core/runtime/Hooks" {
  interface HookEvents {
    /** Emit it when the text of a `Managed.addPersona` has changed. The agent's sessions reopen once idle. */
    readonly personaChanged: { readonly agent: string }
  }
}

export type { TurnResult }

const START_DEADLINE = Duration.minutes(2)
const CATCH_UP = "2 seconds"
interface Running {
  readonly agent: string
  readonly connection: Connection
  readonly announceMode: Effect.Effect<void>
  runner?: Pick<Conversation, "hook" | "caughtUp">
}

const notConfigured = ({ name, runner }: Agent): string =>
  `${name} runs on "${runner}", which is no longer under agents.runners in c3's config.`

/** A host takes any text that starts with a slash for a command. */
const neverMistaken = (input: Input): Input =>
  !input.isCommand && /^\s*\//.test(input.text) ? { ...input, text: `Message: ${input.text}` } : input

const make = Effect.gen(function* () {
  const hub = yield* SessionHub
  const hooks = yield* Hooks
  const paths = yield* Paths
  const agents = yield* Agents
  const runners = yield* Runners
  const folderTrust = yield* FolderTrust
  const audit = yield* AuditRepo
  const noteRepo = yield* NoteRepo
  const alwaysRules = yield* AlwaysRepo
  const workspaceAt = yield* makeWorkspaces
  const approvalsFor = yield* makeApprovals
  const { report: unreadable } = yield* HostChangeNotices
  const running = new Map<string, Running>()
  const additions: Array<(agent: Agent) => Effect.Effect<string | undefined>> = []

  const personaOf = Effect.fnUntraced(function* (agent: Agent, instructions: string | undefined) {
    const added = yield* Effect.forEach(additions, (addition) => addition(agent))
    const purpose = agent.purpose && `You are the agent "${agent.name}". Your purpose: ${agent.purpose}`
    const notes = (yield* noteRepo.list(agent.name)).map(({ text }) => `\n- ${text}`).join("")
    const memory = notes && `The user has asked you to remember:${notes}`
    return [purpose, agent.persona, memory, ...added, instructions].filter(Boolean).join("\n\n") || undefined
  })

  yield* hooks.on("agentChanged", ({ agent }) =>
    Effect.forEach(
      [...running.values()].filter((it) => it.agent === agent.name),
      ({ announceMode }) => announceMode,
    ),
  )

  const whyNoSandbox = (agent: Agent, folder?: string): Effect.Effect<string | undefined> => {
    if (folder !== undefined && workspaceAt(folder).secrets.liesBelow(folder))
      return Effect.succeed(
        `${shortPath(folder)} holds your keys or c3's files, so a sandbox there would protect little. Choose a project's folder with /cwd.`,
      )
    const runner = runners.find(agent.runner)
    return runner ? runners.sandboxProblem(runner) : Effect.succeed(notConfigured(agent))
  }

  const open = Effect.fn("Managed.open")(function* (spec: SessionSpec) {
    const { agent, access, reportsTo, cwd = agent.cwd, resume } = spec
    const runner = runners.find(agent.runner)
    if (!runner) return yield* runnerError("missing", notConfigured(agent))
    const ownFolder = realPath(typeof access === "object" ? access.owns : cwd)
    // A host lets its commands write in the folder that it starts in.
    if (!isInside(ownFolder, realPath(cwd)))
      return yield* crashed(`${shortPath(cwd)} is now a link that leads out of its worktree.`)
    const trusted = yield* folderTrust.isTrusted({
      agent,
      runner,
      cwd,
      route: access === "none" ? undefined : (reportsTo ?? spec.willHold),
      subject: spec.subject,
      onWaiting: spec.onWaiting,
    })
    const [id, secret] = [randomId(), randomId()]
    const wantsSandbox = access !== "none" && (spec.sandbox === true || spec.mode?.get() === "sandbox")
    const sandboxProblem = wantsSandbox ? yield* whyNoSandbox(agent, ownFolder) : undefined
    const isSandboxed = wantsSandbox && sandboxProblem === undefined
    const turn = { open: false, byMember: false, backgroundWork: false }
    const chosen = (): Mode =>
      spec.mode?.get() ?? (agents.find(agent.name)?.auto ? "auto" : isSandboxed ? "sandbox" : "ask")
    const mode = makeSessionMode({
      chosen,
      store: spec.mode?.store,
      // An idle process is replaced before the next turn.
      mayRunUnconfined: () => !isSandboxed && (wantsSandbox || turn.open || turn.backgroundWork),
      report: (event) => connection.report(event),
    })
    /** For `cut`: the passage that is being written, and the usage so far. */
    let unfinished: { text: string; usage?: Usage } = { text: "" }
    let conversation = resume?.fork ? undefined : resume?.conversation
    /** Feeds the running `prompt`. "over" tells it to wait no longer for background work. */
    let listener: Queue.Queue<SessionEvent | "over"> | undefined

    const approvals = approvalsFor({
      agent: agent.name,
      session: id,
      cwd,
      access,
      edits: spec.edits,
      mode: () => (turn.byMember ? "ask" : chosen()),
      isPlanning: mode.isPlanning,
      report: (event) => connection.report(event),
    })
    yield* Effect.addFinalizer(() => Effect.sync(() => running.delete(secret)))
    let controls: Controls = { whyNot: () => `${agent.name} is still starting.` }
    const connection: Connection = yield* Effect.acquireRelease(
      hub.connect(
        // With no pid, a session that a dead broker left behind ends as soon as the next one starts.
        {
          id,
          host: runner.name,
          label: `${agent.name} (${runner.label})`,
          pid: 0,
          cwd,
          interactive: true,
          reportsAnswers: true,
          managed: true,
          reportsTo,
          subject: spec.subject,
          account: agent.name,
        },
        {
          deliver: () => refuse("This session holds no topic."),
          ...spec.port,
          answer: approvals.answer,
          get controls() {
            return controls
          },
        },
      ),
      ({ end }) => end,
    )
    const entry: Running = { agent: agent.name, connection, announceMode: mode.announce }
    running.set(secret, entry)
    yield* mode.announce

    /** Notes what the session needs of an event, and returns what core should hear of it. */
    const observe = Effect.fnUntraced(function* (
      event: SessionEvent,
    ): Effect.fn.Return<ReadonlyArray<SessionEvent>> {
      if (event._tag === "Identified") {
        conversation = event.conversation
        // Core would send the session back to the route that a terminal once had with this conversation.
        return []
      }
      if (event._tag === "ToolStarted" && event.use) {
        yield* audit.record({ agent: agent.name, session: id, use: event.use }, UNASKED)
        return event.use.action.kind === "c3" ? [] : [{ ...event, detail: detailOf(event.use) }]
      }
      if (event._tag === "FactsChanged") return [{ ...event, facts: yield* mode.translate(event.facts) }]
      const beginsChatTurn = event._tag === "Received" && !turn.open
      if (event._tag === "Received" || event._tag === "TurnStarted") turn.open = true
      else if (event._tag === "TextStreamed")
        unfinished.text = (event.fresh ? "" : unfinished.text) + event.delta
      else if (event._tag === "Said") unfinished.text = ""
      else if (event._tag === "Used") unfinished.usage = event.usage
      else if (event._tag === "TurnFinished")
        [turn.open, turn.backgroundWork, unfinished] = [false, event.backgroundWork ?? false, { text: "" }]
      return beginsChatTurn ? [event, { _tag: "TurnStarted", origin: "chat" }] : [event]
    })
    const report = Effect.fnUntraced(
      function* (event: SessionEvent) {
        if (event._tag === "TurnFinished" && !turn.open) return
        const forCore = yield* observe(event)
        yield* spec.onEvent?.(event) ?? Effect.void
        for (const it of forCore) yield* connection.report(it)
        yield* spec.afterEvent?.(event) ?? Effect.void
        listener?.unsafeOffer(event)
      },
      withEachWriteStored,
      Effect.uninterruptible,
    )
    const endPassage = Effect.suspend(() =>
      turn.open && unfinished.text !== "" ? report({ _tag: "Said", text: unfinished.text }) : Effect.void,
    )
    // A shutdown closes the scope with no `cut`.
    yield* Effect.addFinalizer(() => endPassage)
    const cut = Effect.fnUntraced(function* (outcome: "interrupted" | "failed", why: string) {
      const usage = unfinished.usage && { ...unfinished.usage, estimated: true }
      yield* endPassage
      const words = outcome === "failed" ? { text: why } : { text: "", note: why || undefined }
      yield* report(turnFinished({ outcome, usage, ...words }))
    })

    // Made before the program, so that it is removed after that has ended.
    const temp = isSandboxed ? yield* Effect.mapError(temporaryFolder("c3-sandbox-"), crashed) : undefined
    const program = yield* runners.program(runner, cwd)
    // In the host's environment too, so that an installed plugin's adapter joins this session and makes no other.
    const marker = { C3_SESSION: secret }
    const adapter = {
      command: nodeOf(paths),
      args: [paths.launcher, "adapter"],
      env: { ...pinnedEnvironment(paths), ...marker },
    }
    const starting = runner.start({
      ...approvals,
      ask: mode.offeringEdits(approvals.ask),
      report,
      unreadable,
      program: withVariables(program, marker),
      model: agent.model ?? undefined,
      effort: agent.effort ?? undefined,
      sandbox: temp === undefined ? undefined : { writable: [ownFolder], temp },
      budget: spec.budget,
      skipFolderSettings: !trusted,
      persona: access === "none" ? undefined : yield* personaOf(agent, spec.instructions),
      resume: resume && { conversation: resume.conversation, fork: resume.fork ?? false },
      tools: access === "none" ? undefined : adapter,
    })
    const inItsMode = Effect.tap(starting, ({ controls }) =>
      Effect.mapError(mode.setPlanning(controls, chosen() === "plan"), crashed),
    )
    const started = yield* Effect.timeoutFail(Effect.annotateLogs(inItsMode, { session: id }), {
      duration: START_DEADLINE,
      onTimeout: () => crashed(`${runner.label} did not start within 2 minutes.`),
    })

    entry.runner = started
    // Before the process is ended, a chat turn gets the words that are still on their way from it.
    const catchUp = Effect.zipRight(afterOtherInput, started.caughtUp ?? Effect.void).pipe(
      Effect.timeoutOption(CATCH_UP),
      Effect.interruptible,
      Effect.forkDaemon,
      Effect.flatMap(Fiber.await),
    )
    yield* Effect.addFinalizer(() => (turn.open && spec.port ? catchUp : Effect.void))
    const interrupt = Effect.tap(started.controls.interrupt, () => listener?.unsafeOffer("over"))
    const canPlan = started.controls.modes?.includes("plan") ?? false
    const modes = spec.mode && modesWith(canPlan, runner.checkSandbox !== undefined)
    const own = { ...started.controls, interrupt, modes, setMode: spec.mode?.change }
    // Messages must wait while it compacts, so that goes through the supervisor.
    controls = { ...own, compact: undefined }
    const ended = yield* Deferred.make<string>()
    yield* started.ended.pipe(
      Effect.map((reason) => `${runner.label} stopped unexpectedly: ${reason}`),
      Effect.tap((reason) => cut("failed", reason)),
      Effect.tap(() => listener?.unsafeOffer("over")),
      Effect.intoDeferred(ended),
      Effect.interruptible,
      Effect.forkScoped,
    )

    const send = (input: Input, byMember: boolean): Effect.Effect<void, RunnerError> =>
      Effect.suspend(() => {
        turn.byMember = byMember
        // The runner knows better why it failed, so it gets a moment to say.
        const unanswered = Effect.flatMap(ended, (message) => Effect.delay(crashed(message), "1 second"))
        return Effect.raceFirst(started.send(neverMistaken(input)), unanswered)
      })

    const prompt = Effect.fnUntraced(function* (text: string) {
      const events = (listener = yield* Queue.unbounded<SessionEvent | "over">())
      yield* Effect.addFinalizer(() => Effect.sync(() => (listener = undefined)))
      yield* send({ token: randomId(), text, isCommand: false }, false)
      return yield* readTurnResult(events, () => turn.open)
    }, Effect.scoped)

    return {
      connection,
      /** Whether its commands run in a sandbox. */
      isSandboxed,
      /** Why they do not although `sandbox` asked for it, with what to install. */
      sandboxProblem,
      /** The runner's. After `interrupt`, the running `prompt` returns `interrupted`. */
      controls: own,
      /** The id to resume later. Some runners have none before the first turn. */
      conversation: () => conversation,
      /**
       * Runs one turn, and any that its background work starts, and returns what they said with the usage of them all.
       * It fails only if the text was not received; close the scope then. A process that dies later is `failed`,
       * and a login or usage limit met later is in `problem`. The text never runs as a slash command.
       */
      prompt,
      /** Starts a turn and returns on its receipt. A turn `byMember` asks for approvals even under `/auto on`. */
      send,
      /** Whether an operator's text can be added to the latest turn, for as long as that runs. */
      takesMore: () => !turn.byMember && started.join !== undefined,
      isInTurn: () => turn.open,
      /** As `Conversation.join`. */
      join: (input: Input): Effect.Effect<void, Refusal> =>
        started.join?.(neverMistaken(input)) ?? refuse(`${runner.label} cannot add to a running turn.`),
      /** Has the host enter or leave its plan mode. */
      setPlanning: (wanted: boolean) => mode.setPlanning(started.controls, wanted),
      /** Call it once `SessionSpec.mode` has changed. */
      announceMode: mode.announce,
      /** Ends the running turn, if any, with these words. For when the process is about to be ended. */
      cut,
      /** Returns the reason once the process has ended by itself. */
      ended: Deferred.await(ended),
    }
  })

  return {
    /**
     * In a folder that is not trusted, it first waits for a tap on a card that lists what the folder would run.
     * Closing the scope kills the whole process tree and closes the session's cards. So does the broker's death,
     * after which nothing restarts it: open it again with `resume`. Never call it inside a transaction.
     */
    open,
    /** Why this agent's commands cannot run in a sandbox that writes in `folder`, and what to do. Undefined if they can. */
    sandboxProblem: whyNoSandbox,
    /** What a sandbox in `cwd` must not read, and the network hosts that Always has opened to this agent. */
    sandboxRules: Effect.fnUntraced(function* (agent: Agent, cwd: string) {
      const rules = yield* alwaysRules.list(agent.name)
      const hosts = rules.flatMap(({ kind, value }) => (kind === "host" ? value : []))
      return { denied: yield* workspaceAt(cwd).secrets.list, hosts }
    }),
    /** Lets a package add to the persona of the sessions that start from now on. */
    addPersona: (addition: (typeof additions)[number]) => Effect.sync(() => void additions.push(addition)),
    /** The agent behind a session's id, if c3 started it. */
    agentOf: (session: string) => {
      const found = [...running.values()].find(({ connection }) => connection.session.info.id === session)
      return found && agents.find(found.agent)
    },
    /** The session whose processes were given this `C3_SESSION`. */
    bySecret: (secret: string) => running.get(secret),
  }
})

/** Starts sessions from agents. Their tool calls go through the approval policy, `/audit` and `/cost`. */
export class Managed extends Context.Tag("c3/agents/Managed")<Managed, Effect.Effect.Success<typeof make>>() {
  static readonly layer = Layer.effect(Managed, make)
}

export type ManagedSession = Effect.Effect.Success<ReturnType<Managed["Type"]["open"]>>
