// Finds the files and folders whose content a command prints or copies.
import { readOptions, type Words } from "./Words.ts"

export interface Reading {
  readonly path: string
  /** It reads all that is below the path too. */
  readonly deep: boolean
}

const SEARCHERS = /^([ef]?grep|ugrep|rg|ag|ack)$/
const ALWAYS_DEEP = /^(rg|ag|ack|tar|rsync|7z)$/
const DEEP_BY_FLAG = /^([ef]?grep|ugrep|cp|scp|zip|diff)$/
const PLAIN =
  /^(cat|tac|nl|head|tail|less|more|bat|sed|g?awk|cut|sort|jq|strings|base64|xxd|od|hexdump|type|gc|get-content|select-string|sls|findstr|copy|copy-item)$/

/** For a word with a glob or a variable, the folder before it. */
const readingOf = (word: string, deep: boolean): ReadonlyArray<Reading> => {
  const unknown = word.search(/[\uE000-\uE002]/)
  if (unknown < 0) return [{ path: word, deep }]
  const path = word.slice(0, word.lastIndexOf("/", unknown) + 1)
  return path ? [{ path, deep: deep || word.includes("/", unknown) }] : []
}

export const readBy = (program: string, args: Words): ReadonlyArray<Reading> => {
  if (![ALWAYS_DEEP, DEEP_BY_FLAG, PLAIN].some((names) => names.test(program))) return []
  const searches = SEARCHERS.test(program)
  const options = readOptions(args, searches ? ["ABCefgmt", "regexp file glob type"] : undefined)
  const recurses = options.has("-r", "-R", "--recursive") || (program === "cp" && options.has("-a"))
  const deep = ALWAYS_DEEP.test(program) || (DEEP_BY_FLAG.test(program) && recurses)
  let paths = options.operands
  if (searches && !options.has("-e", "-f", "--regexp", "--file")) paths = paths.slice(1)
  if (/^(s?cp|rsync)$/.test(program)) paths = paths.slice(0, -1)
  return (searches && paths.length === 0 ? ["."] : paths).flatMap((word) => readingOf(word, deep))
}
