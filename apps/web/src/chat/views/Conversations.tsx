// The list of conversations, and this device's settings.
import type { Conversation } from "@c3/webchat/Protocol"
import type { VNode } from "preact"
import { hrefOf, OVERVIEW } from "../Address.ts"
import { waitingCount } from "../Attention.ts"
import { chat } from "../Chat.ts"
import { submitted } from "./Actions.ts"
import { Icon, IconButton } from "./Icon.tsx"
import { Notifications } from "./Notifications.tsx"

const STATES: Record<Conversation["state"], string> = {
  "waiting for you": "Waiting for you",
  working: "Working",
  held: "Messages are waiting",
  idle: "Ready",
  asleep: "Ready",
  "no session": "No agent",
  away: "Away",
}

/** The name of whoever answers in it, asleep or not. */
export const labelIn = ({ id, holder }: Conversation): string | undefined =>
  chat.overview?.steering[id]?.label ?? holder?.label

/** The state comes first, so that a long name cannot push it out of view. */
export const Presence = (conversation: Conversation): VNode => (
  <small class="presence" data-state={conversation.state} title={conversation.holder?.cwd}>
    {[STATES[conversation.state], conversation.machine, labelIn(conversation)]
      .filter((it) => it && it !== conversation.name)
      .join(" · ")}
  </small>
)

export const Conversations = ({ onDone }: { readonly onDone: () => void }): VNode => {
  const item = (conversation: Conversation): VNode => (
    <li key={conversation.id}>
      <a
        class="choice"
        href={hrefOf({ screen: "chat", id: conversation.id })}
        aria-current={conversation.id === chat.current?.id}
        onClick={onDone}
      >
        <span class="who">
          <b>{conversation.name}</b>
          <Presence {...conversation} />
        </span>
        {conversation.held > 0 && <span class="held">{conversation.held} held</span>}
        {conversation.isUnread && <span class="unread" role="img" aria-label="Unread" />}
      </a>
    </li>
  )
  const archived = chat.conversations.filter(({ isArchived }) => isArchived)
  const create = submitted((field, form) => {
    void chat.create(field("name")).then(onDone)
    form.reset()
  })
  const count = waitingCount()
  return (
    <nav class="side" aria-label="Conversations">
      <header>
        <img src="/icon.svg" alt="" />
        <h2>c3</h2>
        <IconButton icon="close" label="Close the list" look="narrow-only" onClick={onDone} />
      </header>
      <div class="side-list">
        <a
          class="choice"
          href={hrefOf(OVERVIEW)}
          aria-current={chat.address.screen === "overview"}
          onClick={onDone}
        >
          <Icon icon="home" />
          <b class="who">Overview</b>
          {count > 0 && <span class="count">{count}</span>}
        </a>
        <h3>Conversations</h3>
        <ul>{chat.conversations.filter(({ isArchived }) => !isArchived).map(item)}</ul>
        <form onSubmit={create}>
          <input
            name="name"
            aria-label="New conversation"
            placeholder="New conversation"
            maxLength={128}
            autoComplete="off"
            required
          />
          <IconButton icon="plus" label="Add the conversation" type="submit" />
        </form>
        {archived.length > 0 && (
          <details>
            <summary>Archived ({archived.length})</summary>
            <ul>{archived.map(item)}</ul>
          </details>
        )}
      </div>
      <div class="side-end">
        <Notifications />
        <button type="button" class="choice" onClick={() => void chat.logOut().then(onDone)}>
          <Icon icon="leave" />
          Log out
        </button>
      </div>
    </nav>
  )
}
