import { block, bold, code, link, markdown, say } from "@c3/core/ports/Content"
import { describe, expect, it } from "vitest"
import { markAsRepeat, type Part, withoutFormatting } from "./Part.ts"
import { render } from "./Render.ts"

const texts = (parts: ReadonlyArray<Part>) =>
  parts.map((part) => (part.kind === "text" ? part.text : part.name))

/** Each entity as its kind, the text it covers, and its target or language. */
const marked = (part: Part | undefined) =>
  part?.kind !== "text"
    ? []
    : part.entities.map(({ type, offset, length, ...rest }) => [
        type,
        part.text.slice(offset, offset + length),
        ...Object.values(rest),
      ])

const answer = (source: string) => render(say(markdown(source)))
const numbered = (count: number, line: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => line(index))
const buttons = [[{ text: "Allow", data: "a", tone: "success" as const }]]

describe("agent Markdown", () => {
  it.each<[string, string, Array<Array<string>>]>([
    [
      "**a** *b* ~~c~~ `d` ||e||",
      "a b c d ||e||",
      [
        ["bold", "a"],
        ["italic", "b"],
        ["strikethrough", "c"],
        ["code", "d"],
      ],
    ],
    [
      "😀 **a *b* `c`**",
      "😀 a b c",
      [
        ["bold", "a b "],
        ["italic", "b"],
        ["code", "c"],
      ],
    ],
    [
      "\uFEFF# One\r\n\r\ntext\r\n### Three",
      "One\n\ntext\n\nThree",
      [
        ["bold", "One"],
        ["bold", "Three"],
        ["italic", "Three"],
      ],
    ],
    [
      "```go\nif a {\n\tb(&amp;)\n}\n```",
      "if a {\n    b(&amp;)\n}",
      [["pre", "if a {\n    b(&amp;)\n}", "go"]],
    ],
    [
      '```ts title="a"\nx\n```',
      'ts title="a"\nx',
      [
        ["code", 'ts title="a"'],
        ["pre", "x", "ts"],
      ],
    ],
    ["- a\n  - b\n    more\n- [x] c\n- [ ] d", "• a\n    ◦ b\n        more\n☑ c\n☐ d", []],
    ["9. a\n\n10. [x] b\n    ```\n    c\n    ```", "9. a\n\n10. ☑ b\n\nc", [["pre", "c"]]],
    [
      "> a\n>\n> > b\n\n> c",
      "a\n\n│ b\n\nc",
      [
        ["blockquote", "a\n\n│ b"],
        ["blockquote", "c"],
      ],
    ],
    ["a\n\n---\n\nb", "a\n\n──────────\n\nb", []],
    ["Optional<str> and <b>x</b>, a < b", "Optional<str> and <b>x</b>, a < b", []],
    ["<div>\n&amp; **a**\n</div>", "<div>\n&amp; **a**\n</div>", []],
    [
      "&lt; &#65;&#x42; &amp;lt; &#38;lt; \\&lt; &nope; `&lt;`",
      "< AB &lt; &lt; &lt; &nope; &lt;",
      [["code", "&lt;"]],
    ],
    ["2*3*4, 2**3**4, 1~5 or 8~9", "2*3*4, 2**3**4, 1~5 or 8~9", []],
    ["see pkg/__init__.py", "see pkg/__init__.py", [["code", "pkg/__init__.py"]]],
    ["[`a`](https://x.org/?a=1&amp;b=é)", "a", [["text_link", "a", "https://x.org/?a=1&b=%C3%A9"]]],
    ['![cat](https://x.org/c.png "Tom")', "cat (Tom)", [["text_link", "cat", "https://x.org/c.png"]]],
    [
      "[a][r]\n\n[r]: https://x.org/a\n[s]: https://x.org/b",
      "a\n\n[s]: https://x.org/b",
      [["text_link", "a", "https://x.org/a"]],
    ],
    ["[a.ts](a.ts)", "a.ts", [["code", "a.ts"]]],
    ["**/st**op", "/stop", [["code", "/stop"]]],
    ["日本.md", "日本.md", [["code", ".md"]]],
    ["请看README.md文件", "请看README.md文件", [["code", "README.md"]]],
    ["```\n```", "```\n```", []],
  ])("%j", (source, text, entities) => {
    const parts = answer(source)
    expect(texts(parts)).toEqual([text])
    expect(marked(parts[0])).toEqual(entities)
  })

  it.each([
    "src/a.ts#L3",
    "/a/b.md",
    "file:///a",
    "http://localhost:3000/a",
    "http://127.0.0.1/",
    "http://box/",
    "tg://user?id=1",
    "javascript:x",
    "https://me:pw@x.org",
  ])("shows the target %s as text", (target) => {
    const [part] = answer(`[here](${target})`)
    expect(part).toMatchObject({ text: `here (${target})` })
    expect(marked(part)).toEqual([["code", target]])
  })

  it.each([
    "README.md",
    "main.py",
    "/tmp",
    "$HOME",
    "tg://resolve?domain=a",
    "/stop",
    "/stop@c3_bot",
    "@types/node",
    "~/a/run.sh",
    "src/main.rs:12",
    "src/**/*.py",
    "http://localhost:3000/a",
  ])("makes %s code, so that it cannot be tapped", (word) => {
    expect(marked(answer(`Look (at ${word}).`)[0])).toEqual([["code", word]])
  })

  it.each([
    "https://x.org/README.md?a=/b&amp=@c",
    "github.com/a/b.md",
    "www.bbc.co.uk",
    "example.com",
    "a@x.org",
    "and/or",
    "e.g.",
    "1.5",
    "Node.js",
  ])("leaves %s alone", (word) => {
    expect(answer(`Look at ${word} now`)).toEqual([
      { kind: "text", text: `Look at ${word} now`, entities: [] },
    ])
  })
})

