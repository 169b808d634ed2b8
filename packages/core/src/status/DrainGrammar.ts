// Parses the arguments of `/drain`.
import { refuse, type Refusal } from "@c3/util/Refusal"
import { joinWords, splitWords, type Word } from "@c3/util/Words"
import { Either } from "effect"
import { isDeepStrictEqual } from "node:util"

/** A queue's number in the `/queue` list, or a name. */
export type Reference = { readonly serial: number } | { readonly name: string }

/** Positions count from 1, the oldest. */
export type Selector =
  | { readonly kind: "all" }
  | { readonly kind: "first"; readonly amount: number }
  | { readonly kind: "range"; readonly from: number; readonly to: number }

interface Drain {
  readonly source: Reference
  readonly selector: Selector
  readonly target: Reference | undefined
}

export const toReference = (words: ReadonlyArray<Word>): Reference => {
  const text = joinWords(words)
  if (words.some(({ quoted }) => quoted)) return { name: text }
  return /^\d+$/.test(text) ? { serial: Number(text) } : { name: text.replace(/^name:/i, "") }
}

const toSelector = (words: ReadonlyArray<Word>): Selector | undefined => {
  if (words.some(({ quoted }) => quoted)) return undefined
  const text = joinWords(words).toLowerCase()
  if (text === "all") return { kind: "all" }
  const [, amount] = /^(?:first )?(\d+)$/.exec(text) ?? []
  if (amount) return { kind: "first", amount: Number(amount) }
  const [, from, to] = /^(\d+)(?: ?(?:[-–—…]|\.{2,3}) ?| to )(\d+)$/.exec(text) ?? []
  return from && to ? { kind: "range", from: Number(from), to: Number(to) } : undefined
}

const MAX_SELECTOR_WORDS = 3

const sourceAndSelector = (words: ReadonlyArray<Word>): Omit<Drain, "target"> | undefined => {
  for (let at = Math.max(1, words.length - MAX_SELECTOR_WORDS); at < words.length; at++) {
    const selector = toSelector(words.slice(at))
    if (selector) return { source: toReference(words.slice(0, at)), selector }
  }
  return undefined
}

export const DRAIN_EXAMPLES = "For example: /drain api all, /drain api first 3, or /drain api 2-5 to web"

/** `SOURCE SELECTOR [to TARGET]`. In `api 6 to 10` the tail is a range, and in `api first 6 to 10` a target. */
export const parseDrain = (text: string): Either.Either<Drain, Refusal> => {
  const words = splitWords(text)
  const whole = sourceAndSelector(words)
  const at = words.findLastIndex(({ text: word, quoted }) => !quoted && word.toLowerCase() === "to")
  const head = at > 0 && at < words.length - 1 ? sourceAndSelector(words.slice(0, at)) : undefined
  const endsInRange = whole?.selector.kind === "range" && isDeepStrictEqual(whole.source, head?.source)
  if (head && !endsInRange) return Either.right({ ...head, target: toReference(words.slice(at + 1)) })
  return whole
    ? Either.right({ ...whole, target: undefined })
    : Either.left(refuse(`Say which queue and which messages. ${DRAIN_EXAMPLES}`))
}

/** The first and last position that a selector picks from a queue of this length. */
export const select = (
  selector: Selector,
  length: number,
): Either.Either<readonly [number, number], Refusal> => {
  const [from, to] =
    selector.kind === "range"
      ? [selector.from, selector.to]
      : [1, selector.kind === "all" ? length : Math.min(selector.amount, length)]
  if (length === 0) return Either.left(refuse("That queue has nothing waiting."))
  return from >= 1 && from <= to && to <= length
    ? Either.right([from, to])
    : Either.left(refuse(`Choose messages from 1 to ${length}, oldest first. Nothing was moved.`))
}
