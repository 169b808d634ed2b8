// Connects one Claude Code process as a session, and lists what Claude Code adds to the broker.
import { commandsAlone } from "@c3/core/ports/HostCommands"
import { type Adapter, type HostDriver, type HostGateway, sessionInfo } from "@c3/core/ports/HostDriver"
import { HostLink } from "@c3/core/ports/HostLink"
import type { Activity, Session } from "@c3/core/ports/Session"
import type { Connection } from "@c3/core/ports/SessionState"
import { Hooks } from "@c3/core/runtime/Hooks"
import { isInside } from "@c3/util/Containment"
import { isAlive } from "@c3/util/Processes"
import { Clock, Effect, Layer, Scope } from "effect"
import { join } from "node:path"
import { attachedHost } from "../../shared/AttachedHost.ts"
import { makeJobQueue } from "../../shared/JobQueue.ts"
import { configFolder } from "../protocol/ConfigFolder.ts"
import { modeOf } from "../protocol/Modes.ts"
import { reportAfterExit } from "./AfterExit.ts"
import type { ClaudeProcess } from "./ClaudeProcess.ts"
import { controlsOf } from "./Controls.ts"
import { autoModeSection, denialOperations, Denials } from "./Denials.ts"
import { makeDesk } from "./Desk.ts"
import { makeDialogs } from "./Dialogs.ts"
import { makeHookHandler } from "./HookHandler.ts"
import { readLaunch } from "./Launch.ts"
import { makeMod, type Mod, modOperations, Mods, type Notice } from "./Mods.ts"
import { makePush } from "./Push.ts"
import { makeReceipts } from "./Receipts.ts"
import { makeSessionFacts, type SessionFacts } from "./SessionFacts.ts"
import { claudeTables, makeSessionRepo, type Saveable } from "./SessionRepo.ts"
import { makeSlashCommands } from "./SlashCommands.ts"
import { readStatus, watchStatus } from "./Status.ts"
import { makeSteering } from "./Steering.ts"
import { findTranscript } from "./Transcript.ts"
import { makeTurns } from "./Turns.ts"

const HOST = { host: "claude", label: "Claude Code" }

