// The page's layout: the list, the header and the open conversation.
import type { ChatMessage, Conversation } from "@c3/webchat/Protocol"
import type { VNode } from "preact"
import { useEffect, useRef, useState } from "preact/hooks"
import { chat } from "../Chat.ts"
import { speech } from "../Speech.ts"
import { Composer } from "./Composer.tsx"
import { Conversations, Presence } from "./Conversations.tsx"
import { IconButton } from "./Icon.tsx"
import { Log } from "./Log.tsx"
import { Login } from "./Login.tsx"

const HANDS_FREE = { off: "", listening: "Hands-free: listening", hearing: "Hands-free: hearing you…" }

const Thread = (props: { readonly conversation: Conversation }): VNode => {
  const [replyTo, setReplyTo] = useState<ChatMessage>()
  return (
    <>
      <Log {...props} onReply={setReplyTo} />
      <Composer {...props} replyTo={replyTo} onReplied={() => setReplyTo(undefined)} />
    </>
  )
}

export const App = (): VNode => {
  const drawer = useRef<HTMLDialogElement>(null)
  const { current, conversations, connection } = chat
  const isWanted = conversations.some(({ state }) => state === "waiting for you")
  useEffect(() => {
    document.title = `${isWanted ? "● " : ""}${current ? `${current.name} · ` : ""}c3`
  }, [isWanted, current?.name])
  if (connection === "logged out") return <Login />

  const close = (): void => drawer.current?.close()
  const stop = (): void => void (current && chat.stop(current.id))
  const hasNews = conversations.some(
    (it) => it !== current && (chat.hasUnread(it) || it.state === "waiting for you"),
  )
  const trouble =
    chat.trouble || (connection === "lost" ? "Reconnecting… What you write is sent when c3 is back." : "")
  return (
    <>
      <aside>
        <Conversations onDone={close} />
      </aside>
      <dialog
        ref={drawer}
        aria-label="Conversations"
        onClick={({ target }) => target === drawer.current && close()}
      >
        <Conversations onDone={close} />
      </dialog>
      <main class="chat">
        <header>
          <IconButton
            icon="menu"
            label={hasNews ? "Conversations, with news" : "Conversations"}
            look={`narrow-only ${hasNews ? "news" : ""}`}
            onClick={() => drawer.current?.showModal()}
          />
          <div class="who">
            <h1>{current?.name ?? "c3"}</h1>
            {current && <Presence {...current} />}
          </div>
          {current?.state === "working" && connection === "connected" && (
            <IconButton icon="stop" label="Stop the agent" look="danger solid" onClick={stop} />
          )}
          <IconButton
            icon="speaker"
            label="Spoken replies"
            aria-pressed={speech.readsAloud}
            onClick={() => speech.toggleAloud()}
          />
          <IconButton
            icon="headset"
            label="Hands-free"
            aria-pressed={speech.handsFree !== "off"}
            disabled={speech.recordingSince !== undefined}
            onClick={() => void speech.toggleHandsFree()}
          />
        </header>
        <p class="banner trouble" role="status">
          {trouble}
        </p>
        <p class="banner">{HANDS_FREE[speech.handsFree]}</p>
        {current && <Thread key={current.id} conversation={current} />}
        <p class="toast" role="alert">
          {chat.toast}
        </p>
      </main>
    </>
  )
}
