import { expect, it } from "vitest"
import { htmlSections } from "./Markdown.ts"

const html = (markdown) => [...htmlSections(markdown)].join("").trim()

it.each([
  ["**注意：**先备份。", "<p><strong>注意：</strong>先备份。</p>"],
  ["C:\\app\\.cache\\_tmp, __init__.py, 1~5 or 8~9", "<p>C:\\app\\.cache\\_tmp, __init__.py, 1~5 or 8~9</p>"],
  ["Vec<std::string> $a<b$", "<p>Vec&lt;std::string&gt; $a&lt;b$</p>"],
  ["<div>\n**a**\n</div>", "<p>&#60;div&#62;\n**a**\n&#60;/div&#62;</p>"],
  ["[the bug](src/a.ts:12)", '<p><a data-path="src/a.ts:12">the bug</a></p>'],
  [
    "![chart](out/a.png) [a.ts](a.ts:3)",
    '<p><a data-path="out/a.png">chart</a> <a data-path="a.ts:3">a.ts</a></p>',
  ],
  ["[notes](file:///my%20app/a.md#L2)", '<p><a data-path="/my app/a.md#L2">notes</a></p>'],
  ["[run](javascript:go) [up](#top)", "<p>run (<code>javascript:go</code>) up (<code>#top</code>)</p>"],
  ['```js" x\n<b>\n```', '<p><code>js&#34; x</code></p><pre data-language="js">&#60;b&#62;\n</pre>'],
  ["[s]: https://x.org/a", "<p>[s]: https://x.org/a</p>"],
  ["2. yes\n5. no", '<ol><li value="2">yes</li><li value="5">no</li></ol>'],
])("%j", (markdown, expected) => expect(html(markdown)).toBe(expected))

it("formats a long answer a section at a time, and keeps its code as code", () => {
  const source = `${"Some **bold** words.\n\n".repeat(3000)}\`\`\`js\n${"a = *b*\n\n".repeat(5000)}\`\`\`\n\n*end*`
  const sections = [...htmlSections(source)]
  expect(Math.max(...sections.map(({ length }) => length))).toBeLessThan(40_000)
  const all = sections.join("")
  expect(all.match(/<strong>bold/g)).toHaveLength(3000)
  expect(all.match(/a = \*b\*/g)).toHaveLength(5000)
  expect(all).toMatch(/<em>end<\/em><\/p>\n$/)
})
