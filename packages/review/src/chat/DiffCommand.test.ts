import { repositoryAt } from "@c3/testkit/rigs/Repository"
import { makeReviewBroker } from "@c3/testkit/rigs/ReviewBroker"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { generateKeyPairSync } from "node:crypto"
import {
  chmodSync,
  existsSync,
  linkSync,
  mkdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs"
import { join } from "node:path"

const numbered = (amount, line) => Array.from({ length: amount }, (_, at) => `${line(at + 1)}\n`).join("")
const buttons = ({ content }) => content.buttons.flat().map(({ text }) => text)

it.scoped("lists each kind of change, and browses them in one message, also after a restart", () =>
  Effect.gen(function* () {
    const { repo, send, turnTo, restart, channel } = yield* makeReviewBroker({ below: "src" })
    repo.commit({
      "src/old.ts": numbered(20, (n) => `const a${n} = ${n}`),
      "gone.txt": "bye\n",
      "run.sh": "echo\n",
      ".gitattributes": "api.ts linguist-generated\n",
    })
    repo.git("mv", "src/old.ts", "src/new.ts")
    repo.write({ "a.txt": "two\n" })
    repo.git("add", "a.txt")
    repo.write({ "a.txt": "two\nthree\n", "logo.png": "\0PNG", "package-lock.json": "{}\n", "api.ts": "x\n" })
    repo.write({ "app.js": `${"var a=1;".repeat(500)}\n` })
    rmSync(join(repo.path, "gone.txt"))
    chmodSync(join(repo.path, "run.sh"), 0o755)

    const list = yield* send("/diff")
    expect(list.text).toBe(
      [
        "📄 project · main\n8 files +5 −2",
        "Staged\n1. a.txt  +1 −1\n2. src/new.ts  +0 −0 · was src/old.ts",
        "Not staged\n3. a.txt  +1 −0\n4. gone.txt  +0 −1 · deleted\n5. run.sh  +0 −0 · now executable",
        "Untracked\n6. api.ts  +1 −0 · generated\n7. app.js  +1 −0\n8. logo.png  4 bytes · binary\n9. package-lock.json  +1 −0 · generated",
      ].join("\n\n"),
    )
    const posts = channel.posts.length
    yield* restart
    expect(yield* turnTo(list, "1. a.txt", "file 1 of 9")).toContain("@@ -1 +1 @@\n-one\n+two")
    expect(list.content.spans.at(-1)).toMatchObject({ style: "block", diffOf: "a.txt" })
    yield* turnTo(list, "File ⏭", "No line has changed")
    expect(yield* turnTo(list, "File ⏭", "file 3")).toMatch(/ two\n\+three$/)
    yield* turnTo(list, "File ⏭", "-bye")
    yield* turnTo(list, "Back", "Untracked")
    expect(yield* turnTo(list, "7. app.js", "A minified file")).not.toContain("var a")
    yield* turnTo(list, "Show anyway", /\+var a=1;/)
    yield* turnTo(list, "File ⏭", "A binary file")
    yield* turnTo(list, "File ⏭", "A generated file")
    yield* turnTo(list, "Back", "Untracked")
    repo.write({ "a.txt": "two\nfour!\n" })
    yield* turnTo(list, "3. a.txt", /changed since the list[^]*\+four/)
    expect(channel.posts).toHaveLength(posts)
  }),
)

it.scoped("pages a long list and a long diff, and loses no line", () =>
  Effect.gen(function* () {
    const { repo, send, turnTo } = yield* makeReviewBroker()
    const text = `${numbered(150, (n) => `line ${n}`)}${"long ".repeat(1200)}\nlast\n`
    repo.write({
      "0.txt": text,
      ...Object.fromEntries(Array.from({ length: 120 }, (_, n) => [`f${n}`, "x\n"])),
    })
    const list = yield* send("/diff")
    yield* turnTo(list, "Next", /11\. [^]*Page 2 of 13/)
    yield* turnTo(list, "Page 12", "Page 12 of 13")
    yield* turnTo(list, "Page 2", "Page 2 of 13")
    yield* turnTo(list, "Previous", "Page 1 of 13")
    const pages = []
    for (let label = "1. 0.txt"; buttons(list).some((it) => it.includes(label)); label = "Next") {
      yield* turnTo(list, label, `page ${pages.length + 1} of`)
      expect(list.text.length).toBeLessThan(3000)
      for (const { data } of list.content.buttons.flat())
        expect(Buffer.byteLength(data)).toBeLessThanOrEqual(64)
      pages.push(list.content.spans.at(-1).text)
    }
    expect(pages[1]).toMatch(/^@@ -0 \+60 @@\n\+line 60\n/)
    expect(
      `${pages
        .join("\n")
        .replace(/^@@.*\n/gm, "")
        .replaceAll("\n+…", "")
        .replace(/^\+/gm, "")}\n`,
    ).toBe(text)
    repo.write({ "0.txt": `new\n${text}` })
    yield* turnTo(list, "Previous", /page 1 of[^]*changed since/)
  }),
)

it.scoped("odd names are spelled out, and each button opens its own file", () =>
  Effect.gen(function* () {
    const { repo, send, turnTo } = yield* makeReviewBroker()
    const names = ["*", "-rf", ":(glob)a*", "a b.txt", "gpj.\u202Eexe", "two\nlines", "[a].txt"]
    const write = (word) => {
      repo.write(Object.fromEntries(names.map((name, at) => [name, `${word} ${at}\n`])))
      for (const byte of [0xe8, 0xe9])
        writeFileSync(Buffer.from([...Buffer.from(`${repo.path}/z`), byte]), `${word} ${byte}\n`)
    }
    write("old")
    repo.commit({})
    write("new")
    const list = yield* send("/diff")
    for (const shown of ["gpj.⟨U+202E⟩exe", "two⟨U+000A⟩lines", "z⟨0xe9⟩"]) expect(list.text).toContain(shown)
    const seen = []
    for (let at = 1; at <= 9; at++)
      seen.push(
        (yield* turnTo(list, at === 1 ? "1. " : "File ⏭", `file ${at} of`)).match(/^\+new \d+/gm).join(),
      )
    expect(seen).toEqual([0, 1, 2, 6, 3, 4, 5, 0xe8, 0xe9].map((it) => `+new ${it}`))
  }),
)

it.scoped("it changes nothing, and runs no program that the repository names", () =>
  Effect.gen(function* () {
    const { repo, root, send, turnTo } = yield* makeReviewBroker()
    mkdirSync(join(root, "lib"))
    repositoryAt(join(root, "lib"), { ".gitattributes": "* filter=inner\n", "l.txt": "l\n" })
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", join(root, "lib"), "lib")
    repo.commit({ ".gitattributes": "*.txt diff=spy filter=spy\n", "touched.txt": "same\n", "b.txt": "b\n" })
    repo.git("-C", "lib", "commit", "-q", "--allow-empty", "-m", "Move")
    repo.write({ "b.txt": "staged\n" })
    repo.git("add", "b.txt")
    const [mark, spy] = [join(root, "ran"), join(root, "spy")]
    writeFileSync(spy, `#!/bin/sh\necho "$@" >> ${mark}\ncat\n`, { mode: 0o755 })
    const keys =
      "diff.external diff.spy.command diff.spy.textconv filter.spy.clean filter.spy.process core.fsmonitor core.pager"
    for (const key of keys.split(" ")) repo.git("config", key, spy)
    repo.git("config", "filter.spy.required", "true")
    repo.git("-C", "lib", "config", "filter.inner.clean", spy)
    repo.write({ "a.txt": "two\n", "lib/l.txt": "m\n", "new.txt": "n\n" })
    utimesSync(join(repo.path, "touched.txt"), 1, 1)
    const index = readFileSync(join(repo.path, ".git/index"))

    const list = yield* send("/diff")
    expect(list.text).toMatch(/4 files[^]*3\. lib {2}submodule/)
    yield* turnTo(list, "1. b.txt", /\+staged/)
    yield* turnTo(list, "File ⏭", /\+two/)
    yield* turnTo(list, "File ⏭", "A submodule, moved from")
    expect(existsSync(mark)).toBe(false)
    expect(readFileSync(join(repo.path, ".git/index")).equals(index)).toBe(true)
  }),
)

it.scoped("secrets stay on the machine", () =>
  Effect.gen(function* () {
    const { repo, root, send, turnTo } = yield* makeReviewBroker()
    const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({
      type: "pkcs8",
      format: "pem",
    })
    repo.commit({ ".env": numbered(9, (n) => `A${n}=hush`) })
    repo.git("mv", ".env", "notes.txt")
    repo.write({ "notes.txt": numbered(10, (n) => `A${n}=hush`) })
    repo.git("add", "notes.txt")
    repo.write({ ".env.local": "B=hush\n", "code.py": numbered(50, () => "pass") + key })
    linkSync(join(root, "config/mappings.json"), join(repo.path, "hard"))
    symlinkSync(join(root, "config/mappings.json"), join(repo.path, "soft"))
    const list = yield* send("/diff")
    expect(yield* turnTo(list, "1. notes", "file 1")).toContain("[1 line hidden: a secret file]")
    expect(yield* turnTo(list, "File ⏭", "file 2")).not.toContain("hush")
    const pages = (yield* turnTo(list, "File ⏭", "page 1 of")) + (yield* turnTo(list, "Next", "page 2 of"))
    expect(key.split("\n").filter((line) => line.length === 64 && pages.includes(line))).toEqual([])
    yield* turnTo(list, "File ⏭", "c3's own files")
    expect(yield* turnTo(list, "File ⏭", "symbolic link")).not.toContain("schema_version")
  }),
)

it.scoped("it says what state the folder is in", () =>
  Effect.gen(function* () {
    const { repo, ask, send, turnTo, follow, addRemote } = yield* makeReviewBroker({ git: false })
    expect(yield* ask("/diff")).toContain("not in a git repository")
    expect(yield* ask("/diff please")).toContain("Send /diff alone")
    repo.git("init", "-q", "-b", "main")
    repo.write({ "a.txt": "one\n" })
    repo.git("add", ".")
    expect(yield* ask("/diff")).toMatch(/main · no commits yet[^]*1\. a\.txt {2}\+1 −0 · new\n@@.*\n\+one/)
    repo.commit({})
    addRemote("git@github.com:orchard/api.git")
    const clean = yield* send("/diff")
    expect([clean.text, ...buttons(clean)]).toEqual(["📄 project · main\nNo changes.", "🔄 Refresh"])

    repo.commit({ "a.txt": "ours\n" })
    const unpushed = yield* send("/diff")
    expect(unpushed.text).toMatch(/1 commit not in origin\/main:\n• Change a\.txt[^]*\+ours/)
    expect((yield* follow(unpushed, "Patch")).content.media[0].source.path).toMatch(/project\.diff$/)
    repo.git("switch", "-q", "--detach", "HEAD^")
    repo.commit({ "a.txt": "theirs\n" })
    yield* turnTo(unpushed, "Refresh", /detached at \w{7}/)
    expect(() => repo.git("merge", "main")).toThrow()
    expect(yield* ask("/diff")).toMatch(
      /merge in progress[^]*Conflicts\n1\. a\.txt {2}\+4 −0\n@@[^]*\+<<<<<<< HEAD/,
    )
  }),
)

it.scoped("a task's diff has its patch and its Merge, and takes replies", () =>
  Effect.gen(function* () {
    const { ask, work, post, follow, turnTo, reply, turn, addRemote } = yield* makeReviewBroker()
    addRemote("git@github.com:orchard/api.git")
    yield* ask("/dispatch pear write it")
    yield* work({ "long.txt": numbered(100, String), "b.txt": "b\n" })
    const list = yield* follow(yield* post(/\) done/), "Diff")
    expect(list.text).toMatch(/^📄 Task #1 \(pear\)\n2 files \+101 −0\n/)
    expect(buttons(list)).toEqual([
      "1. b.txt",
      "2. long.txt",
      "🔀 Merge",
      "🚀 Pull request",
      "📎 Patch",
      "🔄 Refresh",
    ])
    expect((yield* follow(list, "Patch")).content.media[0].source.path).toMatch(/task-1\.diff$/)
    const shown = { ...list }
    yield* turnTo(list, "2. long.txt", "page 1 of 2")
    expect(yield* reply(list, "Shorter, please")).toContain("Continuing")
    yield* turn("Shorter, please")
    expect((yield* follow(shown, "Merge")).text).toContain("out of date")
  }),
)
