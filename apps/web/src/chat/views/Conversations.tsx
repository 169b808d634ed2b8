// The list of conversations.
import type { Conversation } from "@c3/webchat/Protocol"
import type { VNode } from "preact"
import { call } from "../Broker.ts"
import { chat } from "../Chat.ts"
import { IconButton } from "./Icon.tsx"
import { submitted } from "./Login.tsx"

export const Presence = ({ holder, state }: Conversation): VNode => (
  <small class="presence" data-state={state} title={holder?.cwd}>
    {holder ? `${holder.label} · ${state}` : state === "waiting for you" ? state : "No session"}
  </small>
)

export const Conversations = ({ onDone }: { readonly onDone: () => void }): VNode => (
  <nav aria-label="Conversations">
    <header>
      <img src="/icon.svg" alt="" />
      <h2>Conversations</h2>
      <IconButton icon="close" label="Close the list" look="narrow-only" onClick={onDone} />
    </header>
    <ul>
      {chat.conversations.map((conversation) => (
        <li key={conversation.id}>
          <button
            type="button"
            aria-current={conversation.id === chat.current?.id}
            onClick={() => {
              chat.open(conversation.id)
              onDone()
            }}
          >
            <span class="who">
              <b>{conversation.name}</b>
              <Presence {...conversation} />
            </span>
            {conversation.held > 0 && <span class="held">{conversation.held} held</span>}
            {chat.hasUnread(conversation) && <span class="unread" role="img" aria-label="Unread" />}
          </button>
        </li>
      ))}
    </ul>
    <form onSubmit={submitted((name) => void chat.create(name).then(onDone))}>
      <input aria-label="New conversation" placeholder="New conversation" maxLength={128} required />
      <IconButton icon="plus" label="Create" type="submit" />
    </form>
    <button type="button" class="quiet" onClick={() => void chat.attempt(() => call("logout", {}))}>
      Log out
    </button>
  </nav>
)
