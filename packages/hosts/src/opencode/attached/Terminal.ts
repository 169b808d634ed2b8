// Follows what one OpenCode terminal shows: its conversation, that conversation's dialogs, and its facts.
import type { HostLink } from "@c3/core/ports/HostLink"
import type { SessionEvent } from "@c3/core/ports/Session"
import type { Connection } from "@c3/core/ports/SessionState"
import type { Refusal } from "@c3/util/Refusal"
import { Deferred, type Duration, Effect } from "effect"
import { makeTerminalWatcher } from "../../shared/TerminalWatcher.ts"
import type { Notice, Saved } from "../protocol/Protocol.ts"
import { tokensOf } from "../protocol/Turns.ts"
import { type Conversation, followConversation, TRANSPORT } from "./Conversation.ts"
import { isDialogKey, makeDialogs, WORDS_WAIT } from "./Dialogs.ts"
import { readFacts, readTodos } from "./Facts.ts"
import type { Plugin } from "./Plugin.ts"

export interface Push {
  readonly receipt: Deferred.Deferred<void>
  /** The call that hands it to OpenCode has not returned. */
  isSubmitted: boolean
}

/** `connection` is called only once the terminal has been woken. */
export const followTerminal = Effect.fnUntraced(function* (
  link: HostLink["Type"],
  plugin: Plugin,
  folder: string,
  connection: () => Connection,
) {
  const looked = yield* Effect.makeLatch()
  const oneAtATime = (yield* Effect.makeSemaphore(1)).withPermits(1)
  /** The current conversation, and any that the person has left in mid-turn. */
  const followed = new Map<string, Conversation>()
  /** By token. */
  const pushes = new Map<string, Push>()
  let current: Conversation | undefined
  let shown: string | undefined
  let isNewConnection = true
  let todosChanged = true
  /** Facts are read again when this changes. */
  let factsFor: string | undefined

  const report = Effect.fnUntraced(function* (event: SessionEvent) {
    yield* connection().report(event)
    const receipt = event._tag === "Received" && pushes.get(event.token)?.receipt
    if (receipt) yield* Deferred.succeed(receipt, undefined)
  })
  const watcher = yield* makeTerminalWatcher("OpenCode", report)
  const { fork, changed } = watcher

  const dialogs = makeDialogs(plugin, {
    folder,
    report,
    isFollowed: (id) => id !== undefined && followed.has(id),
    lookAfter: (delay) => fork(Effect.delay(changed.open, delay)),
  })

  const turnTo = Effect.fnUntraced(function* (id: string, newSince?: number) {
    const { info, running, turn } = connection().session
    const known = {
      running: running?.hostId ?? undefined,
      lastFinished: turn.lastId ?? undefined,
      unconfirmed: yield* link.unconfirmed(info.id),
      newSince,
    }
    current =
      followed.get(id) ?? followConversation(plugin, id, known, { report, beforeEnd: dialogs.closeGone })
    followed.set(id, current)
    todosChanged = true
    yield* report({ _tag: "Identified", conversation: id, switched: newSince === undefined })
  })

  const followView = Effect.gen(function* () {
    const { conversation } = connection().session
    if (!current && conversation !== null) yield* turnTo(conversation)
    const view = yield* plugin.read("view")
    if (view.shown === shown) return
    const root: Saved | null = view.shown === undefined ? null : yield* plugin.rootOf(view.shown)
    if (root && root.id !== current?.id)
      yield* turnTo(root.id, root.time.created >= view.since ? root.time.created : undefined)
    shown = root ? view.shown : undefined
  })

  const followFacts = Effect.fnUntraced(function* (conversation: Conversation) {
    const version = `${conversation.id} ${conversation.contextTokens()} ${conversation.hasOpenTurn()}`
    let now = watcher.facts()
    if (version !== factsFor) now = { ...now, ...(yield* readFacts(plugin, conversation)) }
    factsFor = version
    if (todosChanged) {
      todosChanged = false
      now = { ...now, todos: yield* readTodos(plugin, conversation) }
    }
    yield* watcher.reportFacts(now)
  })

  /** Chat messages that OpenCode has stored, and that no call is still submitting. Core still has them queued. */
  const leftOver = (conversation: Conversation) =>
    conversation.waiting().filter((it) => tokensOf(it).some((token) => !pushes.get(token)?.isSubmitted))

  const look: Effect.Effect<void, Refusal> = Effect.gen(function* () {
    yield* followView
    yield* dialogs.gather
    for (const conversation of followed.values()) {
      yield* conversation.look
      if (!conversation.isBusy())
        for (const message of leftOver(conversation)) yield* Effect.ignore(conversation.remove(message))
      if (conversation !== current && !conversation.isBusy() && !conversation.hasOpenTurn())
        followed.delete(conversation.id)
    }
    yield* dialogs.show
    if (isNewConnection) {
      const isGone = (key: string): boolean => isDialogKey(key) && !dialogs.has(key)
      yield* link.closePrompts(connection().session.info.id, isGone, "answered-at-desk")
      isNewConnection = false
    }
    // The running turn may yet take in what is left over, so another push could repeat it.
    const busy = [...followed.values()].some((it) => it.isBusy() && leftOver(it).length > 0)
    yield* watcher.reportReach({ mode: "push", transport: TRANSPORT, busy })
    if (current) yield* Effect.ignore(followFacts(current))
    yield* looked.release
  }).pipe(oneAtATime)

  yield* watcher.keepLooking(look)
  const lookNow = watcher.lookNow(look)

  /** Looks now and at each change. Returns whether the condition held in time. */
  const until = Effect.fnUntraced(function* (holds: () => boolean, limit: Duration.Duration) {
    yield* Effect.ignore(lookNow)
    const waiting = Effect.gen(function* () {
      while (!holds()) yield* looked.await
    })
    yield* Effect.timeoutOption(waiting, limit)
    return holds()
  })

  return {
    dialogs,
    pushes,
    until,
    fork,
    wake: changed.open,
    look: lookNow,
    /** Undefined while the terminal shows its start screen. */
    onScreen: (): Conversation | undefined => (shown === undefined ? undefined : current),
    /** The one on the screen, or else the last that was. */
    current: (): Conversation | undefined => current,
    followed: (): ReadonlyArray<Conversation> => [...followed.values()],
    isWaiting: (token: string): boolean =>
      [...followed.values()].some((it) => it.waiting().flatMap(tokensOf).includes(token)),

    noticed: (notice: Notice): void => {
      if (notice.kind === "done") return plugin.done(notice)
      if (notice.kind === "replied") dialogs.replied(notice.request, notice.reply)
      todosChanged ||= notice.kind === "todos"
      changed.unsafeOpen()
    },

    /** The conversation that is calling this tool of c3's, once all that led up to the call is reported. */
    callerOf: Effect.fnUntraced(function* (name: string) {
      // A subagent's calls are in a record of its own.
      const find = (): Conversation | undefined =>
        [current, ...followed.values()].find((it) => it?.isCalling(`c3_${name}`, "task"))
      yield* until(() => find() !== undefined, WORDS_WAIT)
      return find()
    }),
  }
})

export type Terminal = Effect.Effect.Success<ReturnType<typeof followTerminal>>
