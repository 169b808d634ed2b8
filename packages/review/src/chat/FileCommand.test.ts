import { makeReviewBroker } from "@c3/testkit/rigs/ReviewBroker"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { symlinkSync } from "node:fs"
import { basename, join } from "node:path"

const sent = ({ content }) =>
  content.media?.map(({ kind, source }) => `${kind} ${basename(source.path)}`).join()

it.scoped("browses folders in one message, and sends files", () =>
  Effect.gen(function* () {
    const { repo, send, turnTo, follow, restart } = yield* makeReviewBroker()
    repo.write({ "my docs/a b.md": "hi\n", "shot.png": "\0png" })
    repo.write(Object.fromEntries(Array.from({ length: 25 }, (_, n) => [`many/f${n + 1}`, "x"])))
    const list = yield* send("/file")
    expect(list.content.buttons.flat().map(({ text }) => text)).toEqual([
      "📁 many",
      "📁 my docs",
      "📄 a.txt",
      "📄 shot.png",
    ])
    yield* turnTo(list, "many", "project/many\n25 entries · page 1 of 2")
    yield* turnTo(list, "Next", "page 2 of 2")
    repo.write({ "many/f0": "x" })
    yield* restart
    expect(sent(yield* follow(list, "f21"))).toBe("file f21")
    yield* turnTo(list, "Up", /project\n4 entries/)
    for (const typed of ["my docs/a b.md", "“my docs/a b.md”", "`my docs/a b.md:12`"])
      expect(sent(yield* send(`/file ${typed}`))).toBe("file a_b.md")
    expect(sent(yield* send("/file shot.png"))).toBe("photo shot.png")
    expect((yield* send("/file nope")).text).toContain("There is no file at")
  }),
)

it.scoped("follows the rules for files that leave", () =>
  Effect.gen(function* () {
    const { repo, root, ask, send, turnTo, follow } = yield* makeReviewBroker()
    repo.write({ ".env": "A=1\n", ".private/x": "x" })
    symlinkSync(join(root, "config"), join(repo.path, "link"))
    expect(yield* ask("/file link/mappings.json")).toContain("c3's own files")
    expect(yield* ask("/file link")).toContain("c3's own folders")
    const folder = yield* send("/file .private")
    yield* turnTo(folder, "List it", "1 entry")

    const question = yield* send("/file .env")
    expect([question.text, sent(question)]).toEqual([
      expect.stringContaining("because it is a dotfile"),
      undefined,
    ])
    repo.write({ ".env": "A=22\n" })
    const again = yield* follow(question, "Send it")
    expect(again.text).toContain("changed since you were asked")
    expect(sent(yield* follow(again, "Send it"))).toBe("file env")
  }),
)
