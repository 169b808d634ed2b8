// Reads an extension's journal whenever it changes, and reports the turns, dialogs and facts in it.
import { Facts } from "@c3/core/ports/Facts"
import type { HostPart } from "@c3/core/ports/HostChanges"
import type { Adapter } from "@c3/core/ports/HostDriver"
import type { HostLink } from "@c3/core/ports/HostLink"
import type { Verdict } from "@c3/core/ports/Prompt"
import type { SessionEvent } from "@c3/core/ports/Session"
import type { Connection } from "@c3/core/ports/SessionState"
import type { Refusal } from "@c3/util/Refusal"
import { Deferred, Effect } from "effect"
import { decoder } from "../shared/Decoder.ts"
import { makePluginJobs } from "../shared/PluginJobs.ts"
import { makeTerminalWatcher } from "../shared/TerminalWatcher.ts"
import { eventsOf, KEY_PREFIX, TRANSPORT } from "./Events.ts"
import type { DialogCard, ExtensionHost } from "./ExtensionHost.ts"
import { type Dialog, Entry, NO_FACTS, Notice, RESULTS } from "./Protocol.ts"

/** What stops when each result cannot be read. */
const PARTS: Record<keyof typeof RESULTS, HostPart> = {
  look: "messages",
  history: "history",
  models: "settings",
  answer: "cards",
}

const TOO_LONG = "a request that is too long for a card"

const decodeEntry = decoder(Entry)
const decodeFacts = decoder(Facts)
const decodeNotice = decoder(Notice)

/** `connection` is called only once it has been woken. */
export const followConversation = Effect.fnUntraced(function* (
  link: HostLink["Type"],
  host: ExtensionHost,
  adapter: Adapter,
  conversation: string,
  connection: () => Connection,
) {
  const unreadable = (part: HostPart, name: string): void =>
    link.unreadable({ host: host.host, label: host.label, part, name, conversation })
  const jobs = yield* makePluginJobs(adapter, host.label, RESULTS, (name) => unreadable(PARTS[name], name))
  const oneAtATime = (yield* Effect.makeSemaphore(1)).withPermits(1)
  /** By prompt key. A dialog with no card has what it waits for. */
  const dialogs = new Map<string, DialogCard | string>()
  /** By token. Each ends with whether the conversation took the message in. */
  const pushes = new Map<string, Deferred.Deferred<boolean>>()
  let after = 0
  let isFirstLook = true
  let turn: string | undefined
  let waitingFor: string | undefined

  const report = Effect.fnUntraced(function* (event: SessionEvent) {
    yield* connection().report(event)
    const push = event._tag === "Received" && pushes.get(event.token)
    if (push) yield* Deferred.succeed(push, true)
  })
  const watcher = yield* makeTerminalWatcher(host.label, report)
  const { fork, changed } = watcher

  const showDialogs = Effect.fnUntraced(function* (open: ReadonlyArray<Dialog>) {
    for (const dialog of open) {
      const key = KEY_PREFIX + dialog.key
      if (dialogs.has(key)) continue
      const card = dialog.type === "too long" ? TOO_LONG : host.cardFor(dialog, adapter.hello.cwd)
      dialogs.set(key, card ?? "a dialog")
      if (card === undefined) unreadable("cards", "dialog")
      if (typeof card !== "object") continue
      // A subagent may work on in the background.
      const outlivesTurn = dialog.asker !== undefined
      yield* report({ _tag: "PromptOpened", key, request: card.request, use: card.use, outlivesTurn })
    }
    const what = [...dialogs.values()].find((it) => typeof it === "string")
    if (what !== waitingFor) yield* report(what ? { _tag: "WaitingAtDesk", what } : { _tag: "WaitEnded" })
    waitingFor = what
  })

  /** Returns the state that follows the last entry. Asking for more tells the extension what it may forget. */
  const catchUp = Effect.gen(function* () {
    for (;;) {
      const view = yield* jobs.read("look", { after })
      if (isFirstLook && connection().session.conversation !== conversation) {
        const { running } = connection().session
        // The last conversation of this terminal was replaced in mid-turn.
        if (running?.hostId)
          yield* report({ _tag: "TurnFinished", turnId: running.hostId, outcome: "interrupted", text: "" })
        yield* report({ _tag: "Identified", conversation, switched: !view.isFresh })
      }
      if (view.entries.length === 0) return view
      for (const raw of view.entries) {
        const entry = decodeEntry(raw)
        if (!entry) unreadable("answers", "turn")
        if (entry?.kind === "closed") dialogs.delete(KEY_PREFIX + entry.key)
        yield* Effect.forEach(entry ? eventsOf(entry) : [], report)
        after = raw.seq
      }
    }
  })

  const look: Effect.Effect<void, Refusal> = Effect.gen(function* () {
    const view = yield* catchUp
    turn = view.turn
    yield* showDialogs(view.dialogs)
    if (isFirstLook) {
      const isGone = (key: string): boolean => key.startsWith(KEY_PREFIX) && !dialogs.has(key)
      yield* link.closePrompts(connection().session.info.id, isGone, "cancelled")
      isFirstLook = false
    }
    for (const [token, push] of pushes) if (!view.unread.includes(token)) yield* Deferred.succeed(push, false)
    // Core still has such a message queued, so another push could repeat it.
    const busy = view.unread.some((token) => !pushes.has(token))
    yield* watcher.reportReach({ mode: "push", transport: TRANSPORT, busy })
    const given = decodeFacts(view.facts)
    if (!given) unreadable("settings", "model and mode")
    yield* watcher.reportFacts({ ...NO_FACTS, ...given })
  }).pipe(oneAtATime)

  yield* watcher.keepLooking(look)

  return {
    jobs,
    fork,
    wake: changed.open,
    look: Effect.raceFirst(watcher.lookNow(look), jobs.lost),
    isInTurn: (): boolean => turn !== undefined,

    noticed: (args: unknown): void => {
      const notice = decodeNotice(args)
      if (notice?.kind === "done") jobs.done(notice)
      else changed.unsafeOpen()
    },

    /** Returns true once the conversation has taken the message in, and false once the host has thrown it away. */
    push: Effect.fnUntraced(function* (token: string, text: string) {
      const result = yield* Deferred.make<boolean>()
      yield* Effect.addFinalizer(() => Effect.tap(changed.open, () => pushes.delete(token)))
      // A look that began earlier would not find it among the unread ones.
      yield* oneAtATime(Effect.tap(jobs.run("send", { token, text }), () => pushes.set(token, result)))
      return yield* Effect.raceFirst(result, jobs.lost)
    }, Effect.scoped),

    answer: (key: string, verdict: Verdict | undefined): Effect.Effect<boolean> =>
      Effect.suspend(() => {
        const card = dialogs.get(key)
        if (!verdict || card === undefined || typeof card === "string") return Effect.succeed(false)
        const params = { ...card.answerWith(verdict), key: key.slice(KEY_PREFIX.length) }
        return Effect.orElseSucceed(jobs.read("answer", params), () => false)
      }),
  }
})

export type Conversation = Effect.Effect.Success<ReturnType<typeof followConversation>>
