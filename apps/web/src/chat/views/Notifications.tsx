// The switch for this device's notifications.
import type { VNode } from "preact"
import { useEffect, useState } from "preact/hooks"
import { call, explain } from "../Broker.ts"
import { chat } from "../Chat.ts"
import { Icon } from "./Icon.tsx"

const UNSUPPORTED = "This browser has no notifications here. On an iPhone, add c3 to the Home Screen first."
const BLOCKED = "Notifications are blocked. Allow them in this site's settings."
const FAILED = "The browser could not reach its push service. Try again."

const pushManager = async (): Promise<PushManager | undefined> =>
  (await navigator.serviceWorker?.getRegistration())?.pushManager

/** The browser may have dropped its subscription, and so may the broker. */
const isSubscribed = async (): Promise<boolean> => {
  const own = await (await pushManager())?.getSubscription()
  return Boolean(own) && own?.endpoint === (await call<{ endpoint?: string }>("push")).endpoint
}

/** Returns what went wrong, if anything. */
const turnOn = async (): Promise<string | undefined> => {
  if (!("PushManager" in window && "Notification" in window)) return UNSUPPORTED
  // Safari asks only during the tap itself, so this comes before any other wait.
  if ((await Notification.requestPermission()) !== "granted") return BLOCKED
  const manager = await pushManager()
  if (!manager) return UNSUPPORTED
  const { key } = await call<{ key: string }>("push/key", {})
  // One that was made for another key would make `subscribe` fail.
  await (await manager.getSubscription())?.unsubscribe()
  const subscription = await manager
    .subscribe({ userVisibleOnly: true, applicationServerKey: key })
    .catch(() => undefined)
  if (!subscription) return FAILED
  await call("push/on", subscription.toJSON())
  return undefined
}

const turnOff = async (): Promise<undefined> => {
  await call("push/off", {})
  await (await (await pushManager())?.getSubscription())?.unsubscribe()
  return undefined
}

export const Notifications = (): VNode => {
  const [isOn, setOn] = useState(false)
  const [isBusy, setBusy] = useState(false)
  const isConnected = chat.connection === "connected"
  useEffect(() => {
    if (isConnected) isSubscribed().then(setOn, () => undefined)
  }, [isConnected])
  const toggle = async (): Promise<void> => {
    setBusy(true)
    const problem = await (isOn ? turnOff() : turnOn()).catch(explain)
    setBusy(false)
    if (problem) chat.notify(problem)
    else setOn(!isOn)
  }
  return (
    <button
      type="button"
      class="choice"
      role="switch"
      aria-checked={isOn}
      disabled={isBusy}
      onClick={() => void toggle()}
    >
      <Icon icon="bell" />
      <span class="who">Notify this device</span>
      <span class="toggle" />
    </button>
  )
}
