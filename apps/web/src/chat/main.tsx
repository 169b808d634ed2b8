// Starts the web chat's page.
import { render } from "preact"
import { addressOf, go } from "./Address.ts"
import { noteAttention, watchAttention } from "./Attention.ts"
import { chat } from "./Chat.ts"
import { App } from "./views/App.tsx"

const root = document.getElementById("app") as HTMLElement
let isDue = false

chat.changed = () => {
  if (isDue) return
  isDue = true
  queueMicrotask(() => {
    isDue = false
    render(<App />, root)
    noteAttention()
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
navigator.serviceWorker?.addEventListener("message", ({ data }: MessageEvent<{ hash: string }>) =>
  go(addressOf(data.hash)),
)
navigator.serviceWorker?.startMessages()
watchAttention()
await redeemLink()
void chat.run()
