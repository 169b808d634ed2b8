// Tells the broker what the person has seen, and counts what still waits in the title and on the app's icon.
import { call } from "./Broker.ts"
import { chat } from "./Chat.ts"

/** The message that was last reported for each conversation. */
const reported = new Map<number, number>()
let badge: number | undefined

const isLooking = (): boolean => !document.hidden && document.hasFocus() && chat.connection === "connected"

const report = (conversation: number, message: number, onlyCards: boolean): void => {
  call("shown", { conversation, message, onlyCards }).catch(() => reported.delete(conversation))
}

const closeNotifications = async (conversation: number): Promise<void> => {
  const registration = await navigator.serviceWorker?.getRegistration()
  for (const shown of (await registration?.getNotifications?.({ tag: `chat-${conversation}` })) ?? [])
    shown.close()
}

export const waitingCount = (): number =>
  (chat.overview?.cards.length ?? 0) + chat.conversations.filter(({ isUnread }) => isUnread).length

/** Call it after each change of the page. */
export const noteAttention = (): void => {
  const { current } = chat
  const count = waitingCount()
  document.title = `${count > 0 ? `(${count}) ` : ""}${current ? `${current.name} · ` : ""}c3`
  if (count !== badge && chat.connection !== "lost" && chat.connection !== "connecting")
    void navigator.setAppBadge?.((badge = count)).catch(() => undefined)
  if (!current || !isLooking() || !chat.timeline(current.id).isCurrent) return
  const isWanted = current.isUnread || current.state === "waiting for you"
  if (!isWanted || reported.get(current.id) === current.latest) return
  reported.set(current.id, current.latest)
  report(current.id, current.latest, false)
  void closeNotifications(current.id).catch(() => undefined)
}

export const watchAttention = (): void => {
  addEventListener("focus", noteAttention)
  document.addEventListener("visibilitychange", noteAttention)
  chat.onNews.add(({ id, author, conversation }) => {
    if (author === "card" && chat.address.screen === "overview" && isLooking()) report(conversation, id, true)
  })
}
