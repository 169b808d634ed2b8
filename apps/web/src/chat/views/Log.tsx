// The scrolling list of a conversation's messages. Only those near the view are on the page.
import type { Conversation } from "@c3/webchat/Protocol"
import { Fragment, type VNode } from "preact"
import { useLayoutEffect, useRef, useState } from "preact/hooks"
import { chat } from "../Chat.ts"
import { ScrollKeeper } from "../ScrollKeeper.ts"
import { TapGuard } from "../TapGuard.ts"
import { dayOf, isSameDay } from "../Times.ts"
import { labelIn } from "./Conversations.tsx"
import { IconButton } from "./Icon.tsx"
import { Message, Unconfirmed } from "./Message.tsx"
import { NextStep } from "./NextStep.tsx"
import { Text } from "./Text.tsx"

const AT_END = 40
const MOST_SHOWN = 120
/** Few enough to be drawn within a frame. */
const STEP = 4
const MARGIN_PX = 900

export const Log = ({ conversation }: { readonly conversation: Conversation }): VNode => {
  const { messages, hasEarlier, isCurrent } = chat.timeline(conversation.id)
  const drafts = chat.drafts.filter(
    (draft) => draft.conversation === conversation.id && !messages.some(({ key }) => key === draft.key),
  )
  const progress = chat.progress.get(conversation.id)
  const working = `⏳ ${labelIn(conversation)} is working`
  const scroller = useRef<HTMLDivElement>(null)
  const keeper = useRef<ScrollKeeper>(null)
  const guard = useRef<TapGuard>(null)
  /** The first message on the page, while the person reads further up. */
  const [firstId, setFirstId] = useState<number>()
  const chosen = firstId === undefined ? -1 : messages.findIndex(({ id }) => id >= firstId)
  const first = chosen < 0 ? Math.max(0, messages.length - AT_END) : chosen
  const shown = messages.slice(first, first + MOST_SHOWN)
  const reachesNewest = first + MOST_SHOWN >= messages.length
  keeper.current?.remember()

  const showEarlier = (): void => {
    if (first < AT_END && hasEarlier) void chat.showEarlier(conversation.id)
    setFirstId(messages[Math.max(0, first - STEP)]?.id)
  }
  const moveWindow = (): void => {
    const { scrollHeight, scrollTop, clientHeight } = scroller.current as HTMLElement
    if (keeper.current?.isFollowing) return setFirstId(undefined)
    if (scrollTop < MARGIN_PX) return showEarlier()
    const wantsLater = !reachesNewest && scrollHeight - scrollTop - clientHeight < MARGIN_PX
    setFirstId(messages[wantsLater ? first + STEP : first]?.id)
  }
  const latestMove = useRef(moveWindow)
  latestMove.current = moveWindow
  const toEnd = (): void => {
    keeper.current?.toEnd()
    setFirstId(undefined)
  }
  const onScroll = (): void => {
    keeper.current?.remember()
    moveWindow()
  }

  useLayoutEffect(() => {
    const element = scroller.current as HTMLElement
    keeper.current = new ScrollKeeper(element)
    guard.current = new TapGuard(element)
    const observer = new ResizeObserver(() => {
      keeper.current?.restore()
      guard.current?.check()
      latestMove.current()
    })
    for (const it of [element, element.firstElementChild]) observer.observe(it as Element)
    return () => {
      observer.disconnect()
      guard.current?.close()
    }
  }, [])
  useLayoutEffect(() => {
    if (keeper.current) keeper.current.reachesNewest = reachesNewest
    keeper.current?.restore()
    guard.current?.check()
  })
  useLayoutEffect(() => {
    if (firstId !== undefined) moveWindow()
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
          {(hasEarlier || first > 0) && (
            <button type="button" class="earlier" onClick={showEarlier}>
              Show earlier messages
            </button>
          )}
          <div role="log" aria-relevant="additions" aria-busy={!isCurrent || firstId !== undefined}>
            {shown.map((message, index) => (
              <Fragment key={message.id}>
                {!isSameDay(message.at, messages[first + index - 1]?.at ?? 0) && (
                  <p class="day">{dayOf(message.at)}</p>
                )}
                <Message message={message} />
              </Fragment>
            ))}
          </div>
          {reachesNewest && (
            <>
              {drafts.map((draft) => (
                <Unconfirmed key={draft.key} draft={draft} />
              ))}
              {(progress !== undefined || conversation.state === "working") && (
                <div class="message progress">
                  <div class="bubble">
                    <Text
                      spans={progress ?? [{ style: "plain", text: working }]}
                      source={{ route: conversation.id }}
                    />
                  </div>
                </div>
              )}
              {isCurrent && (
                <NextStep conversation={conversation} isEmpty={messages.length + drafts.length === 0} />
              )}
            </>
          )}
        </div>
      </div>
      {firstId !== undefined && (
        <IconButton icon="down" label="Go to the newest message" look="to-end" onClick={toEnd} />
      )}
    </div>
  )
}
