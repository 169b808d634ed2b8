// Matches a shell command against the first words that an Always has allowed, such as `npm test`.
import type { SystemName } from "@c3/util/system/Platform"
import { parse, type SyntaxNode, type Word } from "unbash"
import { couldRunC3 } from "./Grants.ts"
import { readingsOf } from "./Readings.ts"
import { isKnown, joinBrokenWords, valueOf, type Words } from "./Words.ts"

/** Whether any arguments may follow these words: they are plain, and can neither launch a program nor run `c3`. */
export const isSafePrefix = (prefix: string): boolean =>
  /^[\w./:@+-]+( [\w./:@+-]+)*$/.test(prefix) && !couldRunC3(`${prefix} *`)

const isPlain = (word: Word): boolean => isKnown(valueOf(word)) || /^[\w./*?-]+$/.test(word.text)

/** The words of each simple command. Undefined stands for anything else, which no prefix covers. */
const commandsIn = (node: SyntaxNode, source: string): ReadonlyArray<Words | undefined> => {
  if (node.type === "Statement") return node.background ? [undefined] : commandsIn(node.command, source)
  if (node.type === "Script" || node.type === "AndOr" || node.type === "Pipeline")
    return node.commands.flatMap((it) => commandsIn(it, source))
  if (node.type !== "Command" || !node.name || node.prefix.length > 0) return [undefined]
  // Merging the two outputs opens no file.
  if (node.redirects.some(({ pos, end }) => source.slice(pos, end) !== "2>&1")) return [undefined]
  const words = [node.name, ...node.args]
  return [
    words.every((it) => it.type === "Word" && isPlain(it)) ? (words as Array<Word>).map(valueOf) : undefined,
  ]
}

const coversScript = (prefixes: ReadonlyArray<string>, command: string): boolean => {
  if (prefixes.length === 0 || joinBrokenWords(command) !== command) return false
  const script = parse(command)
  const commands = script.errors?.length ? [] : commandsIn(script, command)
  const starts = prefixes.map((prefix) => prefix.split(" "))
  return (
    commands.length > 0 &&
    commands.every((words) => starts.some((start) => start.every((word, index) => words?.[index] === word)))
  )
}

/** Whether each command in it starts with one of the prefixes, with no substitution, redirection or variable. */
export const isCoveredBy = (prefixes: ReadonlyArray<string>, command: string, system?: SystemName): boolean =>
  readingsOf(command, system).every((script) => coversScript(prefixes, script))
