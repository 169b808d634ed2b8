// Puts a mask over each secret in a text, however the text divides or decorates it.
import { findKeys, type Range } from "./Keys.ts"

/** It means nothing in Markdown, JSON or a shell. */
export const MASK = "⟨secret⟩"

export interface Rules {
  /** c3's own secrets. */
  readonly own: ReadonlyArray<string>
  /** Whether well-known keys are masked too. */
  readonly keys: boolean
}

const PIECE = 8
/** This much of one of c3's secrets is masked by itself, since a text may have been cut or escaped. */
const FRAGMENT = 2 * PIECE

/** Every fragment holds one of the secret's pieces, so it is enough to look for those. */
const findOwn = (text: string, secret: string): ReadonlyArray<Range> => {
  const ranges: Array<Range> = []
  for (let offset = 0; offset + PIECE <= secret.length; offset += PIECE) {
    const piece = secret.slice(offset, offset + PIECE)
    for (let at = text.indexOf(piece); at >= 0;) {
      let [before, after] = [0, PIECE]
      while (before < offset && text[at - before - 1] === secret[offset - before - 1]) before++
      while (offset + after < secret.length && text[at + after] === secret[offset + after]) after++
      const counts = before + after >= Math.min(FRAGMENT, secret.length)
      if (counts) ranges.push([at - before, at + after])
      at = text.indexOf(piece, at + (counts ? after : 1))
    }
  }
  return ranges
}

/** What a reader is not shown, so that the characters on both sides of it join up. */
// oxlint-disable-next-line no-control-regex
const UNSEEN = /(?<=[\w:-])(?:\\(?=[_:.-])|[*\p{Cf}]{1,6}|(?:\x1b\[[\d;:]{0,30}[A-Za-z]){1,6})(?=[\w:.-])/gu

const findAsWritten = (text: string, { own, keys }: Rules): ReadonlyArray<Range> => [
  ...own.flatMap((secret) => findOwn(text, secret)),
  ...(keys ? findKeys(text) : []),
]

const findAsShown = (text: string, rules: Rules): ReadonlyArray<Range> => {
  if (text.search(UNSEEN) < 0) return []
  const places = new Uint32Array(text.length + 1)
  let [read, kept] = [0, 0]
  const keepUntil = (end: number): void => {
    while (read < end) places[kept++] = read++
  }
  const shown = text.replace(UNSEEN, ({ length }: string, index: number) => {
    keepUntil(index)
    read += length
    return ""
  })
  keepUntil(text.length)
  return findAsWritten(shown, rules).map(([start, end]) => [places[start] ?? 0, (places[end - 1] ?? 0) + 1])
}

/** The letters of an escape such as `\n` stay, so that JSON is still JSON. */
const afterEscape = (text: string, start: number): number =>
  start +
  (text[start - 1] === "\\"
    ? (/^(?:u[\da-f]{4}|[bfnrt])/.exec(text.slice(start, start + 5))?.[0].length ?? 0)
    : 0)

/** In order, and apart from each other. */
export const findSecrets = (text: string, rules: Rules): ReadonlyArray<Range> => {
  const merged: Array<[number, number]> = []
  const found = [...findAsWritten(text, rules), ...findAsShown(text, rules)]
  for (const [start, end] of found.sort((one, other) => one[0] - other[0])) {
    const last = merged.at(-1)
    if (last && start <= last[1]) last[1] = Math.max(last[1], end)
    else if (afterEscape(text, start) < end) merged.push([afterEscape(text, start), end])
  }
  return merged
}

/** The ranges are in order. */
export const cover = (text: string, ranges: ReadonlyArray<Range>, sign = MASK): string => {
  let [result, done] = ["", 0]
  for (const [start, end] of ranges) {
    if (end > Math.max(start, done)) result += text.slice(done, start) + sign
    done = Math.max(done, end)
  }
  return result + text.slice(done)
}

export const mask = (text: string, rules: Rules): string => cover(text, findSecrets(text, rules))

const touch = (before = " ", after = " "): boolean => !/\s/.test(before.slice(-1) + after.slice(0, 1))

/** Masks texts that will be shown one after another, so that a secret may begin in one and end in the next. */
export const maskJoined = (texts: ReadonlyArray<string>, rules: Rules): ReadonlyArray<string> => {
  const joined = texts.join("")
  const ranges = findSecrets(joined, rules)
  let [offset, next] = [0, 0]
  return texts.map((text) => {
    const inside: Array<Range> = []
    for (let range = ranges[next]; range && range[0] < offset + text.length; range = ranges[++next]) {
      inside.push([Math.max(0, range[0] - offset), Math.min(text.length, range[1] - offset)])
      if (range[1] > offset + text.length) break
    }
    const masked = cover(text, inside)
    // A rule knows a key by where it starts and ends, which a word that runs on from another text would hide.
    const runsOn = touch(joined[offset - 1], text) || touch(text, joined[offset + text.length])
    offset += text.length
    return runsOn ? mask(masked, rules) : masked
  })
}

const PRIVATE_KEY_LINE = /[A-Za-z\d+/=]{60,}|[A-Za-z\d+/=]{1,59}(?=\s-----END )/g

/** For the end of a text that is still being written. It may stop inside a key, and begin inside a private one. */
export const maskUnfinished = (text: string, rules: Rules): string => {
  const masked = mask(`${text}…`, rules).slice(0, -1)
  return rules.keys ? masked.replace(PRIVATE_KEY_LINE, (line) => (/[A-Z]/.test(line) ? MASK : line)) : masked
}
