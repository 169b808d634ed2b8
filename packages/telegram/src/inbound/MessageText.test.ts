import { expect, it } from "vitest"
import { contextOf, isServiceNotice, textOf } from "./MessageText.ts"

const paragraph = (text) => ({ type: "paragraph", text })

it("puts back link targets and backticks", () => {
  const entities = [
    { type: "text_link", offset: 3, length: 4, url: "https://example.com/a" },
    { type: "code", offset: 3, length: 4 },
    { type: "bold", offset: 0, length: 2 },
    { type: "pre", offset: 8, length: 2, language: "sh" },
    { type: "code", offset: 8, length: 99 },
  ]
  expect(textOf({ text: "😀 this\nls", entities })).toBe("😀 [`this`](https://example.com/a)\n```sh\nls\n```")
})

it("flattens a rich message, also as the target of a reply", () => {
  const blocks = [
    { type: "heading", size: 2, text: "Plan" },
    paragraph(["See ", { type: "url", text: { type: "bold", text: "docs" }, url: "https://example.com" }]),
    {
      type: "list",
      items: [{ label: "•", has_checkbox: true, is_checked: true, blocks: [paragraph("done")] }],
    },
    { type: "blockquote", blocks: [{ type: "pre", text: "a\nb" }] },
    { type: "table", cells: [[{ text: "x" }, {}]] },
    { type: "details", summary: "More", blocks: [paragraph("inside")] },
    { type: "photo", photo: [], caption: { text: "a graph" } },
    { type: "hologram" },
  ]
  const flat =
    "## Plan\n\nSee [docs](https://example.com)\n\n- [x] done\n\n> ```\n> a\n> b\n> ```\n\n| x |  |\n\n" +
    "More\ninside\n\n[photo] a graph\n\n[hologram]"
  expect(textOf({ rich_message: { blocks } })).toBe(flat)
  expect(contextOf({ reply_to_message: { message_id: 4, rich_message: { blocks } } }).replyTo.text).toBe(flat)
})

it("stops at a depth that no real message has", () => {
  let text = "deep"
  for (let n = 0; n < 50_000; n++) text = { type: "bold", text }
  expect(textOf({ rich_message: { blocks: [paragraph(text)] } })).toBe("[nested too deeply to show]")
})

it("shows a placeholder for whatever it cannot read, and skips only Telegram's own notices", () => {
  expect(textOf({ game: { title: "Chess" }, caption: "read it" })).toBe(
    '[game "Chess": c3 cannot pass this on]\nread it',
  )
  expect(textOf({ hologram: {} })).toBe("[a kind of message that c3 cannot read]")
  const kinds = ["pinned_message", "new_chat_members", "group_chat_created", "hologram", "poll", "checklist"]
  expect(kinds.filter((kind) => !isServiceNotice({ [kind]: {} }))).toEqual(["hologram", "poll", "checklist"])
})
