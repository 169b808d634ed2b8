import { scraps, seeded } from "@c3/testkit/Fuzz"
import { FastCheck as fc } from "effect"
import { expect, it } from "vitest"
import { htmlSections, SAFE_LINK } from "./Markdown.ts"

const PIECES = [
  ..." § | § | § |\n|\n\n|\r\n|*|**|_|~~|`|```|\n```ts\n|\n> |\n- |\n+ |\n  - |\n1. |\n- [x] |\n# |\n---\n|[|]|](|)|![|<|>|\"|'|\\|&amp;|&#0;|    |\t|😀|\uD83D".split(
    "|",
  ),
  ...'<script>|</script>|<pre>|<code>|<img src=x onerror=go>|<a href="x">|<!--|-->|<br>|javascript:go|<javascript:go>|https://x.org/|a@x.org|\n[a]: |[a]'.split(
    "|",
  ),
  "|",
  "\n|a|b|\n|-|:-:|\n",
  " [ § ](https://x.org/a) ",
  ' [ § ](https://x.org/a " § ") ',
  " [ § ](a/b) ",
  " ![ § ](https://x.org/a) ",
]

/** Each § becomes a numbered word. Some texts are long enough to be cut into sections. */
const markdown = fc
  .tuple(scraps(PIECES, 40), fc.oneof({ weight: 60, arbitrary: fc.constant(1) }, fc.constant(400)))
  .map(([text, times]) => {
    let count = 0
    return text.repeat(times).replaceAll("§", () => `w${count++}w`)
  })
const html = (text) => [...htmlSections(text)].join("")
const lostWords = (text) => {
  const shown = new Set(html(text).match(/w\d+w/g))
  return (text.match(/w\d+w/g) ?? []).filter((word) => !shown.has(word))
}

const TAG =
  /<\/?(?:a|blockquote|br|code|del|em|h[1-6]|hr|li|ol|p|pre|strong|t(?:able|body|d|h|head|r)|ul)(?: (?:href|align|value|data-path|data-language)="[^"<]*")*>/g

it("makes only its own tags and safe links, even before sanitising", () =>
  fc.assert(
    fc.property(markdown, (text) => {
      const made = html(text)
      expect(made.replace(TAG, "")).not.toContain("<")
      for (const [, href] of made.matchAll(/<a href="([^"]*)"/g)) expect(href).toMatch(SAFE_LINK)
    }),
    seeded(1, 600),
  ))

it("loses no word", () =>
  fc.assert(
    fc.property(markdown, (text) => {
      expect(lostWords(text)).toEqual([])
    }),
    seeded(2, 600),
  ))
