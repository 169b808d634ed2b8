// How a turn's passages and its end read in chat.
import { clockTime } from "@c3/util/Zone"
import { block, markdown, type Piece } from "../ports/Content.ts"
import type { TurnFinished } from "../ports/Session.ts"

const MAX_NARRATION = 160

/** A remark such as "Let me read the config." A question or a second line may matter, so it is not one. */
const isNarration = (passage: string): boolean =>
  passage.length <= MAX_NARRATION && !/[\n?？]|!\[|:\/\//.test(passage)

/** Equal for texts that differ only in spacing. */
export const comparable = (text: string): string => text.replace(/\s+/g, "")

/** The passages in order. Narration before the last one is folded into a quote. */
export const passagePieces = (passages: ReadonlyArray<string>): ReadonlyArray<Piece> => {
  const runs: Array<{ readonly folded: boolean; readonly texts: Array<string> }> = []
  for (const [index, passage] of passages.entries()) {
    const folded = index < passages.length - 1 && isNarration(passage.trim())
    const last = runs.at(-1)
    if (folded && last?.folded) last.texts.push(passage.trim())
    else runs.push({ folded, texts: [folded ? passage.trim() : passage] })
  }
  return runs.flatMap(({ folded, texts }, index): ReadonlyArray<Piece> => {
    const text = texts.join("\n")
    return [...(index > 0 ? ["\n\n"] : []), folded ? { style: "quote", text } : markdown(text)]
  })
}

/** Joins the parts that are not empty, with a blank line between them. */
export const paragraphs = (...parts: ReadonlyArray<ReadonlyArray<Piece>>): ReadonlyArray<Piece> =>
  parts.filter((part) => part.length > 0).flatMap((part, index) => (index > 0 ? ["\n\n", ...part] : part))

export const limitText = (label: string, until: number, isKnown: boolean, zone: string): string =>
  `⏸ ${label} has met a usage limit. Messages stay queued until ${clockTime(until, zone)}, when ${
    isKnown ? "it resets" : "c3 tries again"
  }.`

/** What c3 says about how a turn ended. Nothing, for an ordinary answer. */
export const outcomePieces = ({ outcome, text }: TurnFinished, label: string): ReadonlyArray<Piece> => {
  if (outcome === "answered") return []
  if (outcome === "interrupted") return ["⏹ Stopped."]
  return [`⚠️ ${label} ended the turn with an error.`, ...(text.trim() === "" ? [] : ["\n", block(text)])]
}
