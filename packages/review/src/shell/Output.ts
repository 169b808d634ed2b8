// Keeps the start and the end of what a command prints, and makes plain text of them.
import type { Rules } from "@c3/core/outbound/secrets/Masking"
import { byteSize } from "@c3/util/Text"
import { stripVTControlCharacters } from "node:util"
import { type Excerpt, excerptOf, MARGIN } from "../chat/Excerpts.ts"

const HEAD = 800
const TAIL = 1800
/** Of each end. More than is shown, so that a secret which is cut can still be recognised. */
const KEPT = 2 * MARGIN

/** As a terminal would leave it: a progress bar that redraws its line counts once. */
const plain = (bytes: Buffer): string =>
  stripVTControlCharacters(bytes.toString())
    .split("\n")
    .map((line) => line.split("\r").findLast((it) => it !== "") ?? "")
    .join("\n")
    .replace(/(?![\n\t])\p{Cc}/gu, "")
    .trimEnd()

export const makeOutput = () => {
  let [head, tail, bytes] = [Buffer.alloc(0), Buffer.alloc(0), 0]
  return {
    /** Returns how many bytes there have been. */
    add: (chunk: Buffer): number => {
      if (head.length < 2 * KEPT) head = Buffer.concat([head, chunk]).subarray(0, 2 * KEPT)
      tail = Buffer.concat([tail, chunk]).subarray(-KEPT)
      return (bytes += chunk.length)
    },
    shown: (rules: Rules): Excerpt => {
      const start = plain(head)
      const isWhole = bytes === head.length
      if (isWhole && start.length <= HEAD + TAIL) return excerptOf(start, 0, start.length, rules)
      const end = isWhole ? start : plain(tail)
      const lineEnd = start.lastIndexOf("\n", HEAD)
      const from = Math.max(0, end.length - TAIL)
      const lineStart = end.indexOf("\n", from) + 1
      const first = excerptOf(start, 0, lineEnd > HEAD / 2 ? lineEnd : HEAD, rules)
      const last = excerptOf(
        end,
        lineStart > 0 && lineStart < from + TAIL / 2 ? lineStart : from,
        end.length,
        rules,
      )
      const gap = `\n[… ${byteSize(bytes)} in all; the middle is left out …]\n`
      const join = (side: keyof Excerpt): string => Buffer.from(first[side] + gap + last[side]).toString()
      return { text: join("text"), masked: join("masked") }
    },
  }
}
export type Output = ReturnType<typeof makeOutput>