describe("tables", () => {
  it("aligns a narrow one, counting wide characters twice", () => {
    const [part] = answer("| Name | n |\n|---|--:|\n| 日本語 | 1 |\n| **ok** ✅ | 200 |")
    expect(marked(part)).toEqual([["pre", "Name      n\n------  ---\n日本語    1\nok ✅   200"]])
  })

  it("makes a record of each row of a wide one", () => {
    const [part] = answer(
      "| Job | Result |\n|-|-|\n| lint | passed with no warnings at all on both |\n| test | `failed` |",
    )
    expect(part).toMatchObject({
      text: "Job: lint\nResult: passed with no warnings at all on both\n\nJob: test\nResult: failed",
    })
    expect(marked(part)).toEqual([
      ["bold", "Job: lint"],
      ["bold", "Job: test"],
      ["code", "failed"],
    ])
  })

  it("keeps links, pipes in code and surplus cells", () => {
    expect(marked(answer("|a|b|\n|-|-|\n|1|[x](https://x.org/)|")[0])).toContainEqual([
      "text_link",
      "x",
      "https://x.org/",
    ])
    expect(texts(answer("|a|b|\n|-|-|\n|`x | y`|z|"))).toEqual(["a      b\n-----  -\nx | y  z"])
    expect(texts(answer("|a|b|\n|-|-|\n|1|2|3|"))).toEqual(["|a|b|\n|-|-|\n|1|2|3|"])
  })
})

describe("c3's own spans", () => {
  it("are literal, and leave commands tappable", () => {
    const [part] = render(
      say(bold("*a*"), " /status &amp; ", code("`b`"), link("c", "https://t.me/c/1/2"), "\n", block("<d>")),
    )
    expect(part).toMatchObject({ text: "*a* /status &amp; `b`c\n<d>" })
    expect(marked(part)).toEqual([
      ["bold", "*a*"],
      ["code", "`b`"],
      ["text_link", "c", "https://t.me/c/1/2"],
      ["pre", "<d>"],
    ])
  })

  it("fold a quote", () => {
    const kind = (text: string) => marked(render(say({ style: "quote", text }))[0])[0]?.[0]
    expect([kind("short"), kind("line\n".repeat(9))]).toEqual([
      "expandable_blockquote",
      "expandable_blockquote",
    ])
  })

  it("keep their distance from Markdown", () => {
    expect(texts(render(say("a", markdown("\n*b*\n\n"), "c")))).toEqual(["a\nb\n\nc"])
  })

  it.each(["", " \n", "\u200B\u2800", "\u3164\u0007"])("never give a blank message for %j", (text) => {
    for (const single of [false, true]) {
      expect(render({ ...say(text, markdown(text)), buttons, single })).toEqual([
        { kind: "text", text: "(empty message)", entities: [], buttons },
      ])
    }
  })
})

