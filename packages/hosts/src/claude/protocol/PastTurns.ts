// Turns the rows of a transcript into turns for a person to read.
import type { PastTurn } from "@c3/core/ports/Controls"
import { Predicate } from "effect"
import { listOf, table, type Table } from "../../shared/FolderSettings.ts"
import { chatWordsIn } from "../../shared/Frames.ts"

const blocksOf = (content: unknown, type: string): ReadonlyArray<Table> =>
  listOf(content)
    .map(table)
    .filter((block) => block.type === type)

export const textOf = (content: unknown): string =>
  Predicate.isString(content)
    ? content
    : blocksOf(content, "text")
        .map(({ text }) => text)
        .filter(Predicate.isString)
        .join("\n")

const between = (text: string, open: string, close: string): string | undefined => {
  const start = text.indexOf(open)
  const end = text.indexOf(close, start)
  return start < 0 || end < 0 ? undefined : text.slice(start + open.length, end)
}

/** A slash command as it was typed, from the host's record of it. */
export const commandIn = (text: string): string | undefined => {
  const name = /^<command-(name|message)>/.test(text) && between(text, "<command-name>", "</command-name>")
  return name ? `${name} ${between(text, "<command-args>", "</command-args>") ?? ""}`.trim() : undefined
}

const NO_PROMPT =
  /^(<local-command|<bash-|<system-reminder>|\[Request interrupted|This session is being continued)/

type Asked = Pick<PastTurn, "prompt" | "typedAtDesk">

const askedIn = (text: string, row: Table, origin: unknown): Asked | undefined => {
  if (text.includes("<c3-delivery id=")) return { prompt: chatWordsIn(text), typedAtDesk: false }
  const { kind } = table(origin)
  const isTimer = row.scheduledTaskId !== undefined || row.wakeupSource !== undefined
  if (isTimer || kind === "auto-continuation" || text.startsWith("<task-notification>"))
    return { prompt: "", typedAtDesk: false }
  if (row.isMeta === true || row.isCompactSummary === true || NO_PROMPT.test(text)) return undefined
  const typedAtDesk = kind !== "plugin" && !(Predicate.isString(row.entrypoint) && row.entrypoint !== "cli")
  return { prompt: commandIn(text) ?? text.trim(), typedAtDesk }
}

const isMain = (row: Table): boolean => row.isSidechain !== true && !row.parent_tool_use_id

/** What was asked, if this row can begin a turn. */
export const promptIn = (value: unknown): Asked | undefined => {
  const row = table(value)
  const { content } = table(row.message)
  if (row.type !== "user" || !isMain(row) || blocksOf(content, "tool_result").length > 0) return undefined
  return askedIn(textOf(content), row, row.origin)
}

const joined = (...parts: ReadonlyArray<string>): string => parts.filter(Boolean).join("\n\n")

/**
 * Give it the rows oldest first. Those before the first prompt are left out, and so is a command that the model
 * never answered. Only a transcript's rows say where a command was typed.
 */
export const pastTurnsIn = (rows: Iterable<unknown>): ReadonlyArray<PastTurn> => {
  const turns: Array<PastTurn> = []
  const seen = new Set<unknown>()
  /** It becomes a turn at the model's first output. */
  let command: PastTurn | undefined
  for (const row of Array.from(rows, table)) {
    // A compaction can write the rows that it keeps a second time.
    if (!isMain(row) || (row.uuid !== undefined && seen.has(row.uuid))) continue
    seen.add(row.uuid)
    const { content, model } = table(row.message)
    const asked = promptIn(row)
    if (asked) {
      const at = Predicate.isString(row.timestamp) ? Date.parse(row.timestamp) : NaN
      const turn = { ...asked, answer: "", tools: 0, ...(Number.isFinite(at) && { at }) }
      command = commandIn(textOf(content)) === undefined ? undefined : turn
      if (!command) turns.push(turn)
    } else if (row.type === "assistant" && (model !== "<synthetic>" || row.isApiErrorMessage === true)) {
      const turn = command ?? turns.pop()
      command = undefined
      const tools = blocksOf(content, "tool_use").length
      if (turn)
        turns.push({
          ...turn,
          answer: joined(turn.answer, textOf(content).trim()),
          tools: turn.tools + tools,
        })
    } else if (table(row.attachment).type === "queued_command") {
      const { prompt, origin } = table(row.attachment)
      const added = askedIn(textOf(prompt), {}, origin)
      const turn = added && turns.pop()
      if (turn) turns.push({ ...turn, prompt: joined(turn.prompt, added.prompt) })
    } else if (textOf(content ?? row.content).startsWith("<local-command-std")) command = undefined
  }
  return turns
}
