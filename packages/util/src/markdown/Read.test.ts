import { seeded } from "@c3/testkit/Fuzz"
import { FastCheck as fc } from "effect"
import { describe, expect, it } from "vitest"
import { allTokens, itemNumber, readMarkdown } from "./Read.ts"

const TAGS = { strong: "b", em: "i", del: "s", codespan: "code", code: "pre", blockquote: "quote" }

/** The tokens as text, with ‹b›tags‹/b› for the styles. */
const show = (tokens): string =>
  tokens
    .map((token) => {
      if (token.type === "space" || token.type === "br") return "\n"
      if (token.type === "list")
        return token.items
          .map((item, index) => `‹${token.ordered ? itemNumber(token, index) : "li"}›${show(item.tokens)}`)
          .join("")
      if (token.type === "table")
        return token.rows.map((row) => row.map((cell) => `‹td›${show(cell.tokens)}`).join("")).join("")
      const inside = token.tokens ? show(token.tokens) : token.text
      if (token.type === "link") return `‹a ${token.href}›${inside}‹/a›`
      const tag = TAGS[token.type]
      return tag ? `‹${tag}›${inside}‹/${tag}›` : inside
    })
    .join("")

const read = (source: string) => show(readMarkdown(source))

describe("stays as written", () => {
  it.each(
    String.raw`C:\app\.cache\_tmp
C:\Program Files\_old\[1]\#2 and D:\logs\*.txt, D:\tmp\*
\\nas\share\_a_\$b and \\nas
.\_build, ..\_out and %APPDATA%\_c3
src\__tests__\a.ts, app\.cache\_tmp
match \d+\.\d+ or \.txt$ or ^\s*\*\s*$
find . \( -name a \) -exec rm {} \;
say \"hi\" ¯\_(ツ)_/¯
src/**/*.ts and lib/**/*.js
**/node_modules/** and **/*.test.*
src/*.ts and lib/*, dist/**, out/**
*.ts,*.js or test_*.py and *_test.go
SELECT COUNT(*), MAX(*) and "*" or '*'
a.*b.*c and .*foo.*
*/5 * * * * and /* note */ and /** doc **/
__init__.py, __init__, __name__ == "__main__", obj.__dict__, __FILE__
snake_case_name, _private and _a_.py
a*b*c, 2*3*4, (a+b)*(c+d)*2, a[i]*b[i]*c
x**2 + y**2, a**b + c**d, 2 ** 3 ** 4
f(*args, **kwargs) and g(**opts), h(**a,**b)
char *p, *q; (char*)x, (int*)y
sk-****abcd****, abc***def and ghi***jkl
1~5 or 8~9, ~5 s to ~10 s, ~/a and ~/b, HEAD~1..HEAD~2, 3~5个，8~9个
Optional<str>, Vec<std::string>, Map<K, List<V>>, Jo <jo@box>
<T> is a type, and a < b > c
$HOME and $PATH, $5 to $10, $* and $@, $_ and $$
$a_1 *b* c^*$ and $$\sum_{i} x_{i} \\ y_{j}$$
\(x_1 \cdot y_{2}\) and \[ a^*b^* \]
handlers[name](event) and a[i][j](k)
[ERROR]: timeout
[^1]: example.com/a
[unused]: https://example.com/a
>= 20 is needed
>>> print(1)
#1 and #2, ||a||`.split("\n"),
  )("%s", (source) => expect(read(source)).toBe(source))

  it.each(["- old\n+ new", "make \\\nall", "in C:\\app\\\nthen"])("%j", (source) =>
    expect(read(source)).toBe(source),
  )
})

