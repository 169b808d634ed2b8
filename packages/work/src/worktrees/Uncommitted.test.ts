import { labels, makeTaskBroker } from "@c3/testkit/rigs/TaskBroker"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { rmSync } from "node:fs"
import { join } from "node:path"

const started = Effect.gen(function* () {
  const broker = yield* makeTaskBroker()
  const { repo } = broker
  repo.commit({ "old.txt": "old\n", "b.txt": "b\n" })
  repo.write({ "a.txt": "mine\n", "new.txt": "new\n", "staged.txt": "staged\n" })
  repo.git("add", "staged.txt")
  rmSync(join(repo.path, "old.txt"))
  yield* broker.ask("/dispatch pear go")
  const first = yield* broker.turn()
  return { ...broker, first, notice: yield* broker.post(/uncommitted: a.txt, new.txt, old.txt, staged.txt/) }
})

it.scoped("a task that has begun gets them, and Merge works with them still in the checkout", () =>
  Effect.gen(function* () {
    const { ask, work, post, tap, until, repo, first, notice } = yield* started
    const before = repo.git("status", "--porcelain")
    const old = { ...notice }
    first.write({ "early.txt": "early\n" })
    yield* tap(notice, "Bring my changes")
    yield* post(/has your changes now/)
    const second = yield* work({ "a.txt": "mine\nand more\n", "new.txt": "newer\n", "b.txt": "theirs\n" })
    expect([first.open, second.conversation]).toEqual([false, first.conversation])
    expect(second.told).toContain("uncommitted changes have been added")
    expect(["early.txt", "staged.txt", "old.txt"].map(second.read)).toEqual([
      "early\n",
      "staged\n",
      undefined,
    ])
    expect((yield* post(/done/)).text).toContain("includes the uncommitted changes")
    expect(repo.git("status", "--porcelain")).toBe(before)
    yield* until(() => labels(notice).length === 0)
    yield* tap(old, "Bring my changes")
    yield* post(/has your changes already/)

    repo.write({ "b.txt": "edited since\n" })
    const state = () => [repo.snapshot(), repo.read("new.txt")]
    const blocked = state()
    expect(yield* ask("/merge 1")).toMatch(/nothing was changed[^]*b\.txt/)
    expect(state()).toEqual(blocked)
    repo.write({ "b.txt": "b\n", "other.txt": "unrelated\n" })
    expect(yield* ask("/merge 1")).toContain("Merged")
    expect(["a.txt", "new.txt", "old.txt"].map(repo.read)).toEqual(["mine\nand more\n", "newer\n", undefined])
    expect(repo.git("status", "--porcelain")).toBe("?? other.txt")
  }),
)

it.scoped("an old list brings nothing, an ended task goes on, and a later edit is never overwritten", () =>
  Effect.gen(function* () {
    const { ask, work, post, tap, until, repo, first, notice } = yield* started
    first.write({ "a.txt": "theirs\n" })
    yield* first.finish("Done.")
    yield* post(/done/)
    repo.write({ "extra.txt": "extra\n" })
    yield* tap(notice, "Bring my changes")
    yield* post(/out of date, so nothing was brought/)
    yield* until(() => notice.text.includes("extra.txt"))
    yield* tap(notice, "Bring my changes")
    expect((yield* work({ "a.txt": "both\n" })).told).toMatch(/conflict with your edits[^]*\na\.txt/)
    yield* post(/done/)
    repo.write({ "a.txt": "mine, later\n" })
    expect(yield* ask("/merge 1")).toContain("nothing was changed")
    expect(repo.read("a.txt")).toBe("mine, later\n")
  }),
)
