// Relays permission prompts. The terminal's dialog stays up while the hook waits, and an answer there does not
// cancel the hook, so most of this is about noticing that the host no longer listens.
import { type Closure, KEYBOARD_DELAY, type Verdict } from "@c3/core/ports/Prompt"
import { Clock, Deferred, Duration, Effect } from "effect"
import { hash } from "node:crypto"
import type { HookInput } from "../protocol/HookInput.ts"
import { type Input, readRequest, type Request } from "../protocol/Requests.ts"
import { useOf } from "./AskReasons.ts"
import type { ClaudeProcess } from "./ClaudeProcess.ts"
import type { Mod } from "./Mods.ts"
import type { Call, Reading } from "./TurnReader.ts"
import type { Turns } from "./Turns.ts"

/** Between two dialogs the status leaves `waiting` for a moment, and the second hook may fire inside it. */
const SETTLING = Duration.millis(300)
/** How long the adapter gets to repeat its hook calls to a new broker. */
const REPEAT_GRACE = Duration.seconds(2)
const CHAT_DELAY = Duration.seconds(1)

interface Open {
  readonly promptId: string
  readonly hook: HookInput
  readonly request: Request
  readonly hidesDialog: boolean
  readonly openedAt: number
  /** The adapter may have held the call while no broker ran, so its dialog can be older than `openedAt`. */
  readonly held: boolean
  readonly output: Deferred.Deferred<string>
  /** Its tool call in the transcript, which shows what became of it. */
  call?: Call | undefined
}

/** The call's id outlives a broker restart, and the digest ties the key to what the card shows. */
const keyOf = (hook: HookInput, callId: string): string =>
  `${callId}:${hash("sha256", JSON.stringify(hook), "base64url").slice(0, 22)}`

const nameOf = ({ card }: Request): string =>
  card.kind === "permission" ? `permission for ${card.tool}` : "an answer"

/** What the desk did with a call, as far as the transcript shows. `denied` says that the chat did not allow it. */
const deskClosure = ({ call }: Open, denied: boolean): Closure | undefined => {
  if (call?.atDesk === "denied") return "denied-at-desk"
  return call?.atDesk === "allowed" || (denied && call?.state === "started") ? "allowed-at-desk" : undefined
}

const closureFor = ({ request }: Open, closure: Closure): Closure =>
  closure === "allowed-at-desk" && request.card.kind === "questions" ? "answered-at-desk" : closure

