// A run of one conversation's messages with no gap, up to the newest. Copies may come in any order.
import { type ChatMessage, MAX_ASKED_AGAIN, type Page } from "@c3/webchat/Protocol"

export class Timeline {
  messages: ReadonlyArray<ChatMessage> = []
  hasEarlier = false
  /** False until the newest page has been read on this connection. */
  isCurrent = false
  isExtending = false
  readonly #heard = new Map<number, ChatMessage>()

  /** From the event stream, or the answer to a send. */
  hear(message: ChatMessage): void {
    const known = this.#heard.get(message.id)
    if (known && known.revision >= message.revision) return
    this.#heard.set(message.id, message)
    if (this.isCurrent) this.#show(this.messages[0])
  }

  /** The messages stay on screen until `begin` replaces them, since they may change while offline. */
  disconnect(): void {
    this.#heard.clear()
    this.isCurrent = false
  }

  /** The ids to read again after a reconnect. It is the messages with buttons that get edited. */
  mayHaveChanged(): ReadonlyArray<number> {
    return this.messages.flatMap(({ id, buttons }) => (buttons?.length ? id : [])).slice(-MAX_ASKED_AGAIN)
  }

  /** Takes the newest page. The older messages on screen stay, unless there would be a gap between. */
  begin({ messages, hasEarlier, again = [] }: Page): void {
    const joint = this.messages.findIndex(({ id }) => id === messages[0]?.id)
    const older = hasEarlier && joint > 0 ? this.messages.slice(0, joint) : []
    this.isCurrent = true
    if (older.length === 0) return this.extend({ messages, hasEarlier })
    this.extend({ messages: [...older, ...again, ...messages], hasEarlier: this.hasEarlier })
  }

  /** Takes the page before the first message shown. */
  extend({ messages, hasEarlier }: Page): void {
    for (const message of messages)
      if (message.revision > (this.#heard.get(message.id)?.revision ?? 0))
        this.#heard.set(message.id, message)
    this.hasEarlier = hasEarlier
    this.#show(messages[0])
  }

  #show(first: ChatMessage | undefined): void {
    const floor = this.hasEarlier ? (first?.id ?? 0) : 0
    this.messages = [...this.#heard.values()].filter(({ id }) => id >= floor).sort((a, b) => a.id - b.id)
  }
}
