// Finds why a command failed in what it printed, which is seldom the last lines.
import { shorten } from "@c3/util/Text"
import { stripVTControlCharacters } from "node:util"

/** Of each of the start, the failures in the middle, and the end. */
const PART_KEPT = 32_000
const MAX_LINE = 400
/** How many lines after the first line of a failure belong to it. */
const LINES_AFTER = 8
const LAST_LINES = 8

/** A line that states a failure, in the words of the common test runners and compilers. */
const FAILURE = new RegExp(
  [
    String.raw`^[ \t]*(not ok\b|[✖✗×✕●] |(--- )?FAIL(ED)?\b|ERROR\b|E {3}|> {3}|panic:|fatal:|Failure\b|\d+\) )`,
    String.raw`(Error|Exception)( \[\w+\])?:|\berror( TS\d+|\[\w+\])?:|\d +error | panicked at `,
    String.raw`: (command )?not found|: No such file|Permission denied|Read-only file system|undefined reference`,
    String.raw`^make(\[\d+\])?: \*\*\*|^npm (error|ERR!) `,
  ].join("|"),
)
/** Stack frames, and what a runner prints of every test. */
const NOISE = new RegExp(
  [
    String.raw`^\s+at .*(:\d+|\)|>)( \{)?$|^\s+\S.* \((node:|file:|\.?/).*:\d+\)$|^\s+(async )?(node:|file:)\S+:\d+$`,
    String.raw`^\s+\d+: +[\w<].*::|^\s*(stack( backtrace)?:( \|-)?|---|\.\.\.|[⎯=_-]{8,}\S*)$`,
    String.raw`^\s*(duration_ms|failureType|generatedMessage|operator):|^\s*error: \|-$|^\s*# Subtest:|^note: .*RUST_BACKTRACE`,
  ].join("|"),
)
const OWN_FRAME = /^(?!.*(node:|node_modules|\/rustc\/))[^/\\]*[/\\].*:\d+/
const PASSED = /^\s*(ok \d+|[✔✓√] |PASS\b|test .* \.\.\. ok$|\S+ PASSED\b)/
/** Ends a failure's lines. */
const NEXT_PART = /^\s*([ℹ#] |1\.\.\d|[=⎯]{3}|failures:|✖ failing tests:|Node\.js v|test result:|Test Files )/

/** Without colours or stack frames, but for the first frame of each stack that is in the project's own code. */
const linesOf = (output: string): ReadonlyArray<string> => {
  let hasFrame = false
  return output.split("\n").flatMap((raw) => {
    const shown = raw.trimEnd().slice(raw.trimEnd().lastIndexOf("\r") + 1)
    const cut = shown.slice(0, 2 * MAX_LINE)
    const line = shorten(cut.includes("\x1b") ? stripVTControlCharacters(cut) : cut, MAX_LINE)
    const isFrame = NOISE.test(line)
    if (isFrame && (hasFrame || !OWN_FRAME.test(line))) return []
    hasFrame = isFrame
    return line
  })
}

/** Each failure once, with the lines that explain it. */
const failuresIn = (lines: ReadonlyArray<string>): ReadonlyArray<string> => {
  const seen = new Set<string>()
  let left = 0
  return lines.filter((line) => {
    if (line.trim() === "") return false
    if (PASSED.test(line) || NEXT_PART.test(line)) left = 0
    else if (FAILURE.test(line)) {
      // A runner's summary repeats each failure. An indented line is a detail, which several may share.
      const isRepeat = seen.has(line)
      left = isRepeat && (left === 0 || !/^\s/.test(line)) ? 0 : LINES_AFTER + 1
      seen.add(line)
    }
    return left-- > 0
  })
}

/** Collects output of any length. From the middle of a long one it keeps only the failures. */
export const makeOutputLog = () => {
  let [start, middle, end] = ["", "", ""]
  let isCut = false
  return {
    add: (text: string): void => {
      if (start.length < PART_KEPT) return void (start += text)
      end += text
      if (end.length < 2 * PART_KEPT) return
      const lineEnd = end.lastIndexOf("\n", end.length - PART_KEPT) + 1
      const cut = lineEnd || end.length - PART_KEPT
      const dropped = end.slice(0, cut)
      if (middle.length < PART_KEPT && /error|fail|not ok|panic|exception|[✖✗×✕●]/i.test(dropped))
        for (const line of failuresIn(linesOf(dropped))) middle += `${line}\n`
      ;[end, isCut] = [end.slice(cut), true]
    },
    text: (): string => (isCut ? `${start}\n…\n${middle}${end}` : start + end),
  }
}

const lastOf = (text: string, limit: number): string =>
  text.length <= limit ? text : `…${text.slice(1 - limit).replace(/^[^\n]{0,80}\n|^[\uDC00-\uDFFF]/, "\n")}`

/** For an agent: all of the output if it fits, and otherwise its failures and its last lines. */
export const condense = (output: string, limit: number): string => {
  const lines = linesOf(output)
  const whole = lines.join("\n").trim()
  const failures = whole.length > limit ? failuresIn(lines).join("\n") : ""
  if (failures === "") return lastOf(whole, limit)
  const last = lastOf(lines.filter(Boolean).slice(-LAST_LINES).join("\n"), limit / 6)
  return `${shorten(failures, limit - last.length - 3)}\n…\n${last}`
}

/** For a person: the first failures, or else the end. */
export const causeOf = (output: string, limit: number): string => {
  const lines = linesOf(output)
  const failures = failuresIn(lines).join("\n")
  return failures === "" ? lastOf(lines.join("\n").trim(), limit) : shorten(failures, limit)
}
