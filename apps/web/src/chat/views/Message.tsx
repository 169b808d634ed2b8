// One message, and one that the broker has not yet confirmed.
import type { ChatMessage } from "@c3/webchat/Protocol"
import type { VNode } from "preact"
import { chat } from "../Chat.ts"
import { speech } from "../Speech.ts"
import type { Draft } from "../Unsent.ts"
import { IconButton } from "./Icon.tsx"
import { Link, Text } from "./Text.tsx"

const AUTHORS = { you: "You", agent: "Agent", card: "Card", c3: "c3", notice: "Notice" }
const STATES = { saved: "Saved", taken: "👀 Taken in", answered: "👍 Answered" }
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short" })

export const textOf = ({ spans }: ChatMessage): string => spans.map(({ text }) => text).join("")

const sizeOf = (bytes: number): string =>
  bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`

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
      📄 {name} <small>{sizeOf(size)}</small>
    </a>
  )
}

interface Props {
  readonly message: ChatMessage
  readonly onReply: (message: ChatMessage) => void
}

export const Message = ({ message, onReply }: Props): VNode => {
  const { id, author, at, spans, files = [], buttons = [], replyTo, state, reaction } = message
  const copy = (): void =>
    void navigator.clipboard.writeText(textOf(message)).then(() => chat.notify("Copied"))
  return (
    <article class={`message ${author} ${buttons.length > 0 ? "open" : ""}`} aria-label={AUTHORS[author]}>
      <div class="bubble">
        {replyTo && author !== "notice" && <p class="quoted">{replyTo.text}</p>}
        <Text spans={spans} />
        {files.map((file) => (
          <Attached key={file.id} {...file} />
        ))}
        {buttons.map((row) => (
          <div class="buttons">
            {row.map(({ text, data, url, tone }) =>
              url === undefined ? (
                <button key={data} type="button" class={tone} onClick={() => void chat.tap(id, data)}>
                  {text}
                </button>
              ) : (
                <Link url={url}>{text} ↗</Link>
              ),
            )}
          </div>
        ))}
      </div>
      {author !== "notice" && (
        <footer>
          <time dateTime={new Date(at).toISOString()}>{CLOCK.format(at)}</time>
          {state && <span>{STATES[state]}</span>}
          {reaction && <span>{reaction}</span>}
          {author !== "you" && <IconButton icon="reply" label="Reply" onClick={() => onReply(message)} />}
          {author === "agent" && <IconButton icon="copy" label="Copy" onClick={copy} />}
          {author === "agent" &&
            (speech.playing === id ? (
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
