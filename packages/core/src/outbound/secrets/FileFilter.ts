// The filter for secrets, applied to files. They can be large, so it reads them in stretches and lets others run.
import { afterPendingWork } from "@c3/util/EventLoop"
import { makeDiffHider } from "@c3/util/SecretFiles"
import { Effect } from "effect"
import { basename, dirname, join } from "node:path"
import type { Range } from "./Keys.ts"
import { cover, findSecrets, MASK, type Rules } from "./Masking.ts"

const STRETCH = 40_000
/** Longer than any secret, so that each lies whole in the stretch where it starts. */
const OVERLAP = 17_000

/** Where `Uploads` keeps the version of a file that has keys masked too, if it has any. */
export const maskedCopy = (path: string): string => join(dirname(path), ".masked", basename(path))

const bufferOf = ({ buffer, byteOffset, byteLength }: Uint8Array): Buffer =>
  Buffer.from(buffer, byteOffset, byteLength)

const isText = (bytes: Buffer): boolean => !bytes.subarray(0, 8000).includes(0)

/** Latin-1 has one character for each byte, so the rest of the file comes back as it was, in any encoding. */
const read = (bytes: Buffer): string => bytes.toString("latin1")

const findInStretches = Effect.fnUntraced(function* (text: string, rules: Rules) {
  const ranges: Array<Range> = []
  for (let from = 0; from < text.length; from += STRETCH) {
    if (from > 0) yield* afterPendingWork
    for (const [start, end] of findSecrets(text.slice(from, from + STRETCH + OVERLAP), rules))
      ranges.push([from + start, from + end])
  }
  return ranges.sort((one, other) => one[0] - other[0])
})

const withoutSecretFiles = Effect.fnUntraced(function* (text: string) {
  const hide = makeDiffHider()
  const runs: Array<string> = []
  for (let from = 0; from <= text.length;) {
    if (from > 0) yield* afterPendingWork
    const lineEnd = text.indexOf("\n", from + STRETCH)
    const to = lineEnd < 0 ? text.length : lineEnd
    runs.push(hide(text.slice(from, to), to === text.length))
    from = to + 1
  }
  return runs.filter((run, index) => run !== "" || index === runs.length - 1).join("\n")
})

/** A text file's content after the filter. Undefined for any other file, and where there is nothing to hide. */
export const filterFile = Effect.fnUntraced(function* (content: Uint8Array, rules: Rules) {
  const bytes = bufferOf(content)
  if (!isText(bytes)) return undefined
  const whole = read(bytes)
  const text = rules.keys ? yield* withoutSecretFiles(whole) : whole
  const masked = cover(text, yield* findInStretches(text, rules), read(Buffer.from(MASK)))
  return masked === whole ? undefined : Buffer.from(masked, "latin1")
})

/** The most sensitive kind of secret in a file. A file that is not text is searched only for c3's own secrets. */
export const secretIn = Effect.fnUntraced(function* (content: Uint8Array, rules: Rules) {
  const bytes = bufferOf(content)
  for (const secret of rules.own) {
    if (bytes.includes(secret)) return "own"
    if (bytes.length > STRETCH) yield* afterPendingWork
  }
  return (yield* filterFile(bytes, rules)) ? "key" : undefined
})
