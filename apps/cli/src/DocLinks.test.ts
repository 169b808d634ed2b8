// Every relative link, picture and #anchor in the repository's tracked Markdown leads somewhere.
import { marked } from "marked"
import { execFileSync } from "node:child_process"
import { readFileSync } from "node:fs"
import { join, posix } from "node:path"
import { fileURLToPath } from "node:url"
import { expect, test } from "vitest"

const root = fileURLToPath(new URL("../../..", import.meta.url))

const ABSOLUTE = /^([a-z][a-z\d+.-]*:|\/\/)/i

const plainText = (token) =>
  token.type === "html" ? "" : (token.tokens?.map(plainText).join("") ?? token.text)

/** The anchor that GitHub gives a heading. */
const slug = (heading) =>
  plainText(heading)
    .toLowerCase()
    .replace(/[^\p{L}\p{M}\p{N}_ -]/gu, "")
    .replaceAll(" ", "-")

const readPage = (markdown) => {
  const links = []
  const anchors = new Set()
  void marked.walkTokens(marked.lexer(markdown), (token) => {
    if (token.type === "link" || token.type === "image") links.push(token.href)
    if (token.type === "html")
      for (const [, href] of token.text.matchAll(/\b(?:href|src)="([^"]+)"/g)) links.push(href)
    if (token.type === "heading") {
      let anchor = slug(token)
      for (let repeat = 1; anchors.has(anchor); repeat++) anchor = `${slug(token)}-${repeat}`
      anchors.add(anchor)
    }
  })
  return { links, anchors }
}

/** A link may lead to one of `files`, or to a folder that holds one. */
const brokenLinks = (files, read) => {
  const pages = new Map(
    files.filter((file) => file.endsWith(".md")).map((file) => [file, readPage(read(file))]),
  )
  const resolves = (from, href) => {
    const [path, anchor] = href.split("#").map(decodeURIComponent)
    const target = path === "" ? from : posix.join(posix.dirname(from), path).replace(/\/$/, "")
    const page = pages.get(target)
    if (page) return !anchor || page.anchors.has(anchor)
    return target === "." || files.some((file) => file === target || file.startsWith(`${target}/`))
  }
  return [...pages].flatMap(([file, { links }]) =>
    links
      .filter((href) => !ABSOLUTE.test(href) && !resolves(file, href))
      .map((href) => [file, href].join(": ")),
  )
}

test("every relative link and anchor in the tracked Markdown resolves", () => {
  const files = execFileSync("git", ["ls-files", "-z"], { cwd: root, encoding: "utf8" }).split("\0")
  expect(files).toContain("README.md")
  expect(brokenLinks(files, (file) => readFileSync(join(root, file), "utf8"))).toEqual([])
})

test("the check finds a missing page, anchor or picture", () => {
  const files = {
    "README.md": [
      "[ok](docs/a.md#stop-and-new) [ok](docs/a.md#keys-1) [ok](docs/) [ok](https://example.com/x.md)",
      "`[code](nowhere.md)` [bad](docs/b.md) [bad](docs/a.md#keys-2)",
      '<img src="gone.png">',
    ].join("\n\n"),
    "docs/a.md": "# `/stop` and **new**\n## Keys\n## Keys\n| a |\n| - |\n| [ok](../README.md) [bad](#none) |",
  }
  expect(brokenLinks(Object.keys(files), (file) => files[file])).toEqual([
    "README.md: docs/b.md",
    "README.md: docs/a.md#keys-2",
    "README.md: gone.png",
    "docs/a.md: #none",
  ])
})
