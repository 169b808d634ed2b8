// Reads the words of /loop. `newLoop` checks the values.
import { flag, unquote } from "../tasks/Grammar.ts"
import { KINDS } from "./Condition.ts"
import type { LoopRequest } from "./LoopRequest.ts"

const valued = (name: string): RegExp => new RegExp(`(?:^|\\s)${name}(?:=|\\s+)([^\\s"“”'‘’]+)$`, "i")

const OPTIONS = [
  ["max", valued(flag("max(?:-iterations)?"))],
  ["max", /,?\smax:?\s*(\d+)(?: (?:iterations?|times|tries))?\.?$/i],
  ["type", valued(flag("type"))],
  ["maxCost", valued(flag("max-cost"))],
  ["maxMinutes", valued(flag("max-minutes"))],
] as const

const DONE_WHEN = new RegExp(`(?:^|\\s)${flag("done-when")}(?:=|\\s|$)`, "i")
const UNTIL_KIND = new RegExp(`\\suntil\\s(?=\\s*["“”'‘’]?(?:${KINDS})\\s*:)`, "i")

/** Options come off the end, so that one inside quotes or in mid-sentence stays text. */
const takeOptions = (given: string, found: Record<string, string>, flagsOnly = false): string => {
  const text = given.trim()
  for (const [key, pattern] of OPTIONS) {
    const match = key in found ? null : pattern.exec(text)
    if (!match || (flagsOnly && !/^\s*[-–—]/.test(match[0]))) continue
    found[key] = match[1] as string
    return takeOptions(text.slice(0, match.index), found, flagsOnly)
  }
  return text
}

/** Undoes what a phone does to a command line. */
const asTyped = (text: string): string =>
  text
    .replace(/[“”„]/g, '"')
    .replace(/[‘’]/g, "'")
    .replace(/(?<=\s)[–—](?=\p{L}|\s|$)/gu, "--")

/** Reads `GOAL until CONDITION max 5` and `GOAL --done-when CONDITION --max 5`. */
export const parseLoop = (args: string): Omit<LoopRequest, "agent"> => {
  const found: Record<string, string> = {}
  const text = takeOptions(args, found)
  const divider = DONE_WHEN.exec(text) ?? UNTIL_KIND.exec(text) ?? [...text.matchAll(/\suntil\s/gi)].at(-1)
  const at = divider?.index ?? text.length
  const goal = unquote(takeOptions(text.slice(0, at), found, true))
  const condition = text.slice(at + (divider?.[0].length ?? 0)).trim()
  const isProse = /^\W?(file[-_ ]|llm[-_ ]judge|manual)/i.test(condition)
  return { ...found, goal, doneWhen: isProse ? condition : asTyped(condition) }
}
