// How a card shows the call that it asks about.
import { countChanges } from "@c3/util/Diffs"
import { withoutSecretEdits } from "@c3/util/SecretFiles"
import { preview, spellOutInvisible } from "@c3/util/Text"
import { block, bold, code, type Piece } from "../ports/Content.ts"
import type { FileChange, PromptRequest } from "../ports/Prompt.ts"

type Permission = Extract<PromptRequest, { kind: "permission" }>

export const oneLine = (text: string, limit = 100): string => preview(spellOutInvisible(text), limit)

const counts = (diff: string): string => {
  const { added, removed } = countChanges(diff)
  return `+${added} −${removed}`
}

/** Tabs stay as they are, and so do line ends that are the same throughout. */
const readable = (diff: string): string => {
  const hasMixedEnds = /(?:^|\n)[-+ ][^\n]*(?<!\r)\n/.test(diff)
  const lines = hasMixedEnds ? diff : diff.replace(/\r(?=\n|$)/g, "")
  return lines.split("\t").map(spellOutInvisible).join("\t")
}

const changeText = ({ path, diff, note }: FileChange, index: number): ReadonlyArray<Piece> => {
  return [
    index > 0 ? "\n\n" : "",
    code(spellOutInvisible(path).replaceAll("\n", "⏎")),
    diff === "" ? "" : ` ${counts(diff)}`,
    note ? ` (${oneLine(note, 300)})` : "",
    ...(diff === "" ? [] : ["\n", { ...block(readable(diff)), diffOf: path }]),
  ]
}

const literalInput = ({ input, edits = [] }: Permission): Piece => {
  const redacted = withoutSecretEdits(input, edits)
  return { ...block(spellOutInvisible(input)), ...(redacted && { redacted: spellOutInvisible(redacted) }) }
}

/** The description comes after the call, so that the model's claim is never read in place of it. */
export const permissionBody = (request: Permission): ReadonlyArray<Piece> => {
  const { changes = [], description = "", warning, always } = request
  return [
    ...(changes.length > 0 ? changes.flatMap(changeText) : [literalInput(request)]),
    description.trim() ? `\nThe model says: “${oneLine(description.replace(/\s+/g, " "), 300)}”` : "",
    warning ? `\n\n⛔ Careful: ${oneLine(warning, 200)}` : "",
    ...(always ? ["\n\n", bold("Always: "), spellOutInvisible(always)] : []),
  ]
}

/** The files that the call changes, for a closed card. Empty for any other call. */
export const changesSummary = ({ changes = [], edits = [] }: Permission): string =>
  (changes.length > 0
    ? changes.map(({ path, diff }) => (diff ? `${path} ${counts(diff)}` : path))
    : edits
  ).join(", ")
