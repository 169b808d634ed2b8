// Cuts a long text for a message. The filter for secrets would miss a key that a cut has divided, so that is done here.
import { cover, findSecrets, type Rules } from "@c3/core/outbound/secrets/Masking"

/** Longer than any secret. */
export const MARGIN = 17_000

export interface Excerpt {
  readonly text: string
  /** The same for a channel whose service can read it. */
  readonly masked: string
}

export const excerptOf = (whole: string, from: number, to: number, rules: Rules): Excerpt => {
  const text = whole.slice(from, to)
  const start = Math.max(0, from - MARGIN)
  const ranges = findSecrets(whole.slice(start, to + MARGIN), rules)
    .map(
      ([first, last]) =>
        [Math.max(0, start + first - from), Math.min(text.length, start + last - from)] as const,
    )
    .filter(([first, last]) => first < last)
  return { text, masked: cover(text, ranges) }
}
