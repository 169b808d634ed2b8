import type { Controls } from "@c3/core/ports/Controls"
import type { HostDriver, HostLink, HostSession } from "@c3/core/ports/HostDriver"
import type { Activity } from "@c3/core/ports/Session"
import { Sessions } from "@c3/core/sessions/Sessions"
import { randomId } from "@c3/util/RandomId"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Clock, Duration, Effect, Option, Scope } from "effect"
import { join } from "node:path"
import { makeSequence } from "../../shared/Sequence.ts"
import type { Host } from "./Connection.ts"
import { serveDenials } from "./Denials.ts"
import { makeDialogs } from "./Dialogs.ts"
import { watchExits } from "./Exits.ts"
import { makeHookHandler } from "./HookHandler.ts"
import { configFolder, readLaunch } from "./Launch.ts"
import { makeMemos, type StoredMemo } from "./Memos.ts"
import { makeMods, type Mod } from "./Mods.ts"
import { makePush } from "./Push.ts"
import { makeReceipts } from "./Receipts.ts"
import { readStatus, watchStatus } from "./Status.ts"
import { findTranscript } from "./Transcript.ts"
import { makeTurns, type Turns } from "./Turns.ts"

/** Compacting takes a model call, so only a refusal is waited for. */
const CONTROL_WAIT = Duration.seconds(3)

const controlsOf = (host: Host, mod: Mod, turns: Turns): Controls => {
  const requireMod = (atTheDesk: string): Effect.Effect<void, Refusal> =>
    Effect.suspend(() =>
      mod.present()
        ? Effect.void
        : refuse(`c3's mod is not running in this Claude Code. ${atTheDesk} at the terminal instead.`),
    )
  const betweenTurns = Effect.fnUntraced(function* (action: "compact" | "new", atTheDesk: string) {
    yield* requireMod(atTheDesk)
    if (host.memo.turn?.open)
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
  link: HostLink,
  { memo, save }: StoredMemo,
  mod: Mod,
  chatWaits: Host["chatWaits"],
): Effect.fn.Return<HostSession, never, Scope.Scope> {
  const { hello } = link
  const scope = yield* Effect.scope
  const folder = configFolder(hello.env)
  const statusFile = join(folder, "sessions", `${hello.parentPid}.json`)
  const launch = yield* readLaunch(hello)
  memo.folder = folder
  const host: Host = {
    ...(yield* makeSequence),
    link,
    launch,
    memo,
    save,
    chatWaits,
    status: () => readStatus(statusFile),
    transcript: () => (memo.transcript ??= memo.conversation && findTranscript(folder, memo.conversation)),
    fork: (job) =>
      job.pipe(
        Effect.catchAllDefect((defect) => Effect.logError("The Claude Code driver crashed in a job", defect)),
        Effect.interruptible,
        Effect.forkIn(scope),
        Effect.asVoid,
      ),
  }
  const receipts = makeReceipts((event) => link.report(event))
  const turns = yield* makeTurns(host, receipts)
  const dialogs = makeDialogs(host, mod, turns)
  const push = makePush(host, mod, receipts, turns.wake)
  const { follow, noteMode, ...handlers } = makeHookHandler(host, turns, dialogs, receipts)
  const modAppeared = yield* Effect.makeLatch()
  const hooked = launch.unhooked === undefined

  const followStatus = Effect.suspend(() =>
    Option.match(Option.fromNullable(host.status()), {
      onNone: () => Effect.void,
      onSome: ({ sessionId }) => follow(sessionId),
    }),
  )
  const statusChanged = Effect.gen(function* () {
    yield* host.later(followStatus)
    yield* turns.wake
    if (hooked) yield* dialogs.statusChanged
  })

  const progressed = Effect.fnUntraced(function* (event: Activity) {
    yield* turns.look
    if (event._tag !== "TextStreamed" || !turns.isStreaming()) return
    // The mod sends text a little late, so the call that followed it may have been reported already.
    const beforeTool = [...(turns.open()?.calls.values() ?? [])].some(({ state }) => state !== "done")
    yield* link.report({ ...event, beforeTool })
  })

  /** A submit ends as the prompt enters the conversation, not as it joins the queue. */
  const entered = Effect.fnUntraced(function* (token: string) {
    const pushed = receipts.mentionedIn(token)
    if (pushed) pushed.enteredAt = yield* Clock.currentTimeMillis
    yield* turns.wake
  })

  const pickUp = Effect.gen(function* () {
    if (memo.unchecked === false) yield* link.report({ _tag: "ApprovalChanged", autoApproves: false })
    const inherited = yield* Effect.forEach(yield* link.unconfirmed, (token) =>
      receipts.expect(token, "transcript"),
    )
    yield* turns.look
    // The variable goes stale at /clear, so it is the last resort.
    const conversation = host.status()?.sessionId ?? memo.conversation ?? hello.env.CLAUDE_CODE_SESSION_ID
    if (conversation) yield* turns.identify(conversation, undefined, false)
    yield* mod.listen({
      // Core judges members' messages by the mode as soon as it can push.
      appeared: (mode) =>
        Effect.all([mode ? noteMode(mode) : Effect.void, modAppeared.open, push.announce], { discard: true }),
      noticed: (notice) => {
        if (notice.kind === "running") return dialogs.toolRunning(notice.tool, notice.input)
        if (notice.kind === "mode") return host.later(noteMode(notice.mode))
        if (notice.kind === "progress") return host.later(progressed(notice.event))
        return notice.action === "submit" && notice.failure === undefined ? entered(notice.id) : Effect.void
      },
    })
    yield* turns.follow(dialogs.review)
    yield* watchStatus(statusFile, statusChanged)
    yield* host.fork(dialogs.closeInherited)
    yield* host.fork(push.start(inherited, modAppeared.await))
  })
  yield* host.later(Scope.extend(pickUp, scope))

  return {
    info: { cwd: launch.project, interactive: launch.interactive, reportsAnswers: hooked },
    ...handlers,
    deliver: push.deliver,
    answer: dialogs.answer,
    controls: controlsOf(host, mod, turns),
    confirmFetch: (token) => Effect.zipRight(receipts.expect(token, "fetch"), turns.wake),
  }
})

export const makeClaudeDriver = Effect.gen(function* () {
  const sessions = yield* Sessions
  const memos = yield* makeMemos
  const modOf = yield* makeMods
  yield* serveDenials
  yield* watchExits(memos)
  return {
    host: "claude",
    label: "Claude Code",
    recognises: ({ client }) => client.name === "claude-code",
    experimental: { "claude/channel": {} },
    connect: Effect.fn("Claude.connect")(function* (link) {
      const { instance, parentPid } = link.hello
      const chatWaits = (): boolean => (sessions.get(instance)?.turn.followUp.length ?? 0) > 0
      return yield* connect(link, yield* memos.open(instance, parentPid), yield* modOf(parentPid), chatWaits)
    }),
  } satisfies HostDriver
})
