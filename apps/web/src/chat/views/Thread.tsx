// The screen of one conversation: its header, its messages and its message box.
import type { Conversation } from "@c3/webchat/Protocol"
import type { VNode } from "preact"
import { useEffect } from "preact/hooks"
import { hrefOf, OVERVIEW } from "../Address.ts"
import { waitingCount } from "../Attention.ts"
import { chat } from "../Chat.ts"
import { speech } from "../Speech.ts"
import { Composer } from "./Composer.tsx"
import { Presence } from "./Conversations.tsx"
import { openForm } from "./Forms.tsx"
import { IconButton, IconLink } from "./Icon.tsx"
import { Log } from "./Log.tsx"

const HANDS_FREE = { off: "", listening: "Hands-free: listening", hearing: "Hands-free: hearing you…" }
const NEARLY_FULL_PERCENT = 80

const Steering = ({ id }: { readonly id: number }): VNode | null => {
  const steering = chat.overview?.steering[id]
  if (!steering) return null
  const { model, modeLabel, contextPercent } = steering
  return (
    <button
      type="button"
      class="steering"
      title="Model and mode"
      onClick={() => openForm({ kind: "steer", conversation: id })}
    >
      <span>{model?.label ?? "Model"}</span>
      <span>{modeLabel ?? "Mode"}</span>
      {contextPercent !== undefined && (
        <span class={contextPercent >= NEARLY_FULL_PERCENT ? "full" : ""}>{contextPercent}% context</span>
      )}
    </button>
  )
}

export const Thread = ({ conversation }: { readonly conversation: Conversation }): VNode => {
  const { id, name, state } = conversation
  useEffect(() => () => speech.stop(), [])
  const ownCards = chat.overview?.cards.filter(({ where }) => where.route === id).length ?? 0
  const hasNews = waitingCount() > ownCards + Number(conversation.isUnread)
  const isWorking = state === "working" || chat.overview?.steering[id]?.state === "working"
  const hasFolder = chat.overview?.entries.some((it) => it.where?.route === id && it.hasFolder)
  return (
    <main class="screen">
      <header class="thread-top">
        <IconLink
          icon="back"
          label={hasNews ? "Overview, with news" : "Overview"}
          look={`narrow-only ${hasNews ? "news" : ""}`}
          href={hrefOf(OVERVIEW)}
        />
        <div class="who">
          <h1>{name}</h1>
          <Presence {...conversation} />
        </div>
        {isWorking && chat.connection === "connected" && (
          <IconButton
            icon="stop"
            label="Stop the agent"
            look="danger solid"
            onClick={() => void chat.stop(id)}
          />
        )}
        {hasFolder && <IconLink icon="diff" label="Changes" href={hrefOf({ screen: "diff", route: id })} />}
        {hasFolder && <IconLink icon="folder" label="Files" href={hrefOf({ screen: "files", route: id })} />}
        <IconButton
          icon="more"
          label="Rename or archive"
          onClick={() => openForm({ kind: "manage", conversation: id })}
        />
        <div class="tools">
          <Steering id={id} />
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
        </div>
      </header>
      <p class="banner">{HANDS_FREE[speech.handsFree]}</p>
      <Log conversation={conversation} />
      <Composer conversation={conversation} />
    </main>
  )
}
