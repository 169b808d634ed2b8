import { Effect } from "effect"
import { randomUUID } from "node:crypto"
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, utimesSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { history, recentFolders } from "./History.ts"

const user = (content, more) => ({ type: "user", message: { role: "user", content }, ...more })
const assistant = (text) => ({ type: "assistant", message: { content: [{ type: "text", text }] } })
const result = (content) => user([{ type: "tool_result", content }])

const setUp = () => {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "c3-history-")))
  onTestFinished(() => rmSync(home, { recursive: true }))
  let seconds = 1000
  const save = (cwd, rows, name = cwd.replace(/[^a-zA-Z0-9]/g, "-")) => {
    const [id, folder] = [randomUUID(), join(home, "projects", name)]
    const path = join(folder, `${id}.jsonl`)
    mkdirSync(folder, { recursive: true })
    writeFileSync(path, rows.map((row) => `${JSON.stringify({ cwd, entrypoint: "cli", ...row })}\n`).join(""))
    utimesSync(path, ++seconds, seconds)
    return id
  }
  const program = (cwd) => ({ cwd, env: { CLAUDE_CONFIG_DIR: home } })
  const list = (cwd, text, limit = 10) => Effect.runPromise(history(program(cwd), { limit, text }))
  return { home, save, list, folders: () => Effect.runPromise(recentFolders(program(home))) }
}

test("a folder's conversations are listed newest first, by their name or else their first words", async () => {
  const { home, save, list } = setUp()
  const long = result("x".repeat(300_000))
  save(home, [
    user("<command-name>/clear</command-name>"),
    user("Caveat", { isMeta: true }),
    user("Prune it"),
  ])
  save(home, [user("Hello"), { type: "ai-title", aiTitle: "A greeting" }, long])
  const named = save(home, [
    user("Hello"),
    long,
    { type: "custom-title", customTitle: "Mine" },
    { type: "ai-title", aiTitle: "The host's" },
  ])
  save(home, [{ type: "permission-mode" }])
  save(home, [user("A subagent's", { isSidechain: true })])
  save("/elsewhere", [user("Another folder's")])
  symlinkSync(home, join(home, "link"))
  expect((await list(join(home, "link"))).map(({ title }) => title)).toEqual([
    "Mine",
    "A greeting",
    "Prune it",
  ])
  expect(await list(home, undefined, 1)).toEqual([{ id: named, title: "Mine", updatedAt: 1_003_000 }])
  expect(await list("/never/used")).toEqual([])
})

test("folders whose long names the host cut to the same start are told apart", async () => {
  const { save, list } = setUp()
  const stem = `/${"a".repeat(210)}`
  save(`${stem}/one`, [user("First")], `-${"a".repeat(199)}-h1`)
  save(`${stem}/two`, [user("Second")], `-${"a".repeat(199)}-h2`)
  expect(await list(`${stem}/one`)).toMatchObject([{ title: "First" }])
})

test("a search finds what was said, before a compaction too, and nothing that a tool printed", async () => {
  const { home, save, list } = setUp()
  save(home, [
    user("Start"),
    assistant('The "Élan" pears\\plums are ripe.'),
    result("quinces"),
    { type: "attachment", attachment: { type: "queued_command", prompt: "and the figs" } },
    { type: "system", subtype: "compact_boundary", parentUuid: null },
    user("Go on"),
  ])
  expect(await list(home, '"élan" PEARS\\')).toMatchObject([
    { title: "Start", excerpt: 'The "Élan" pears\\plums are ripe.' },
  ])
  expect(await list(home, "figs")).toHaveLength(1)
  for (const text of ["quinces", "assistant", "entrypoint"]) expect(await list(home, text)).toEqual([])
})

test("the recent folders are those of the person's own sessions, each once", async () => {
  const { save, folders } = setUp()
  for (const cwd of ["/shop", "/orchard", "/shop"]) save(cwd, [user("Hello")])
  for (const entrypoint of ["sdk-ts", "sdk-cli"]) save("/task", [user("Hello", { entrypoint })])
  expect(await folders()).toEqual([
    { path: "/shop", usedAt: 1_003_000 },
    { path: "/orchard", usedAt: 1_002_000 },
  ])
})
