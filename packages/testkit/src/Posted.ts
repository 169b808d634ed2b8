// Tells lasting messages from the progress message, which shows a long turn's words and commands for a while.
import type { Shown } from "@c3/fake-telegram/Chat"
import type { Conversation, Match } from "@c3/fake-telegram/Conversation"

const PROGRESS = /^(⏳ .* is working|🔁 .* is retrying)/

/** The bot's texts, without the progress message. */
export const postedTexts = ({ botTexts }: Conversation): Array<string> =>
  botTexts.filter((text) => !PROGRESS.test(text))

export const copiesOf = (chat: Conversation, words: string): number =>
  postedTexts(chat).filter((text) => text.includes(words)).length

/** Matches a lasting message with these words. */
export const posted = (words: string): Match =>
  Object.assign(({ text }: Shown) => text.includes(words) && !PROGRESS.test(text), { toString: () => words })
