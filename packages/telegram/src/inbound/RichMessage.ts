// Turns a rich message's blocks into Markdown.
import { Predicate } from "effect"

/** Telegram allows 16 levels of blocks; each takes a few levels of JSON, and so does styled text. */
const MAX_DEPTH = 100

const list = (value: unknown): ReadonlyArray<unknown> => (Array.isArray(value) ? value : [])
const word = (value: unknown): string => (typeof value === "string" ? value : "")
const joined = (parts: ReadonlyArray<string>, between: string): string => parts.filter(Boolean).join(between)

/** A kind of block that c3 does not know shows as its text, or else its name. */
export const flattenBlocks = (blocks: unknown, depth = 0): string =>
  joined(
    list(blocks).map((block) => flatten(block, depth + 1)),
    "\n\n",
  )

const flatten = (node: unknown, depth: number): string => {
  if (typeof node !== "object") return word(node)
  if (depth > MAX_DEPTH) return "[nested too deeply to show]"
  const inner = (child: unknown): string => flatten(child, depth + 1)
  if (Array.isArray(node)) return node.map(inner).join("")
  if (!Predicate.isRecord(node)) return ""

  const text = inner(node.text)
  const lines = [inner(node.summary), text, flattenBlocks(node.blocks, depth), inner(node.credit)]
  const content = joined([...lines, inner(node.caption)], "\n")
  switch (node.type) {
    case "url":
      return text === node.url ? text : `[${text}](${word(node.url)})`
    case "code":
      return `\`${text}\``
    case "pre":
      return `\`\`\`${word(node.language)}\n${text}\n\`\`\``
    case "strikethrough":
      return `~~${text}~~`
    case "heading":
      return `${"#".repeat(Math.min(6, Math.max(1, Number(node.size) || 1)))} ${text}`
    case "divider":
      return "---"
    case "anchor":
      return ""
    case "custom_emoji":
      return word(node.alternative_text)
    case "mathematical_expression":
      return `$${word(node.expression)}$`
    case "button":
      return `[button: ${inner(node.button)}]`
    case "buttons":
      return `[buttons: ${list(node.buttons).map(inner).join(", ")}]`
    case "blockquote":
    case "expandable_blockquote":
    case "pullquote":
      return content.replace(/^/gm, "> ")
    case "list":
      return list(node.items)
        .filter(Predicate.isRecord)
        .map((item) => {
          const box = item.has_checkbox ? (item.is_checked ? "[x] " : "[ ] ") : ""
          const label = item.value === undefined ? "-" : word(item.label)
          return `${label} ${box}${flattenBlocks(item.blocks, depth).replace(/\n+/g, "\n  ")}`
        })
        .join("\n")
    case "table":
      return joined(
        [content, ...list(node.cells).map((row) => `| ${list(row).map(inner).join(" | ")} |`)],
        "\n",
      )
    default:
      return "text" in node || "blocks" in node || typeof node.type !== "string"
        ? content
        : joined([`[${node.type.replaceAll("_", " ")}]`, content], " ")
  }
}
