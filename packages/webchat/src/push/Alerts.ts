// Marks answers as unread, and notifies of those answers and cards that no browser shows in time.
import type { RouteId } from "@c3/core/ports/Route"
import { Prompts } from "@c3/core/prompts/Prompts"
import { Routes } from "@c3/core/routes/Routes"
import { supervise } from "@c3/core/runtime/Workers"
import { OtherMachines } from "@c3/core/sessions/OtherMachines"
import { Store } from "@c3/core/store/Store"
import { Context, Effect, FiberMap, Layer } from "effect"
import { Audience } from "../Audience.ts"
import { ARCHIVED, UNREAD } from "../Conversations.ts"
import { HistoryRepo } from "../HistoryRepo.ts"
import type { ChatMessage, Notice } from "../Protocol.ts"
import { Push } from "./Push.ts"

/** A page says so when it shows a message. Asking who is connected would trust a phone that has just been locked. */
const TIME_TO_SHOW = "3 seconds"

const make = Effect.gen(function* () {
  const [store, routes, prompts] = yield* Effect.all([Store, Routes, Prompts])
  const machines = yield* OtherMachines
  const [audience, history, push] = yield* Effect.all([Audience, HistoryRepo, Push])
  /** A conversation's newer card replaces the notification that is due for an older one, and so for answers. */
  const due = yield* FiberMap.make<string>()
  /** The newest card that a page has shown in each conversation. */
  const shownCards = new Map<RouteId, number>()

  const noticeOf = Effect.fnUntraced(function* (route: RouteId, { id, author }: ChatMessage) {
    const isCard = author === "card"
    const stillWaits = isCard
      ? (shownCards.get(route) ?? 0) < id && Boolean((yield* history.get(id))?.buttons?.length)
      : routes.setting(route, UNREAD) !== undefined
    if (!stillWaits) return undefined
    const cards = (yield* prompts.waiting).filter(({ card }) => card !== undefined)
    const onMembers = (machines.members()?.work ?? []).filter((it) => it.state === "waiting" && it.messageId)
    const unread = routes.all().filter((it) => routes.setting(it.id, UNREAD) !== undefined)
    return {
      title: routes.get(route).name,
      body: isCard ? "Waiting for you" : "New answer",
      conversation: route,
      waiting: cards.length + onMembers.length + unread.length,
    } satisfies Notice
  })

  return {
    /** Call it in the transaction that adds the message. */
    raise: Effect.fnUntraced(function* (route: RouteId, message: ChatMessage, isSilent: boolean) {
      const isCard = message.author === "card"
      yield* routes.setSetting(route, ARCHIVED, false)
      if (!isCard) yield* routes.setSetting(route, UNREAD, message.id)
      const notify = Effect.suspend(() => {
        if (isSilent || !push.isInUse()) return Effect.void
        const sending = supervise("A notification", push.send(noticeOf(route, message)))
        const waiting = audience.size() > 0 ? Effect.delay(sending, TIME_TO_SHOW) : sending
        return Effect.asVoid(FiberMap.run(due, `${route}:${isCard}`, Effect.interruptible(waiting)))
      })
      yield* store.afterCommit(Effect.zipRight(audience.listChanged.open, notify))
    }),
    /** A page has shown the conversation up to this message, or only its cards. */
    shown: Effect.fnUntraced(function* (route: RouteId, id: number, onlyCards: boolean) {
      shownCards.set(route, Math.max(id, shownCards.get(route) ?? 0))
      if (onlyCards || (routes.setting(route, UNREAD) ?? Infinity) > id) return
      yield* routes.setSetting(route, UNREAD, undefined)
      yield* store.afterCommit(audience.listChanged.open)
    }, store.transaction),
  }
})

export class Alerts extends Context.Tag("c3/webchat/Alerts")<Alerts, Effect.Effect.Success<typeof make>>() {
  static readonly layer = Layer.scoped(Alerts, make)
}
