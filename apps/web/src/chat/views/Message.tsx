// One message, and one that the broker has not yet confirmed.
import { byteSize } from "@c3/util/Text"
import type { ChatMessage } from "@c3/webchat/Protocol"
import type { VNode } from "preact"
import { useMemo } from "preact/hooks"
import type { Source } from "../Address.ts"
import { chat } from "../Chat.ts"
import { compose } from "../Compositions.ts"
import { speech } from "../Speech.ts"
import { clockOf } from "../Times.ts"
import type { Draft } from "../Unsent.ts"
import { Buttons } from "./Buttons.tsx"
import { IconButton } from "./Icon.tsx"
import { Markdown, Text } from "./Text.tsx"

const AUTHORS = { you: "You", agent: "Agent", card: "Card", c3: "c3", notice: "Notice" }
const STATES = { saved: "Saved", taken: "👀 Taken in", answered: "👍 Answered" }

export const textOf = ({ spans, files = [] }: ChatMessage): string =>
  spans.map(({ text }) => text).join("") || files.map(({ caption, name }) => caption ?? name).join("\n")

const Attached = ({ id, name, size, shownAs }: NonNullable<ChatMessage["files"]>[number]): VNode => {
  const url = `/files/${id}`
  if (shownAs === "audio") return <audio src={url} controls preload="metadata" aria-label={name} />
  if (shownAs === "video") return <video src={url} controls preload="metadata" aria-label={name} />
  return shownAs === "image" ? (
    <a href={url} target="_blank" rel="noopener">
      <img src={url} alt={name} loading="lazy" />
    </a>
  ) : (
    <a class="file" href={url} download={name}>
      📄 {name} <small>{byteSize(size)}</small>
    </a>
  )
}

/** A task's report speaks of the files in its own worktree. */
const sourceOf = ({ conversation, buttons = [] }: ChatMessage): Source => {
  const task = buttons.flat().flatMap(({ shows }) => /^task:(\d+)$/.exec(shows?.subject ?? "")?.[1] ?? [])[0]
  return task === undefined ? { route: conversation } : { task: Number(task) }
}

/** It is drawn again only when it changes, as the page redraws for every event. */
export const Message = ({ message }: { readonly message: ChatMessage }): VNode => {
  const isPlaying = speech.playing === message.id
  return useMemo(() => showMessage(message, isPlaying), [message, isPlaying])
}

const showMessage = (message: ChatMessage, isPlaying: boolean): VNode => {
  const { id, conversation, author, at, spans, files = [], buttons = [], replyTo, state, reaction } = message
  const source = sourceOf(message)
  const isList = author === "notice" && textOf(message).split("\n", 3).length > 2
  const reply = (): void => {
    compose(conversation, { replyTo: message })
    chat.changed()
  }
  const copy = (): void =>
    void navigator.clipboard.writeText(textOf(message)).then(() => chat.notify("Copied"))
  return (
    <article
      class={`message ${author} ${buttons.length > 0 ? "open" : ""} ${isList ? "list" : ""}`}
      aria-label={AUTHORS[author]}
      data-id={id}
    >
      <div class="bubble">
        {replyTo && author !== "notice" && <p class="quoted">{replyTo.text}</p>}
        <Text spans={spans} source={source} isWhole={author === "card"} />
        {files.map((file) => (
          <figure key={file.id}>
            <Attached {...file} />
            {file.caption && (
              <figcaption class="text">
                <Markdown text={file.caption} source={source} />
              </figcaption>
            )}
          </figure>
        ))}
        <Buttons rows={buttons} route={conversation} onTap={(data) => void chat.tap(id, data)} />
      </div>
      {author !== "notice" && (
        <footer>
          <time dateTime={new Date(at).toISOString()}>{clockOf(at)}</time>
          {state && <span>{STATES[state]}</span>}
          {reaction && <span>{reaction}</span>}
          {author !== "you" && <IconButton icon="reply" label="Reply" onClick={reply} />}
          {author === "agent" && <IconButton icon="copy" label="Copy" onClick={copy} />}
          {author === "agent" &&
            (isPlaying ? (
              <IconButton
                icon="stop"
                label="Stop reading"
                look="on solid"
                onClick={() => speech.stopPlaying()}
              />
            ) : (
              <IconButton icon="speaker" label="Read aloud" onClick={() => speech.replay(id)} />
            ))}
        </footer>
      )}
    </article>
  )
}

export const Unconfirmed = ({ draft }: { readonly draft: Draft }): VNode => {
  const { key, text, files, seconds, refusal } = draft
  const attached = seconds === undefined ? files.map(({ name }) => `📄 ${name}`) : ["🎤 Voice note"]
  const isSending = chat.connection === "connected" && chat.trouble === "" && !refusal
  return (
    <article class="message you unconfirmed" aria-label="You">
      <div class="bubble">
        <div class="text">{[text, ...attached].filter(Boolean).join("\n")}</div>
      </div>
      <footer class={refusal ? "refused" : ""}>
        <span>{refusal ? `Not sent. ${refusal}` : isSending ? "Sending…" : "Waiting to be sent"}</span>
        {!isSending && <IconButton icon="close" label="Discard" onClick={() => void chat.discard(key)} />}
      </footer>
    </article>
  )
}