describe("is formatted", () => {
  it.each([
    ["**注意：**先备份。", "‹b›注意：‹/b›先备份。"],
    [
      "これは**「重要」**です、*強調。*と~~削除。~~も",
      "これは‹b›「重要」‹/b›です、‹i›強調。‹/i›と‹s›削除。‹/s›も",
    ],
    ["**50%**를 **`a`**와 **테스트(test)**는", "‹b›50%‹/b›를 ‹b›‹code›a‹/code›‹/b›와 ‹b›테스트(test)‹/b›는"],
    ["共**3**个，API**注意**事项", "共‹b›3‹/b›个，API‹b›注意‹/b›事项"],
    [
      "**Note:**text, **Tip: **more, un**believ**able",
      "‹b›Note:‹/b›text, ‹b›Tip: ‹/b›more, un‹b›believ‹/b›able",
    ],
    ["***a*** **b *c*** ***d** e*", "‹i›‹b›a‹/b›‹/i› ‹b›b ‹i›c‹/i›‹/b› ‹i›‹b›d‹/b› e‹/i›"],
    ["_a_ __two words__ **_b_** _**c**_", "‹i›a‹/i› ‹b›two words‹/b› ‹b›‹i›b‹/i›‹/b› ‹i›‹b›c‹/b›‹/i›"],
    [
      "**src/**, **.env**, **/stop**, **a**/**b**",
      "‹b›src/‹/b›, ‹b›.env‹/b›, ‹b›/stop‹/b›, ‹b›a‹/b›/‹b›b‹/b›",
    ],
    ["**use *.ts and a*b in __init__.py**", "‹b›use *.ts and a*b in __init__.py‹/b›"],
    ["**C:\\app\\** and **C:\\_a**", "‹b›C:\\app\\‹/b› and ‹b›C:\\_a‹/b›"],
    ["**$5** or **$10**, *(aside)*", "‹b›$5‹/b› or ‹b›$10‹/b›, ‹i›(aside)‹/i›"],
    ["\\*a\\* snake\\_case \\[1\\] \\$5 C:\\\\a", "*a* snake_case [1] $5 C:\\a"],
    ["1\\. one\\\ntwo", "1. one\ntwo"],
    ["`a\\_*b*` *`*`*", "‹code›a\\_*b*‹/code› ‹i›‹code›*‹/code›‹/i›"],
    ["**[*a*](https://x.org/_a_*)**", "‹b›‹a https://x.org/_a_*›‹i›a‹/i›‹/a›‹/b›"],
    [
      "见https://x.org/_a_b。**https://x.org**好",
      "见‹a https://x.org/_a_b›https://x.org/_a_b‹/a›。‹b›‹a https://x.org›https://x.org‹/a›‹/b›好",
    ],
    ["<details>\n**a**", "<details>\n‹b›a‹/b›"],
    ["2. yes\n5. no", "‹2›yes‹5›no"],
    ["1. a\n1. b", "‹1›a‹2›b"],
    ["|a|b|\n|-|-|\n|`x | y`|c<br>d|", "‹td›‹code›x | y‹/code›‹td›c\nd"],
    ["|a|b|\n|-|-|\n|1|2|3|", "‹pre›|a|b|\n|-|-|\n|1|2|3|‹/pre›"],
    ["$$\na\n=\n- b\n$$", "‹pre›$$\na\n=\n- b\n$$‹/pre›"],
    ["```md\n# A\n```sh\nls\n```\n*b*\n```\n\n*c*", "‹pre›# A\n```sh\nls\n```\n*b*‹/pre›\n‹i›c‹/i›"],
    ["````md\n```sh\n$$\na\n$$\n````", "‹pre›```sh\n$$\na\n$$‹/pre›"],
    ["```js\na\n```py\nb\n```\n\n*c*", "‹pre›a\n```py\nb‹/pre›\n‹i›c‹/i›"],
    ["```js\nnever *closed*", "‹pre›never *closed*‹/pre›"],
    ["**never closed", "**never closed"],
  ])("%j", (source, shown) => expect(read(source)).toBe(shown))
})

describe("loses its markers", () => {
  it.each([
    ["```\n\u001B[1;31mFAIL\u001B(B\u001B[m a\u001B[2K\n```", "‹pre›FAIL a‹/pre›"],
    ["\u001B]8;;file:///a\u001B\\a.ts\u001B]8;;\u001B\\", "a.ts"],
    ["Out now \uE200cite\uE202turn0search0\uE202turn0news1\uE201.", "Out now."],
    ["Cut short.\uE200cite\uE202turn0", "Cut short."],
    ['In \uE200entity\uE202["city","Paris",0]\uE201.', "In Paris."],
    ["Fixed【F:src/a.ts†L3-L9】【4:0†source】, 【重要】", "Fixed (src/a.ts:3-9), 【重要】"],
  ])("%j", (source, shown) => expect(read(source)).toBe(shown))
})

it("drops nothing from a paragraph but pairs of marks and the backslashes of escapes", () => {
  const scraps = fc.constantFrom(..."a|b1| |*|**|***|_|__|~~|\\|/|.|(|)|$|注|：".split("|"))
  fc.assert(
    fc.property(fc.array(scraps, { maxLength: 30 }), (pieces) => {
      const source = `a ${pieces.join("")} a`
      const tokens = [...allTokens(readMarkdown(source))]
      const marks = tokens.reduce((sum, { type }) => sum + ({ em: 2, strong: 4, del: 4 }[type] ?? 0), 0)
      const leaves = tokens.filter((token) => !("tokens" in token)).map(({ raw }) => raw)
      expect(leaves.join("").length + marks).toBe(source.length)
    }),
    seeded(5, 500),
  )
})

it("formats a long report, and gives up on what would take long", () => {
  const section =
    "## Result\n\nI changed **two** things in `main.py`, as [asked](https://x.org/a).\n\n- one\n- two\n\n"
  expect(readMarkdown(section.repeat(150))).toBeDefined()
  for (const piece of [">a\n\n\n", "[", "- ", "*a* ", "<!--\n\n", "- a\n"])
    expect(readMarkdown(piece.repeat(39_000 / piece.length) + "a"), piece).toBeUndefined()
})
