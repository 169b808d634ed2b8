// A run of one conversation's messages with no gap, up to the newest. Copies may come in any order.
import type { ChatMessage, Page } from "@c3/webchat/Protocol"

export class Timeline {
  messages: ReadonlyArray<ChatMessage> = []
  hasEarlier = false
  /** False until the newest page has been read on this connection. */
  isCurrent = false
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

  /** Takes the newest page. */
  begin(page: Page): void {
    this.isCurrent = true
    this.extend(page)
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
