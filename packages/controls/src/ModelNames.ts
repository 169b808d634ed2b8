// Reads a model and a level of effort as people type them.
import type { ModelChoice } from "@c3/core/ports/Controls"
import { phraseOf } from "@c3/util/Words"

const EFFORT =
  /(?:^|\s)(?:with\s+)?(?:effort\s+)?(minimal|low|med(?:ium)?|(?:x|extra)[\s-]?high|high|max)(?:\s+effort)?$/i
const NAMED_EFFORT = /(?:^|\s)(?:--)?effort[\s=:]+([\p{L}-]+)$/iu

const wordsOf = (text: string): ReadonlyArray<string> => text.toLowerCase().match(/\p{L}+|\d+/gu) ?? []
const fold = (text: string): string => wordsOf(text).join(" ")

const withExactName = (text: string, models: ReadonlyArray<ModelChoice>): ModelChoice | undefined =>
  models.find(({ id }) => id === text) ??
  models.find(({ id }) => fold(id) === fold(text)) ??
  models.find(({ label }) => fold(label) === fold(text))

/** The models that the text may mean: one with that name, or else all whose names have its words. */
export const matchModels = (text: string, models: ReadonlyArray<ModelChoice>): ReadonlyArray<ModelChoice> => {
  const exact = withExactName(text, models)
  if (exact) return [exact]
  const typed = wordsOf(text)
  // A whole id may be a model that the host takes and does not list.
  if (typed.length === 0 || /^\S+[/:-]\S+$/.test(text)) return []
  return models.filter(({ id, label }) => typed.every((word) => wordsOf(`${id} ${label}`).includes(word)))
}

export interface ModelChange {
  readonly model?: string | undefined
  readonly effort?: string | undefined
}

/** A last word such as "max" is an effort, unless it ends the name of one of the models. */
export const parseModelChange = (args: string, models: ReadonlyArray<ModelChoice>): ModelChange => {
  const text = phraseOf(args)
    .replace(/[‐‑–—]/g, "-")
    .replace(/[.!]$/, "")
  if (text.includes(" ") && withExactName(text, models)) return { model: text }
  const last = text.split(" ").at(-1) ?? ""
  const listed = models.some(({ efforts }) => efforts?.includes(last.toLowerCase())) ? [last, last] : []
  const [said = "", level] = EFFORT.exec(text) ?? NAMED_EFFORT.exec(text) ?? listed
  const model = text.slice(0, text.length - said.length).replace(/,?\s*(--effort)?$/, "")
  const effort = level
    ?.toLowerCase()
    .replace(/^(x|extra)[\s-]?high$/, "xhigh")
    .replace(/^med$/, "medium")
  return { model: model || undefined, effort }
}
