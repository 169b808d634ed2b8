// Builds, joins and slices text with entities.
import { type Entity, type Mark, shift } from "./Part.ts"

/** Text of any length with its entities, which are ordered by offset, outer before inner. */
export interface Styled {
  readonly text: string
  readonly entities: ReadonlyArray<Entity>
}

/** Text in one style. */
export interface Run {
  readonly text: string
  readonly quote?: "blockquote" | "expandable_blockquote"
  /** A code block's language, or "" for none. */
  readonly pre?: string
  readonly code?: boolean
  readonly url?: string
  readonly bold?: boolean
  readonly italic?: boolean
  readonly strike?: boolean
}

/** Outermost first. Telegram lets nothing sit inside code, nor code inside a link. */
const marksOf = (run: Run): Array<Mark> => {
  const marks: Array<Mark> = run.quote === undefined ? [] : [{ type: run.quote }]
  if (run.pre !== undefined)
    return [...marks, run.pre === "" ? { type: "pre" } : { type: "pre", language: run.pre }]
  if (run.url !== undefined) marks.push({ type: "text_link", url: run.url })
  else if (run.code) return [...marks, { type: "code" }]
  if (run.bold) marks.push({ type: "bold" })
  if (run.italic) marks.push({ type: "italic" })
  if (run.strike) marks.push({ type: "strikethrough" })
  return marks
}

const detail = (mark: Mark): string | undefined =>
  mark.type === "text_link" ? mark.url : mark.type === "pre" ? mark.language : undefined

/** Joins runs. The entities nest properly by construction. */
export const fromRuns = (runs: ReadonlyArray<Run>): Styled => {
  let text = ""
  const entities: Array<Mark & { offset: number; length: number }> = []
  const open: typeof entities = []
  for (const run of runs) {
    if (run.text === "") continue
    const marks = marksOf(run)
    for (const [depth, mark] of marks.entries()) {
      const current = open[depth]
      if (current?.type === mark.type && detail(current) === detail(mark)) continue
      const entity = { ...mark, offset: text.length, length: 0 }
      open.splice(depth, Infinity, entity)
      entities.push(entity)
    }
    open.length = marks.length
    for (const entity of open) entity.length += run.text.length
    text += run.text
  }
  return { text, entities }
}

export const textOf = (runs: ReadonlyArray<Run>): string => runs.map((run) => run.text).join("")

export const unstyled = (text: string): Styled => ({ text, entities: [] })

export const concat = (pieces: ReadonlyArray<Styled>): Styled => {
  let text = ""
  const entities = pieces.flatMap((piece) => {
    const moved = shift(piece.entities, text.length)
    text += piece.text
    return moved
  })
  return { text, entities }
}

export const endOf = (entity: Entity): number => entity.offset + entity.length

/** An entity that crosses an edge keeps the part inside, so a code block continues with its language. */
export const slice = ({ text, entities }: Styled, start: number, end: number): Styled => ({
  text: text.slice(start, end),
  entities: entities.flatMap((entity) => {
    const from = Math.max(entity.offset, start)
    const to = Math.min(endOf(entity), end)
    return from < to ? [{ ...entity, offset: from - start, length: to - from }] : []
  }),
})

/** Drops blank lines at the start and white space at the end, but keeps the first line's indentation. */
export const trim = (styled: Styled): Styled => {
  const firstWord = styled.text.length - styled.text.trimStart().length
  return slice(styled, styled.text.lastIndexOf("\n", firstWord) + 1, styled.text.trimEnd().length)
}

const VISIBLE = /[^\p{Cc}\p{Cf}\p{Z}\p{M}\p{Default_Ignorable_Code_Point}\u2800\uFFFC]/u

/** Telegram refuses a message in which nothing shows. */
export const isVisible = (text: string): boolean => VISIBLE.test(text)
