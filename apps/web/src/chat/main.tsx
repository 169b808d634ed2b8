// Starts the web chat's page.
import { render } from "preact"
import { chat } from "./Chat.ts"
import { speech } from "./Speech.ts"
import { App } from "./views/App.tsx"

const root = document.getElementById("app") as HTMLElement
let isDue = false

chat.changed = () => {
  if (isDue) return
  isDue = true
  queueMicrotask(() => {
    isDue = false
    if (chat.connection === "logged out") speech.stop()
    render(<App />, root)
  })
}

/** The secret leaves the address bar and the tab's history before it is used. */
const redeemLink = async (): Promise<void> => {
  const { hash } = location
  if (!hash.includes("login=")) return
  history.replaceState(null, "", "/")
  await chat.logIn(hash)
}

addEventListener("hashchange", () => void redeemLink())
void navigator.serviceWorker?.register("/worker.js").catch(() => undefined)
await redeemLink()
void chat.run()
