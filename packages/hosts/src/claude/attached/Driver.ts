// Connects one Claude Code process as a session, and lists what Claude Code adds to the broker.
import type { Controls } from "@c3/core/ports/Controls"
import { type Adapter, type HostDriver, type HostGateway, sessionInfo } from "@c3/core/ports/HostDriver"
import { HostLink } from "@c3/core/ports/HostLink"
import type { Activity } from "@c3/core/ports/Session"
import type { Connection } from "@c3/core/ports/SessionState"
import { Hooks } from "@c3/core/runtime/Hooks"
import { randomId } from "@c3/util/RandomId"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Clock, Duration, Effect, Layer, Scope } from "effect"
import { join } from "node:path"
import { attachedHost } from "../../shared/AttachedHost.ts"
import { makeJobQueue } from "../../shared/JobQueue.ts"
import { reportAfterExit } from "./AfterExit.ts"
import type { ClaudeProcess } from "./ClaudeProcess.ts"
import { autoModeSection, denialOperations, Denials } from "./Denials.ts"
import { makeDialogs } from "./Dialogs.ts"
import { makeHookHandler } from "./HookHandler.ts"
import { configFolder, readLaunch } from "./Launch.ts"
import { makeMod, type Mod, modOperations, Mods, type Notice } from "./Mods.ts"
import { makePush } from "./Push.ts"
import { makeReceipts } from "./Receipts.ts"
import { claudeTables, makeSessionRepo, type Saveable } from "./SessionRepo.ts"
import { readStatus, watchStatus } from "./Status.ts"
import { findTranscript } from "./Transcript.ts"
import { makeTurns, type Turns } from "./Turns.ts"

const HOST = { host: "claude", label: "Claude Code" }

/** Compacting takes a model call, so only a refusal is waited for. */
const CONTROL_WAIT = Duration.seconds(3)

const controlsOf = (host: ClaudeProcess, mod: Mod, turns: Turns): Controls => {
  const requireMod = (atTheDesk: string): Effect.Effect<void, Refusal> =>
    Effect.suspend(() =>
      mod.present()
        ? Effect.void
        : refuse(`c3's mod is not running in this Claude Code. ${atTheDesk} at the terminal instead.`),
    )
  const betweenTurns = Effect.fnUntraced(function* (action: "compact" | "new", atTheDesk: string) {
    yield* requireMod(atTheDesk)
    if (host.saved.turn?.open)
      return yield* refuse("Claude Code is in the middle of a turn. Wait for its end, or send /stop first.")
    yield* Effect.flatMap(mod.start({ id: randomId(), action }), Effect.timeoutOption(CONTROL_WAIT))
  })
  // An interrupt only moves a running command to the background.
  const endTask = (task: string): Effect.Effect<boolean> =>
    Effect.flatten(mod.start({ id: randomId(), action: "end-task", text: task })).pipe(
      Effect.timeout(CONTROL_WAIT),
      Effect.isSuccess,
    )
  return {
    interrupt: Effect.gen(function* () {
      yield* requireMod("Press Esc")
      const left = yield* turns.stop(
        Effect.flatten(mod.start({ id: randomId(), action: "interrupt" })),
        endTask,
      )
      if (left) return yield* refuse(`The turn has stopped. ${left}`)
    }),
    compact: Effect.suspend(() => betweenTurns("compact", "Type /compact")),
    newConversation: Effect.suspend(() => betweenTurns("new", "Type /clear")),
  }
}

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
    report: (event) => own.report(event),
    unconfirmed: link.unconfirmed(hello.instance),
    chatWaits: () => own.session.turn.followUp.length > 0,
    status: () => readStatus(statusFile),
    transcript: () => (saved.transcript ??= saved.conversation && findTranscript(folder, saved.conversation)),
  }
  const modAppeared = yield* Effect.makeLatch()
  const mod: Mod = makeMod(
    // Core judges members' messages by the mode as soon as it can push.
    (mode) => Effect.all([mode ? hooks.noteMode(mode) : Effect.void, modAppeared.open, push.announce]),
    (notice) => noticed(notice),
  )
  const receipts = makeReceipts(host.report)
  const turns = yield* makeTurns(host, receipts)
  const dialogs = makeDialogs(host, mod, turns)
  const push = makePush(host, mod, receipts, turns.wake)
  const hooks = makeHookHandler(host, turns, dialogs, receipts)

  const info = {
    ...sessionInfo(HOST, hello),
    cwd: launch.project,
    interactive: launch.interactive,
    reportsAnswers: hooked,
  }
  const port = { deliver: push.deliver, answer: dialogs.answer, controls: controlsOf(host, mod, turns) }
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

  const noticed = Effect.fnUntraced(function* (notice: Notice) {
    if (notice.kind === "running") return yield* dialogs.toolRunning(notice.tool, notice.input)
    if (notice.kind === "mode") return yield* host.later(hooks.noteMode(notice.mode))
    if (notice.kind === "progress") return yield* host.later(progressed(notice.event))
    if (notice.action !== "submit" || notice.failure !== undefined) return
    // A submit ends as the prompt enters the conversation, not as it joins the queue.
    const pushed = receipts.mentionedIn(notice.id)
    if (pushed) pushed.enteredAt = yield* Clock.currentTimeMillis
    yield* turns.wake
  })

  const pickUp = Effect.gen(function* () {
    if (saved.unchecked === false) yield* host.report({ _tag: "ApprovalChanged", autoApproves: false })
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
  const [link, mods, hooks, openState] = yield* Effect.all([HostLink, Mods, Hooks, makeSessionRepo])
  yield* hooks.on("sessionEnding", (ending) => {
    const { id, host, pid, managed, reportsAnswers } = ending.session.info
    if (host !== HOST.host || managed || !reportsAnswers) return Effect.void
    return Effect.flatMap(openState(id, pid), (state) => reportAfterExit(link, ending, state))
  })
  return {
    ...HOST,
    recognises: ({ client }) => client.name === "claude-code",
    experimental: { "claude/channel": {} },
    connect: Effect.fn("Claude.connect")(function* (adapter) {
      const { instance, parentPid } = adapter.hello
      return yield* connect(link, mods, adapter, yield* openState(instance, parentPid))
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
