// Reads the user's list of terms that transcripts should spell correctly.
import { Effect } from "effect"
import { existsSync } from "node:fs"
import { join } from "node:path"
import { stripVTControlCharacters } from "node:util"
import { readPlainText, type Surroundings, type Variables } from "../Variables.ts"

export interface Term {
  readonly spelling: string
  /** What it tends to be mistaken for. */
  readonly wrong: ReadonlyArray<string>
  readonly note: string
}

const MAX_TERMS = 1000
const MAX_LINE = 500

const unquote = (text: string): string => text.trim().replace(/^["“„'‘](.*)["”“'’]$/, "$1")

const parseLine = (line: string): Term => {
  const [head = "", ...note] = line.split(/ (?:--|–)(?: |$)|—/)
  const [spelling = "", wrong = ""] = head.split(/!=|≠/)
  return {
    spelling: unquote(spelling),
    wrong: wrong.split(/[,;]/).map(unquote).filter(Boolean),
    note: note.join(" ").trim(),
  }
}

/** One `Term != wrong1, wrong2 -- note` a line. A `#` starts a comment, unless it is part of a word such as C#. */
export const parseVocabulary = (text: string): ReadonlyArray<Term> => {
  const terms = stripVTControlCharacters(text)
    .normalize("NFC")
    .split(/\r\n?|\n/)
    .map((line) => line.slice(0, MAX_LINE).replace(/\u200B|\uFEFF/g, ""))
    .map((line) => parseLine(line.replace(/\s+/g, " ").replace(/(^| )#.*/, "")))
    .filter(({ spelling }) => spelling !== "")
  return [...new Map(terms.map((term) => [term.spelling, term])).values()]
}

/** A file that cannot be read costs only its hints, never the transcript. */
export const readVocabulary = (around: Surroundings, variables: Variables) => {
  const named = variables.get("C3_STT_VOCAB")?.replace(/^~(?=\/)/, () => around.env.HOME ?? "~")
  const path = named ?? join(around.config, "stt-vocabulary.txt")
  return Effect.match(readPlainText(path), {
    onFailure: ({ message }) => ({ path, terms: [] as Array<Term>, problems: [message] }),
    onSuccess: (text) => {
      const terms = parseVocabulary(text)
      const problems: Array<string> = []
      if (named && !existsSync(path)) problems.push(`C3_STT_VOCAB names ${path}, which does not exist.`)
      if (terms.length > MAX_TERMS)
        problems.push(`${path} has over ${MAX_TERMS} terms. Only the first are used.`)
      return { path, terms: terms.slice(0, MAX_TERMS), problems }
    },
  })
}

/** The right spellings, from the top of the file, for as long as they fit in `characters`. */
export const spellings = (terms: ReadonlyArray<Term>, characters = Infinity): ReadonlyArray<string> => {
  let used = 0
  return terms
    .map(({ spelling }) => spelling)
    .filter((spelling) => (used += spelling.length + 2) <= characters)
}
