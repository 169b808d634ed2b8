// The page's layout: the list, and the screen that the address names.
import type { VNode } from "preact"
import { useEffect, useRef, useState } from "preact/hooks"
import { go, hrefOf, OVERVIEW } from "../Address.ts"
import { chat } from "../Chat.ts"
import { shownMachine } from "../Machines.ts"
import { Overview } from "../overview/Overview.tsx"
import { Conversations } from "./Conversations.tsx"
import { OpenForm } from "./Forms.tsx"
import { lazy } from "./Lazy.tsx"
import { Login } from "./Login.tsx"
import { Thread } from "./Thread.tsx"

const Review = lazy(async () => (await import("../review/Review.tsx")).Review)
const Files = lazy(async () => (await import("../review/Files.tsx")).Files)

const Missing = (): VNode => (
  <main class="empty late">
    {chat.overview && (
      <p>
        There is no such conversation. <a href={hrefOf(OVERVIEW)}>Go to the overview</a>
      </p>
    )}
  </main>
)

const Screen = ({ onMenu }: { readonly onMenu: () => void }): VNode => {
  const { address, current } = chat
  if (address.screen === "overview") return <Overview onMenu={onMenu} />
  if (address.screen === "chat")
    return current ? <Thread key={current.id} conversation={current} /> : <Missing />
  // The overview says which machine to ask.
  if (!chat.overview) return <Missing />
  const { screen, route, task, machine, path = "" } = address
  const target = task === undefined ? { topic: route ?? 0 } : { task }
  const shared = { target, onClose: () => chat.close() }
  const openFile = (wanted: string): void => go({ screen: "files", route, task, machine, path: wanted })
  const key = JSON.stringify([target, shownMachine()])
  return screen === "diff" ? (
    <Review key={key} {...shared} onOpenFile={openFile} />
  ) : (
    <Files key={key + path} {...shared} path={path} onNavigate={openFile} />
  )
}

const Toast = (): VNode => (
  <p class="toast" role="alert">
    {chat.toast}
  </p>
)

const Drawer = ({ onClose }: { readonly onClose: () => void }): VNode => {
  const dialog = useRef<HTMLDialogElement>(null)
  useEffect(() => dialog.current?.showModal(), [])
  const close = (): void => dialog.current?.close()
  return (
    <dialog
      ref={dialog}
      class="drawer"
      aria-label="Menu"
      onClose={onClose}
      onClick={({ target }) => target === dialog.current && close()}
    >
      <Conversations onDone={close} />
      <Toast />
    </dialog>
  )
}

const Page = (): VNode => {
  const [hasDrawer, setDrawer] = useState(false)
  const trouble =
    chat.trouble ||
    (chat.connection === "lost" ? "Reconnecting… What you write is sent when c3 is back." : "")
  return (
    <>
      <aside>
        <Conversations onDone={() => {}} />
      </aside>
      {hasDrawer && <Drawer onClose={() => setDrawer(false)} />}
      <div class="stage">
        <p class="banner trouble" role="status">
          {trouble}
        </p>
        <div class="stage-screen">
          <Screen onMenu={() => setDrawer(true)} />
        </div>
        {!hasDrawer && <Toast />}
        <OpenForm />
      </div>
    </>
  )
}

export const App = (): VNode => (chat.connection === "logged out" ? <Login /> : <Page />)
