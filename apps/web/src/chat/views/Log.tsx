// The scrolling list of a conversation's messages.
import type { ChatMessage, Conversation } from "@c3/webchat/Protocol"
import { Fragment, type VNode } from "preact"
import { useLayoutEffect, useRef, useState } from "preact/hooks"
import { chat } from "../Chat.ts"
import { TapGuard } from "../TapGuard.ts"
import { IconButton } from "./Icon.tsx"
import { Message, Unconfirmed } from "./Message.tsx"
import { Text } from "./Text.tsx"

const DAY = new Intl.DateTimeFormat(undefined, { weekday: "long", day: "numeric", month: "long" })
const NEAR_END_PX = 60

const Welcome = ({ name, holder }: Conversation): VNode => (
  <div class="welcome">
    <h2>{holder ? `${holder.label} is here` : "No agent is here yet"}</h2>
    {!holder && (
      <p>
        In Claude Code, type <code>/c3:attach {name}</code>. Tell any other agent{" "}
        <code>attach to c3 {name}</code>.
      </p>
    )}
    <p>
      {holder ? "Write to it below." : "What you write now is held until one attaches."} For commands, type{" "}
      <code>/</code>.
    </p>
  </div>
)

interface Props {
  readonly conversation: Conversation
  readonly onReply: (message: ChatMessage) => void
}

export const Log = ({ conversation, onReply }: Props): VNode => {
  const { messages, hasEarlier, isCurrent } = chat.timeline(conversation.id)
  const drafts = chat.drafts.filter(
    (draft) => draft.conversation === conversation.id && !messages.some(({ key }) => key === draft.key),
  )
  const progress = chat.progress.get(conversation.id)
  const working = `⏳ ${conversation.holder?.label} is working`
  const scroller = useRef<HTMLDivElement>(null)
  const position = useRef({ isAtEnd: true, top: 0, fromEnd: 0 })
  const guard = useRef<TapGuard>(null)
  const [isAway, setAway] = useState(false)

  const toEnd = (): void => {
    position.current.isAtEnd = true
    scroller.current?.scrollTo(0, scroller.current.scrollHeight)
    guard.current?.check()
  }
  // Growth also takes the view from the end, but only scrolling up means that the person wants to stay.
  const onScroll = (): void => {
    const { scrollHeight, scrollTop: top, clientHeight } = scroller.current as HTMLElement
    const isNear = scrollHeight - top - clientHeight < NEAR_END_PX
    const isAtEnd = isNear || (position.current.isAtEnd && top >= position.current.top)
    position.current = { isAtEnd, top, fromEnd: scrollHeight - top }
    setAway(!isAtEnd)
  }
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => position.current.isAtEnd && toEnd())
    for (const element of [scroller.current, scroller.current?.firstElementChild])
      observer.observe(element as Element)
    guard.current = new TapGuard(scroller.current as HTMLElement)
    guard.current.check()
    return () => {
      observer.disconnect()
      guard.current?.close()
    }
  }, [])
  useLayoutEffect(() => {
    if (!position.current.isAtEnd)
      scroller.current?.scrollTo(0, scroller.current.scrollHeight - position.current.fromEnd)
  }, [messages[0]?.id])
  useLayoutEffect(() => {
    if (drafts.length > 0) toEnd()
  }, [drafts.at(-1)?.key])

  return (
    <div class="log">
      <div
        class="scroller"
        ref={scroller}
        onScroll={onScroll}
        tabIndex={0}
        role="region"
        aria-label="Messages"
      >
        <div class="column">
          {hasEarlier && (
            <button type="button" class="earlier" onClick={() => void chat.showEarlier(conversation.id)}>
              Show earlier messages
            </button>
          )}
          {isCurrent && messages.length + drafts.length === 0 && <Welcome {...conversation} />}
          <div role="log" aria-relevant="additions" aria-busy={!isCurrent}>
            {messages.map((message, index) => (
              <Fragment key={message.id}>
                {DAY.format(message.at) !== DAY.format(messages[index - 1]?.at ?? 0) && (
                  <p class="day">{DAY.format(message.at)}</p>
                )}
                <Message message={message} onReply={onReply} />
              </Fragment>
            ))}
          </div>
          {drafts.map((draft) => (
            <Unconfirmed key={draft.key} draft={draft} />
          ))}
          {(progress !== undefined || conversation.state === "working") && (
            <div class="message progress">
              <div class="bubble">
                <Text spans={progress ?? [{ style: "plain", text: working }]} />
              </div>
            </div>
          )}
        </div>
      </div>
      {isAway && <IconButton icon="down" label="Go to the newest message" look="to-end" onClick={toEnd} />}
    </div>
  )
}