export const makeDialogs = (host: ClaudeProcess, mod: Mod, turns: Turns) => {
  const { adapter, saved } = host
  const open = new Map<string, Open>()
  /** Allowed from chat in this turn, and not yet seen to run. */
  let allowed: Array<Request> = []
  /** Verdicts that were handed over. The desk may have been a moment faster, which the host does not say. */
  const handedOver = new Map<string, { readonly prompt: Open; readonly denied: boolean }>()
  const matched = new WeakSet<Call>()
  const inherited = new Set(saved.prompts)
  const inheritedDialog = saved.waitingSince
  /** What the terminal is about to ask without a card, and whether the chat knows. */
  let leftToDesk: { readonly what: string; readonly told: boolean } | undefined
  let justReconnected = adapter.hello.reconnect
  let reviewed: number | undefined
  /** Core knows of a dialog that has no card. */
  let isAtDesk = false

  const waitAtDesk = (what: string): Effect.Effect<void> =>
    Effect.suspend(() => {
      isAtDesk = true
      // A subagent's dialog stays after its parent's turn, and the status file shows when it goes.
      return host.report({ _tag: "WaitingAtDesk", what, outlivesTurn: host.status()?.status === "waiting" })
    })

  const endWait = Effect.gen(function* () {
    if (!isAtDesk) return
    isAtDesk = false
    yield* host.report({ _tag: "WaitEnded" })
  })

  const remember = Effect.suspend(() => {
    saved.prompts = [...new Set([...open.keys(), ...inherited])]
    return host.save
  })

  const release = (key: string, output: string): Effect.Effect<boolean> =>
    Effect.suspend(() => {
      const prompt = open.get(key)
      open.delete(key)
      return prompt ? Deferred.succeed(prompt.output, output) : Effect.succeed(false)
    })

  const reportSettled = (key: string, closure: Closure): Effect.Effect<void> =>
    Effect.all([
      host.report({ _tag: "PromptSettled", key, closure }),
      closure.endsWith("-at-desk") ? host.report({ _tag: "DeskUsed" }) : Effect.void,
      remember,
    ])

  const settle = Effect.fnUntraced(function* (matches: (prompt: Open) => boolean, closure: Closure) {
    for (const [key] of [...open].filter(([, prompt]) => matches(prompt)))
      yield* Effect.zipRight(release(key, ""), host.later(reportSettled(key, closure)))
  })

  const dialogGone = ({ hidesDialog, openedAt, held }: Open): boolean => {
    const status = host.status()
    return (
      !hidesDialog && !!status && status.status !== "waiting" && (held || status.statusUpdatedAt > openedAt)
    )
  }

  const settleIfGone = Effect.gen(function* () {
    const suspects = [...open.values()].filter(dialogGone)
    if (suspects.length === 0) return
    yield* Effect.sleep(SETTLING)
    yield* settle((prompt) => suspects.includes(prompt) && dialogGone(prompt), "answered-at-desk")
  })

  const sameDialog = (since: number | undefined): boolean => {
    const status = host.status()
    return !status || (status.status === "waiting" && status.statusUpdatedAt === since)
  }

  const reportCardlessDialog = Effect.fnUntraced(function* (since: number, waitingFor: string) {
    const before = leftToDesk
    yield* Effect.sleep(saved.turn?.fromChat || !mod.isAttached() ? CHAT_DELAY : KEYBOARD_DELAY)
    // This dialog has gone, and `leftToDesk` may be about a later one.
    if (!sameDialog(since) && (leftToDesk !== before || host.status()?.status === "waiting")) return
    const desk = leftToDesk
    leftToDesk = undefined
    // A panel such as /config also counts as waiting, but between turns it keeps nobody from an answer.
    if (!sameDialog(since) || open.size + inherited.size > 0 || desk?.told || !(desk || saved.turn?.open))
      return
    yield* waitAtDesk(desk?.what ?? waitingFor)
  })

  const review = Effect.gen(function* () {
    for (const prompt of open.values()) {
      const closure = deskClosure(prompt, true) ?? (prompt.call?.state === "done" ? "cancelled" : undefined)
      if (closure) yield* settle((other) => other === prompt, closureFor(prompt, closure))
    }
    for (const [key, { prompt, denied }] of handedOver) {
      const closure = deskClosure(prompt, denied)
      const isOver = prompt.call?.state === "done" || turns.latest()?.promptId !== prompt.promptId
      if (closure || isOver) handedOver.delete(key)
      if (closure) yield* reportSettled(key, closure)
    }
  })

  const callFor = ({ request, promptId, held }: Open, tool: string, turn: Reading): Call | undefined => {
    // The host adds the plan to the model's input.
    const isSame = (call: Call): boolean =>
      request.card.kind === "plan" ? call.tool === tool : request.isCall(call.tool, call.input)
    const same = [...turn.calls.values()].filter((call) => !matched.has(call) && isSame(call))
    if (turn.promptId !== promptId) return undefined
    return (
      same.find(({ state }) => state === "asked") ??
      same.find((it) => held && (it.atDesk || it.state === "started"))
    )
  }

  /** The card waits for its call's row, so that what the model said first is posted first. */
  const show = Effect.fnUntraced(function* (key: string, prompt: Open, tool: string) {
    const { request, hidesDialog } = prompt
    if (!hidesDialog && open.has(key))
      prompt.call = yield* turns.readUntil((turn) => callFor(prompt, tool, turn))
    // A subagent can ask before the transcript shows that a message from chat began its turn.
    else if ((yield* host.unconfirmed).length > 0)
      yield* turns.readUntil((turn) => turn.promptId === prompt.promptId || undefined)
    if (prompt.call) matched.add(prompt.call)
    // While a subagent's request is here, the terminal shows no dialog.
    const use = hidesDialog && !mod.isAttached() ? undefined : yield* useOf(mod, key, prompt.hook, request)
    yield* review
    // A hook that was held while no broker ran may be long out of date.
    if (prompt.held && dialogGone(prompt)) yield* settle((other) => other === prompt, "answered-at-desk")
    if (!open.has(key)) return
    yield* remember
    yield* host.report({
      _tag: "PromptOpened",
      key,
      request: request.card,
      use,
      hidesDialog,
      outlivesTurn: hidesDialog,
    })
  })

  return {
    /** Closes and corrects cards by what the transcript has shown. Run it in the host's job queue. */
    review,

    isAsking: (): boolean => open.size > 0,

    /** A tool that asked first has started. Unless chat allowed it, the desk did. */
    toolRunning: Effect.fnUntraced(function* (tool: string, input: Input) {
      const fromChat = allowed.findIndex(({ isCall }) => isCall(tool, input))
      if (fromChat >= 0) return void allowed.splice(fromChat, 1)
      const asked = [...open.values()].find((it) => !it.hidesDialog && it.request.isCall(tool, input))
      if (asked) yield* settle((prompt) => prompt === asked, closureFor(asked, "allowed-at-desk"))
    }),

    turnEnded: Effect.fnUntraced(function* (promptId: string, denied: boolean) {
      allowed = []
      yield* settle(
        (it) => !it.hidesDialog && it.promptId === promptId,
        denied ? "denied-at-desk" : "cancelled",
      )
    }),

    statusChanged: Effect.gen(function* () {
      const status = host.status()
      if (!status || status.statusUpdatedAt === reviewed) return
      reviewed = status.statusUpdatedAt
      if (status.status !== "waiting") return yield* Effect.zipRight(endWait, host.fork(settleIfGone))
      saved.waitingSince = status.statusUpdatedAt
      yield* host.save
      // A chat that was told of this dialog is not told again, but a new broker must know that the terminal waits.
      if (status.statusUpdatedAt !== inheritedDialog || !mod.isAttached())
        yield* host.fork(reportCardlessDialog(status.statusUpdatedAt, status.waitingFor ?? "a dialog"))
    }),

    /** Closes the last broker's cards whose hook calls did not come again. */
    closeInherited: Effect.gen(function* () {
      if (!justReconnected) return
      yield* Effect.sleep(REPEAT_GRACE)
      justReconnected = false
      yield* settleIfGone
      const stillAsking = host.status()?.status === "waiting" && sameDialog(inheritedDialog)
      const keys = [...inherited]
      inherited.clear()
      for (const key of keys) yield* reportSettled(key, stillAsking ? "cancelled" : "answered-at-desk")
      if (stillAsking && keys.length > 0) yield* waitAtDesk("permission prompt")
    }),

    /** Serves a PermissionRequest hook, and returns its output. */
    ask: Effect.fnUntraced(function* (hook: HookInput, callId: string) {
      const request = readRequest(hook, host.launch.project)
      if (!request) return ""
      const key = keyOf(hook, callId)
      const hidesDialog = hook.agent_id !== ""
      if (inherited.delete(key) && !hidesDialog && !sameDialog(inheritedDialog))
        return yield* Effect.as(host.later(reportSettled(key, "answered-at-desk")), "")

      // With no way to notice an answer at the desk, a card could claim a verdict that had no effect.
      if (!hidesDialog && !host.status() && !mod.present())
        return yield* Effect.as(host.later(waitAtDesk(nameOf(request))), "")

      const output = yield* Deferred.make<string>()
      const prompt: Open = {
        promptId: hook.prompt_id,
        hook,
        request,
        hidesDialog,
        output,
        held: justReconnected,
        openedAt: yield* Clock.currentTimeMillis,
      }
      open.set(key, prompt)
      yield* host.later(show(key, prompt, hook.tool_name))

      // A lost connection interrupts this too, and then the card must stay. That also ends the forked job,
      // and the pause lets an Interrupt hook give the true reason first.
      const withdraw = settle((other) => other === open.get(key), "cancelled").pipe(Effect.delay(SETTLING))
      return yield* Effect.onInterrupt(Deferred.await(output), () =>
        Effect.zipRight(Deferred.interrupt(output), host.fork(withdraw)),
      )
    }),

    answer: Effect.fnUntraced(function* (key: string, verdict: Verdict | undefined) {
      yield* settleIfGone
      const prompt = open.get(key)
      if (!prompt || (yield* Deferred.isDone(prompt.output))) return false
      const decision = verdict && prompt.request.decide(verdict)
      const denied = verdict?.choice === "deny" || verdict?.choice === "skip"
      if (!decision) {
        const waited = (yield* Clock.currentTimeMillis) - prompt.openedAt
        // Core says so itself when a card expires.
        isAtDesk = true
        leftToDesk = { what: nameOf(prompt.request), told: waited > Duration.toMillis(KEYBOARD_DELAY) }
      } else if (!prompt.hidesDialog && !denied) allowed.push(prompt.request)
      const output = { hookSpecificOutput: { hookEventName: "PermissionRequest", decision } }
      const taken = yield* release(key, decision ? JSON.stringify(output) : "")
      if (taken && decision && prompt.call) {
        handedOver.set(key, { prompt, denied })
        yield* turns.wake
      }
      // A hand-over that a crash cuts short must still be settled by the next broker.
      yield* host.fork(Effect.delay(remember, SETTLING))
      if (verdict && !decision) yield* host.later(reportSettled(key, "cancelled"))
      return taken && (!verdict || !!decision)
    }),
  }
}

export type Dialogs = ReturnType<typeof makeDialogs>