const connect = Effect.fnUntraced(function* (
  link: HostLink["Type"],
  mods: Mods["Type"],
  adapter: Adapter,
  { saved, save }: Saveable,
): Effect.fn.Return<HostGateway, never, Scope.Scope> {
  const { hello } = adapter
  const folder = (saved.folder = configFolder(hello.env))
  const statusFile = join(folder, "sessions", `${hello.parentPid}.json`)
  const launch = yield* readLaunch(hello)
  const hooked = launch.unhooked === undefined
  const host: ClaudeProcess = {
    ...(yield* makeJobQueue),
    adapter,
    launch,
    saved,
    save,
    report: (event) =>
      event._tag === "FactsChanged" ? facts.noteFromTranscript(event.facts) : own.report(event),
    unreadable: link.unreadable,
    unconfirmed: link.unconfirmed(hello.instance),
    chatWaits: () => own.session.turn.followUp.length > 0,
    status: () => readStatus(statusFile),
    transcript: () => (saved.transcript ??= saved.conversation && findTranscript(folder, saved.conversation)),
  }
  const modAppeared = yield* Effect.makeLatch()
  const mod: Mod = makeMod({
    appeared: (mode) => appeared(mode),
    noticed: (notice) => noticed(notice),
    isAttached: () => own.session.route !== null,
    command: (name, args) =>
      name === "attach"
        ? link.attachAtDesk(own.session, args)
        : link[name === "detach" ? "detachAtDesk" : "statusAtDesk"](own.session),
  })
  const tell = (text: string): Effect.Effect<void> => link.tellWaiting(own.session, text)
  const facts: SessionFacts = makeSessionFacts(host, mod, (event) => own.report(event))
  const receipts = makeReceipts(host.report)
  const turns = yield* makeTurns(host, receipts)
  const dialogs = makeDialogs(host, mod, turns)
  const push = makePush(host, mod, receipts, turns.wake)
  const commands = makeSlashCommands(host, mod, { turns, receipts, tell })
  const steering = makeSteering(host, mod, { facts, dialogs, turns })
  const desk = makeDesk(host, mod)
  const hooks = makeHookHandler(host, {
    turns,
    dialogs,
    receipts,
    facts,
    ownRequest: (hook) => (desk.isOwnQuestion(hook) ? "" : steering.ownRequest(hook)),
  })

  const info = {
    ...sessionInfo(HOST, hello),
    cwd: launch.project,
    interactive: launch.interactive,
    reportsAnswers: hooked,
  }
  const port: Session = {
    batchSize: (items) => (mod.current() ? commandsAlone(items) : items.length),
    deliver: (batch) =>
      Effect.flatMap(commands.deliver(batch), (ran) => (ran ? Effect.void : push.deliver(batch))),
    answer: dialogs.answer,
    controls: controlsOf(host, mod, { turns, facts, steering, commands, desk }),
  }
  const own: Connection = yield* link.connect(info, port)

  const followStatus = Effect.suspend(() => {
    const status = host.status()
    return status ? hooks.follow(status.sessionId) : Effect.void
  })
  const statusChanged = Effect.all([
    host.later(followStatus),
    turns.wake,
    hooked ? dialogs.statusChanged : Effect.void,
  ])

  const progressed = Effect.fnUntraced(function* (event: Activity) {
    yield* turns.look
    if (event._tag !== "TextStreamed" || !turns.isStreaming()) return
    // The mod sends text a little late, so the call that followed it may have been reported already.
    const beforeTool = [...(turns.open()?.calls.values() ?? [])].some(({ state }) => state !== "done")
    yield* host.report({ ...event, beforeTool })
  })

  const appeared = Effect.fnUntraced(function* (mode: string | undefined) {
    facts.modAppeared(mode !== undefined)
    // Core judges members' messages by the mode as soon as it can push.
    if (mode) yield* hooks.noteMode(mode)
    yield* Effect.all([modAppeared.open, push.announce, desk.redraw])
    if (mod.current()) yield* host.fork(Effect.ignore(facts.refresh))
  })

  const editComing = (id: string, tool: string, path: string): Effect.Effect<void> =>
    host.report({
      _tag: "EditComing",
      use: { id, tool, action: { kind: "edit", paths: [path] }, input: path },
    })

  const noticed = Effect.fnUntraced(function* (notice: Notice): Effect.fn.Return<void> {
    // The plan is nothing to undo.
    if ("path" in notice && isInside(join(folder, "plans"), notice.path)) return
    switch (notice.kind) {
      case "running":
        return yield* dialogs.toolRunning(notice.tool, notice.input)
      case "mode":
        return yield* host.later(hooks.noteMode(notice.mode))
      case "mode-refused":
        return yield* tell(
          `⚠️ Claude Code did not switch to ${modeOf(notice.mode)} mode. Its settings, plan or model may not allow that.`,
        )
      case "facts":
        return yield* Effect.zipRight(host.later(facts.noteReading(notice.facts)), turns.wake)
      case "typing":
        return yield* host.report({ _tag: "DeskUsed" })
      case "progress":
        return yield* host.later(progressed(notice.event))
      case "editing":
        // The edit must not overtake the start of its turn.
        yield* hooks.beforeEdit(notice.bySubagent)
        return yield* editComing(notice.id, notice.tool, notice.path)
      case "edited":
        return yield* host.later(host.report({ _tag: "FileEdited", path: notice.path, diff: "" }))
      case "done": {
        if (notice.action !== "submit" || notice.failure !== undefined) return
        // A submit ends as the prompt enters the conversation, not as it joins the queue.
        const pushed = receipts.mentionedIn(notice.id)
        if (pushed) pushed.enteredAt = yield* Clock.currentTimeMillis
        yield* turns.wake
      }
    }
  })

  const pickUp = Effect.gen(function* () {
    if (saved.unchecked === false) yield* host.report({ _tag: "ApprovalChanged", autoApproves: false })
    yield* facts.reportSaved
    const inherited = yield* Effect.forEach(yield* host.unconfirmed, (token) =>
      receipts.expect(token, "transcript"),
    )
    yield* turns.look
    // The variable goes stale at /clear, so it is the last resort.
    const conversation = host.status()?.sessionId ?? saved.conversation ?? hello.env.CLAUDE_CODE_SESSION_ID
    if (conversation) yield* turns.identify(conversation, undefined, false)
    yield* mods.add(hello.parentPid, mod)
    yield* turns.follow(dialogs.review)
    yield* watchStatus(statusFile, statusChanged)
    yield* host.fork(dialogs.closeInherited)
    yield* host.fork(push.start(inherited, modAppeared.await))
  })
  yield* host.later(Scope.extend(pickUp, yield* Effect.scope))

  return {
    info,
    hook: hooks.hook,
    sessionFor: (call) => Effect.as(hooks.beforeTool(call), own),
    confirmFetch: (token) => Effect.zipRight(receipts.expect(token, "fetch"), turns.wake),
    beforeEnd: Effect.zipRight(hooks.beforeEnd, own.end),
  }
})

const driver = Effect.gen(function* () {
  const [link, mods, hooks, repo] = yield* Effect.all([HostLink, Mods, Hooks, makeSessionRepo])
  yield* hooks.on("sessionEnding", (ending) => {
    const { id, host, pid, managed, reportsAnswers } = ending.session.info
    if (host !== HOST.host || managed || !reportsAnswers) return Effect.void
    return Effect.flatMap(repo.open(id, pid), (state) => reportAfterExit(link, ending, state))
  })
  return {
    ...HOST,
    recognises: ({ client }) => client.name === "claude-code",
    experimental: { "claude/channel": {} },
    connect: Effect.fn("Claude.connect")(function* (adapter) {
      const { instance, pid, parentPid } = adapter.hello
      // An adapter may replace one that died while no broker ran. That one's last answer must come first.
      for (const earlier of link.sessions(HOST.host).filter(({ info }) => info.pid === parentPid)) {
        const { adapterPid } = yield* repo.read(earlier.info.id)
        if (adapterPid !== undefined && !isAlive(adapterPid)) yield* link.endIfAway(earlier)
      }
      const state = yield* repo.open(instance, parentPid)
      state.saved.adapterPid = pid
      yield* state.save
      return yield* connect(link, mods, adapter, state)
    }),
  } satisfies HostDriver
})

export const attachedClaude = attachedHost<Mods | Denials>({
  driver,
  sections: [autoModeSection],
  tables: [claudeTables],
  layer: Layer.merge(Mods.layer, Denials.layer),
  operations: [...modOperations, ...denialOperations],
  start: Effect.flatMap(Denials, ({ recover }) => recover),
})