describe("splitting", () => {
  it("sends a 10,000-character answer with a fence across the split in order, each part formatted", () => {
    const lines = numbered(260, (index) => `    total += compute(${index})`)
    const prose = "Some **bold** words and then a good many plain ones that follow them.\n\n".repeat(25)
    const source = `${prose}\`\`\`python\n${lines.join("\n")}\n\`\`\`\n\n${prose}`
    expect(source.length).toBeGreaterThan(10_000)
    const parts = render({ ...say(markdown(source)), buttons })
    const entities = parts.flatMap(marked)
    const blocks = entities.filter(([type]) => type === "pre")
    expect(blocks.map(([, , language]) => language)).toEqual(["python", "python", "python"])
    expect(blocks.map(([, text]) => text).join("\n")).toBe(lines.join("\n"))
    expect(entities.filter(([type]) => type === "bold")).toHaveLength(50)
    expect(parts.map((part) => part.buttons)).toEqual([undefined, undefined, buttons])
  })

  it("keeps a code block whole when one message can hold it", () => {
    const program = "a = 1\n\n".repeat(500).trim()
    const parts = answer(`${"word ".repeat(200)}\n\n\`\`\`\n${program}\n\`\`\`\n\n${"word ".repeat(200)}`)
    expect(parts.flatMap(marked)).toEqual([["pre", program]])
  })

  it("prefers a paragraph, then a line, then a word", () => {
    const [a, b] = ["a".repeat(3000), "b".repeat(2000)]
    expect(texts(render(say(`${a}\n\nc\nd ${b}`)))).toEqual([a, `c\nd ${b}`])
    expect(texts(render(say(`${a}\nc d ${b}`)))).toEqual([a, `c d ${b}`])
    expect(texts(render(say(`${a} ${b}`)))).toEqual([a, b])
  })

  it("never cuts a character", () => {
    const family = "👨‍👩‍👧‍👦"
    expect(texts(render(say(family.repeat(500))))).toEqual([family.repeat(370), family.repeat(130)])
  })

  it("splits on entity count and on link data", () => {
    expect(answer("`a` ".repeat(200)).map((part) => marked(part).length)).toEqual([90, 90, 20])
    const links = numbered(12, (index) => `[a](https://x.org/${index}/${"p".repeat(900)})`)
    expect(answer(links.join(" ")).map((part) => marked(part).length)).toEqual([5, 5, 2])
  })

  it.each([20_000, 1_000_000])("sends %i characters as a file that opens with their beginning", (length) => {
    const source = `# Report\n\n${"word ".repeat(length / 5)}`
    expect(render({ ...say(markdown(source)), buttons })).toEqual([
      {
        kind: "document",
        name: "message.md",
        content: source,
        caption: expect.stringMatching(/^Report\n\n(word )+word\n…$/),
        captionEntities: [{ type: "bold", offset: 0, length: 6 }],
        buttons,
      },
    ])
  })
})

describe("Markdown too intricate to format", () => {
  it.each([
    ["quotes", `${">".repeat(4000)}a`],
    ["lists", `${"- ".repeat(2000)}a`],
    ["emphasis", `${"*".repeat(2000)}a${"*".repeat(2000)}`],
    ["a padded table", `${"|a".repeat(400)}\n${"|-".repeat(400)}${"\nb".repeat(1000)}`],
    ["a repeated target", `${"[r] ".repeat(500)}\n\n[r]: ${"x".repeat(2000)}`],
  ])("is shown as written: %s", (_, source) => {
    expect(texts(answer(source))).toEqual([source])
  })
})

describe("cards", () => {
  const NOTE = "The whole text is in the file above."
  const card = (...pieces: Parameters<typeof say>) => render({ ...say(...pieces), buttons, single: true })

  it.each([9000, 1_000_000])("send %i characters first as a file, and shorten the longest span", (length) => {
    const command = "x".repeat(length)
    const [file, message, ...rest] = card(bold("Bash"), "\n", block(command), "\nAllowed")
    expect(file).toMatchObject({
      kind: "document",
      name: "message.txt",
      content: `Bash\n${command}\nAllowed`,
    })
    expect(file?.buttons).toBeUndefined()
    expect(message).toMatchObject({
      text: expect.stringMatching(`^Bash\nx{3900,}…\nShortened. ${NOTE}\nAllowed$`),
      buttons,
    })
    expect(rest).toEqual([])
  })

  it("never point a revision to a file that was not sent", () => {
    const status = "s".repeat(400)
    const outcomes = numbered(200, (step) => {
      const spans = [bold("Bash"), block("x".repeat(1500)), block("y".repeat(1500 + step * 7))]
      const revised = texts(card(...spans, status)).at(-1)
      expect(revised).toContain(status)
      return `${card(...spans).length === 2 ? "file" : "no file"}, ${revised?.includes(NOTE) ? "note" : "whole"}`
    })
    expect(new Set(outcomes)).toEqual(new Set(["no file, whole", "file, whole", "file, note"]))
  })

  it("keep the start and the status of very many short spans", () => {
    const options = numbered(900, (index) => `option ${index}\n`).map(bold)
    expect(texts(card("Pick\n", ...options, "Expired"))[1]).toMatch(
      new RegExp(`^Pick\noption 0\n.*${NOTE}.*option 899\nExpired$`, "s"),
    )
  })
})

describe("a stored part", () => {
  const [part] = render({ ...say(markdown("**a** [b](https://x.org/)")), buttons }) as [Part]

  it("survives JSON", () => {
    expect(JSON.parse(JSON.stringify(part))).toEqual(part)
  })

  it("keeps its formatting when marked as a repeat", () => {
    expect(markAsRepeat(part)).toMatchObject({ text: "(possible repeat)\na b", buttons })
    expect(marked(markAsRepeat(part))).toEqual(marked(part))
  })

  it("keeps link targets when it loses its formatting", () => {
    expect(withoutFormatting(part)).toEqual({
      kind: "text",
      text: "a b\nhttps://x.org/",
      entities: [],
      buttons,
    })
  })
})
