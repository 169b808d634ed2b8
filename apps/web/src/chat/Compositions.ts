// What is being put together in each conversation's message box. Its text also outlives a reload.
import { type ChatMessage, MAX_TEXT_BYTES } from "@c3/webchat/Protocol"

export interface Recording {
  readonly file: File
  readonly seconds: number
}

export interface Composition {
  readonly text: string
  readonly files: ReadonlyArray<File>
  readonly replyTo?: ChatMessage | undefined
  /** Voice notes whose recording ended because the person left the conversation. */
  readonly notes: ReadonlyArray<Recording>
}

const PREFIX = "text:"
const compositions = new Map<number, Composition>()

export const compositionIn = (conversation: number): Composition =>
  compositions.get(conversation) ?? {
    text: localStorage.getItem(PREFIX + conversation) ?? "",
    files: [],
    notes: [],
  }

export const compose = (conversation: number, change: Partial<Composition>): void => {
  compositions.set(conversation, { ...compositionIn(conversation), ...change })
  if (change.text === "") localStorage.removeItem(PREFIX + conversation)
  else if (change.text) localStorage.setItem(PREFIX + conversation, change.text.slice(0, MAX_TEXT_BYTES))
}

export const forgetCompositions = (): void => {
  compositions.clear()
  for (const key of Object.keys(localStorage)) if (key.startsWith(PREFIX)) localStorage.removeItem(key)
}
