// Draws chat messages in a terminal.
import type { Shown } from "@c3/fake-telegram/Chat"
import { columnsOf } from "@c3/util/Columns"
import { styleText } from "node:util"

type Style = Extract<Parameters<typeof styleText>[0], string>

interface Canvas {
  readonly columns: number
  readonly colour: boolean
}

const ENTITY_STYLES: Partial<Record<string, Style>> = {
  bold: "bold",
  italic: "italic",
  underline: "underline",
  strikethrough: "strikethrough",
  text_link: "underline",
  code: "yellow",
  pre: "yellow",
  bot_command: "cyan",
}

export const paint = ({ colour }: Canvas, styles: ReadonlyArray<Style>, text: string): string =>
  colour && styles.length > 0 ? styleText([...styles], text) : text

const graphemes = new Intl.Segmenter()

type Line = readonly [start: number, end: number]

/** Lines as offsets, so that entities still apply. A word breaks only if it fills a line by itself. */
const wrap = (text: string, columns: number): Array<Line> => {
  const lines: Array<Line> = []
  let start = 0
  let used = 0
  for (const { segment, index } of graphemes.segment(text)) {
    if (segment === "\n" || (segment === " " && used >= columns)) {
      lines.push([start, index])
      start = index + 1
      used = 0
      continue
    }
    if (used + columnsOf(segment) > columns) {
      const space = text.lastIndexOf(" ", index)
      lines.push([start, space > start ? space : index])
      start = space > start ? space + 1 : index
      used = columnsOf(text.slice(start, index))
    }
    used += columnsOf(segment)
  }
  return [...lines, [start, text.length]]
}

export const paragraph = (canvas: Canvas, styles: ReadonlyArray<Style>, text: string): Array<string> =>
  wrap(text, canvas.columns).map((line) => paint(canvas, styles, text.slice(...line)))

const styledLine = (canvas: Canvas, { text, entities }: Shown, [start, end]: Line): string => {
  const edges = entities.flatMap(({ offset, length }) => [offset, offset + length])
  const cuts = [...new Set([start, ...edges.filter((edge) => edge > start && edge < end)])].sort(
    (a, b) => a - b,
  )
  return cuts
    .map((cut, index) => {
      const covering = entities.filter(({ offset, length }) => offset <= cut && cut < offset + length)
      const piece = text.slice(cut, cuts[index + 1] ?? end).replace(/\p{Cc}/gu, " ")
      return paint(
        canvas,
        covering.flatMap(({ type }) => ENTITY_STYLES[type] ?? []),
        piece,
      )
    })
    .join("")
}

/** One message: c3's on the left, and the person's on the right. */
export const bubble = (canvas: Canvas, message: Shown): Array<string> => {
  const { text, fromBot, reaction, file } = message
  const lines = wrap(text, Math.floor(canvas.columns * 0.85) - 2)
  const width = Math.max(6, ...lines.map((line) => columnsOf(text.slice(...line))))
  const margin = " ".repeat(fromBot ? 0 : Math.max(0, canvas.columns - width - 2))
  const tint: Style = fromBot ? "magenta" : "cyan"
  const edge = (mark: string, rest: string): string =>
    `${margin}${paint(canvas, [tint], mark)} ${rest}`.trimEnd()
  const buttons = message.buttons.map((label, index) => paint(canvas, ["inverse"], `[${index + 1} ${label}]`))
  return [
    edge("╭", paint(canvas, [tint, "bold"], fromBot ? "c3" : "You")),
    ...(file ? [edge("│", `📎 ${file.name}`)] : []),
    ...lines.map((line) => edge("│", styledLine(canvas, message, line))),
    edge("╰", [...buttons, reaction ?? ""].join(" ")),
  ]
}

export const rule = (canvas: Canvas, title = ""): string => {
  const label = title && ` ${title} `
  const rest = "─".repeat(Math.max(0, canvas.columns - 2 - columnsOf(label)))
  return paint(canvas, ["dim"], "──") + paint(canvas, ["bold"], label) + paint(canvas, ["dim"], rest)
}

export const canvasOf = ({ columns, isTTY }: NodeJS.WriteStream): Canvas => ({
  columns: Math.max(20, Math.min((columns || 80) - 1, 76)),
  colour: isTTY === true && process.stdout.hasColors(),
})
