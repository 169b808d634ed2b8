import { type Content, markdown, say, type Span } from "@c3/core/ports/Content"
import { seeded } from "@c3/testkit/Fuzz"
import { FastCheck as fc } from "effect"
import { assert, it } from "vitest"
import { markAsRepeat, type Part } from "./Part.ts"
import { render } from "./Render.ts"

const options = seeded(3, 150)

const shown = (part: Part) =>
  part.kind === "text"
    ? { text: part.text, entities: part.entities, limit: 4096 }
    : { text: part.caption, entities: part.captionEntities ?? [], limit: 1024 }

const assertSendable = (part: Part) => {
  const { text, entities, limit } = shown(markAsRepeat(part))
  assert.isAtMost(text.length, limit)
  assert.match(shown(part).text, /[\p{L}\p{N}\p{P}\p{S}]/u)
  assert.notMatch(text, /\p{Cs}/u)
  assert.isBelow(entities.length, 100)
  assert.isBelow(
    entities.reduce((sum, entity) => sum + 20 + ("url" in entity ? entity.url.length : 0), 0),
    7500,
  )
  const open: Array<{ type: string; end: number }> = []
  for (const { type, offset, length } of entities) {
    const end = offset + length
    assert(offset >= 0 && length > 0 && end <= text.length, "in range")
    assert.notMatch(text.slice(offset, end), /\p{Cs}/u)
    while ((open.at(-1)?.end ?? Infinity) <= offset) open.pop()
    for (const outer of open) {
      assert(end <= outer.end, "nested")
      assert(
        outer.type !== type && !/code|pre$/.test(outer.type) && !type.endsWith("quote"),
        `${type} in ${outer.type}`,
      )
      assert(outer.type.endsWith("quote") || !/code|pre$|link/.test(type), `${type} in ${outer.type}`)
    }
    open.push({ type, end })
  }
}

// Each § becomes a numbered word, so that the loss or move of any one shows.
const repeated = (piece: fc.Arbitrary<string>, most: number) =>
  fc
    .tuple(
      piece,
      fc.oneof(
        { weight: 6, arbitrary: fc.constant(1) },
        { weight: 1, arbitrary: fc.integer({ min: 2, max: most }) },
      ),
    )
    .map(([text, times]) => text.repeat(times))

const scraps = fc.constantFrom(
  ..." § | § |\n|\n\n|\r\n|*|**|_|__|~~|`|```|\n```ts\n|\n> |\n- |\n  - |\n1. |\n- [x] |\n# |\n---\n|[|]|](|)|![|<|>|<b>|</b>|<!--|\\|&amp;|&#0;|    |\t|😀|👨‍👩‍👧|\uD83D|\u200B|a.md|/stop|@a".split(
    "|",
  ),
  "|",
  "\n|a|b|\n|-|-|\n",
  " [ § ](https://x.org/a) ",
  " [ § ](a/b) ",
  ` [ § ](https://x.org/${"p".repeat(700)}) `,
  " ** § ** ",
  " **§** ",
  " `§` ",
  " § § § § § § § § ",
)
const noise = fc.array(repeated(scraps, 120), { maxLength: 60, size: "max" }).map((pieces) => pieces.join(""))

const numberWords = (spans: ReadonlyArray<Span>) => {
  let count = 0
  return spans.map((span) => ({ ...span, text: span.text.replaceAll("§", () => `w${count++}w`) }))
}
const words = (text: string): Array<string> => text.match(/w\d+w/g) ?? []

/** A fence's first word is shown as the code block's title. */
const withLanguages = (part: Part) =>
  shown(part).entities.reduceRight(
    (text, entity) =>
      "language" in entity
        ? `${text.slice(0, entity.offset)}${entity.language} ${text.slice(entity.offset)}`
        : text,
    shown(part).text,
  )

const span = fc.record(
  {
    style: fc.constantFrom("plain", "bold", "code", "block", "quote", "markdown", "markdown"),
    text: noise,
    url: fc.constantFrom("https://t.me/c/1/2", "/nowhere"),
  },
  { requiredKeys: ["style", "text"] },
)
const content: fc.Arbitrary<Content> = fc.record({
  spans: fc.array(span, { maxLength: 4 }).map(numberWords),
  single: fc.boolean(),
})

it("gives only parts that Telegram accepts", () => {
  fc.assert(
    fc.property(content, (content) => {
      const parts = render(content)
      parts.forEach(assertSendable)
      assert.match(
        parts.map((part) => part.kind).join(),
        content.single ? /^(document,)?text$/ : /^document$|^text(,text){0,3}$/,
      )
    }),
    options,
  )
})

it("loses and reorders no word", () => {
  fc.assert(
    fc.property(noise, fc.boolean(), (text, single) => {
      const spans = numberWords([markdown(text)])
      const parts = render({ ...say(...spans), single })
      const [first] = parts
      const received = first?.kind === "document" ? first.content : parts.map(withLanguages).join("")
      // A table's records repeat its headings.
      assert.deepEqual([...new Set(words(received))], words(spans[0]?.text ?? ""))
    }),
    options,
  )
})
