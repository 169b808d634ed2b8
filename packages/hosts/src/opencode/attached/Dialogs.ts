// Relays OpenCode's dialogs. Each shows at the desk and as a card at once, and OpenCode takes the first answer.
import type { Closure, Verdict } from "@c3/core/ports/Prompt"
import type { SessionEvent } from "@c3/core/ports/Session"
import { Clock, Duration, Effect } from "effect"
import { type Card, denialOf } from "../../shared/CallCards.ts"
import type { Asked, Part, Permission } from "../protocol/Protocol.ts"
import { askedCard, permissionCard } from "../protocol/Requests.ts"
import { isWriting } from "../protocol/Turns.ts"
import type { Plugin } from "./Plugin.ts"

/** How long a card or a call of c3's waits for the words that explain it. */
export const WORDS_WAIT = Duration.seconds(3)
const PREFIX = "opencode:"

interface Dialog {
  readonly asked: Permission | Asked
  /** The conversation that it belongs to, also when a subagent asks. */
  readonly root: string | undefined
  readonly seenAt: number
  card?: Card
  state: "new" | "open" | "answered"
  closure?: Closure
}

interface Listener {
  readonly folder: string
  readonly report: (event: SessionEvent) => Effect.Effect<void>
  readonly isFollowed: (conversation: string | undefined) => boolean
  readonly lookAfter: (delay: Duration.Duration) => Effect.Effect<void>
}

export const isDialogKey = (key: string): boolean => key.startsWith(PREFIX)

const isPermission = (asked: Permission | Asked): asked is Permission => "permission" in asked

/** For a dialog that has gone with no word of how. Undefined while its call has not ended. */
const closureOf = ({ asked }: Dialog, call: Part | undefined): Closure | undefined => {
  const { status, error = "" } = call?.state ?? {}
  if (status === "running" || status === "pending") return undefined
  if (status === undefined || error.includes("aborted")) return "cancelled"
  if (!isPermission(asked)) return "answered-at-desk"
  return error.startsWith("The user rejected") ? "denied-at-desk" : "allowed-at-desk"
}

export const makeDialogs = (plugin: Plugin, { folder, report, isFollowed, lookAfter }: Listener) => {
  const dialogs = new Map<string, Dialog>()

  const callOf = Effect.fnUntraced(function* ({ sessionID, tool }: Permission | Asked) {
    const step = tool && (yield* plugin.read("session.message", { sessionID, messageID: tool.messageID }))
    const call = step?.parts.find(({ callID }) => callID === tool?.callID)
    return { call, isReady: !step || (call?.state?.status === "running" && !isWriting(step)) }
  })

  /** Closes the cards of the dialogs that have gone, and returns those that wait. */
  const closeGone = Effect.gen(function* () {
    const lists = yield* Effect.all([plugin.read("permission.list"), plugin.read("question.list")], {
      concurrency: 2,
    })
    const waiting = lists.flat()
    for (const [key, dialog] of dialogs) {
      if (waiting.some(({ id }) => id === dialog.asked.id)) continue
      if (dialog.state === "open") {
        const closure = dialog.closure ?? closureOf(dialog, (yield* callOf(dialog.asked)).call)
        if (closure === undefined) continue
        yield* report({ _tag: "PromptSettled", key, closure })
      }
      dialogs.delete(key)
    }
    return waiting
  })

  const makeCard = Effect.fnUntraced(function* ({ asked, root, seenAt }: Dialog) {
    const { call, isReady } = yield* callOf(asked)
    const left = seenAt + Duration.toMillis(WORDS_WAIT) - (yield* Clock.currentTimeMillis)
    if (!isReady && left > 0) return yield* Effect.as(lookAfter(Duration.millis(left + 1)), undefined)
    if (!isPermission(asked)) return askedCard(asked)
    const { sessionID } = asked
    const asker = sessionID === root ? undefined : (yield* plugin.read("session.get", { sessionID }))?.title
    return permissionCard(asked, call, folder, asker)
  })

  const reply = ({ asked }: Dialog, verdict: Verdict) => {
    const requestID = asked.id
    if (!isPermission(asked))
      return verdict.choice === "answer"
        ? plugin.run("question.reply", { requestID, answers: verdict.answers })
        : // Dismissing it would end the turn.
          plugin.run("question.reply", { requestID, answers: asked.questions.map(() => []) })
    if (verdict.choice === "allow") return plugin.run("permission.reply", { requestID, reply: "once" })
    // OpenCode refuses the conversation's other requests along with it.
    for (const other of dialogs.values())
      if (other.asked !== asked && other.asked.sessionID === asked.sessionID && isPermission(other.asked))
        other.closure ??= "cancelled"
    const message = denialOf(verdict)
    return plugin.run("permission.reply", { requestID, reply: "reject", message })
  }

  return {
    closeGone: Effect.asVoid(closeGone),
    has: (key: string): boolean => dialogs.has(key),

    /** Run it before the turns are read, and `show` after, so that a card follows all that led up to it. */
    gather: Effect.gen(function* () {
      for (const asked of yield* closeGone) {
        const key = PREFIX + asked.id
        const dialog: Dialog = dialogs.get(key) ?? {
          asked,
          root: (yield* plugin.rootOf(asked.sessionID))?.id,
          seenAt: yield* Clock.currentTimeMillis,
          state: "new",
        }
        dialogs.set(key, dialog)
        const card = dialog.card ?? (isFollowed(dialog.root) ? yield* makeCard(dialog) : undefined)
        if (card) dialog.card = card
      }
    }),

    show: Effect.gen(function* () {
      for (const [key, dialog] of dialogs) {
        if (dialog.state !== "new" || !dialog.card || dialog.closure) continue
        dialog.state = "open"
        // A subagent may work on in the background.
        const outlivesTurn = dialog.asked.sessionID !== dialog.root
        yield* report({ _tag: "PromptOpened", key, ...dialog.card, outlivesTurn })
      }
    }),

    replied: (request: string, how: string | undefined): void => {
      const dialog = dialogs.get(PREFIX + request)
      if (dialog)
        dialog.closure ??=
          how === undefined ? "answered-at-desk" : how === "reject" ? "denied-at-desk" : "allowed-at-desk"
    },

    answer: Effect.fnUntraced(function* (key: string, verdict: Verdict | undefined) {
      const dialog = dialogs.get(key)
      if (!verdict || dialog?.state !== "open") return false
      dialog.state = "answered"
      const isTaken = (yield* Effect.orElseSucceed(reply(dialog, verdict), () => null)) !== null
      if (!isTaken) dialog.state = "open"
      return isTaken
    }),

    /** Takes a conversation's dialogs off the screen. Stopping its turn alone would leave them there. */
    withdraw: (conversation: string): Effect.Effect<void> =>
      Effect.forEach([...dialogs.values()], (dialog) => {
        if (dialog.root !== conversation) return Effect.void
        dialog.closure ??= "cancelled"
        const requestID = dialog.asked.id
        return Effect.ignore(
          isPermission(dialog.asked)
            ? plugin.run("permission.reply", { requestID, reply: "reject" })
            : plugin.run("question.reject", { requestID }),
        )
      }),
  }
}
