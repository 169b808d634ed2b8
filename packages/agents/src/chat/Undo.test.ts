import { Paths } from "@c3/core/runtime/Paths"
import { listTrash, restoreFromTrash } from "@c3/core/store/Trash"
import { makeBound } from "@c3/testkit/rigs/AgentBroker"
import { eventually } from "@c3/testkit/Waiting"
import { it } from "@effect/vitest"
import { Effect, Fiber } from "effect"
import { chmodSync, existsSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"

const setUp = Effect.gen(function* () {
  const broker = yield* makeBound()
  const { say, script, project, channel, tap } = broker
  let calls = 0
  const write = (name, text) => writeFileSync(join(project, name), text)
  const read = (name) =>
    existsSync(join(project, name)) ? readFileSync(join(project, name), "utf8") : undefined
  /** Files take real time, so this waits for the post that the action leads to. */
  const leadsTo = Effect.fnUntraced(function* (action, pattern) {
    const before = channel.posts.length
    yield* action
    return yield* Effect.promise(() =>
      eventually(() => channel.posts.slice(before).find(({ text }) => text.match(pattern))),
    )
  })
  /** As a host does it where the person's own rules allow edits. */
  const edit = Effect.fnUntraced(function* (name, text) {
    const action = { kind: "edit", paths: [name] }
    yield* script.last.launch.beforeEdit({ id: `edit-${calls++}`, tool: "Edit", action, input: "" })
    write(name, text)
    yield* script.last.report({ _tag: "FileEdited", path: join(project, name), diff: `+${text}` })
  })
  const finish = Effect.suspend(() => leadsTo(script.last.finish("Edited."), "Edited."))
  const turn = Effect.fnUntraced(function* (files) {
    yield* say("edit")
    for (const [name, text] of Object.entries(files)) yield* edit(name, text)
    return yield* finish
  })
  const press = (post, label) => leadsTo(tap(post, label), /put|nothing to undo/i)
  return { ...broker, write, read, leadsTo, edit, finish, turn, press }
})

it.scoped("a file that the person has changed since is named and left, until they say otherwise", () =>
  Effect.gen(function* () {
    const { write, read, turn, press, get } = yield* setUp
    write("a.txt", "old")
    write("mine.txt", "old")
    const answer = yield* turn({ "a.txt": "agent", "mine.txt": "agent", "new.txt": "agent" })
    write("mine.txt", "by hand")
    const undone = yield* press(answer, "Undo")
    expect(undone.text).toMatch(
      /Put 2 files back[^]*a\.txt\nnew\.txt\n\nLeft alone.*\nmine\.txt[^]*c3 trash restore/,
    )
    expect(["a.txt", "mine.txt", "new.txt"].map(read)).toEqual(["old", "by hand", undefined])

    yield* press(undone, "Overwrite")
    expect(read("mine.txt")).toBe("old")
    const entries = yield* listTrash(get(Paths))
    yield* restoreFromTrash(
      get(Paths),
      entries.find(({ names }) => names.includes("mine.txt")),
    )
    expect(read("mine.txt")).toBe("by hand")
  }),
)

it.scoped("Undo can be undone, works with no session, and acts once however often it is tapped", () =>
  Effect.gen(function* () {
    const { write, read, turn, press, restart, script, project, posts } = yield* setUp
    write("run.sh", "old")
    chmodSync(join(project, "run.sh"), 0o755)
    const answer = { ...(yield* turn({ "run.sh": "agent", "new.txt": "agent" })) }
    yield* restart
    const undone = yield* press(answer, "Undo")
    expect([read("run.sh"), statSync(join(project, "run.sh")).mode & 0o777, script.starts]).toEqual([
      "old",
      0o755,
      1,
    ])
    expect(posts("Edited.")[0].content.buttons.flat()).toEqual([])
    const redone = yield* press(undone, "Redo")
    expect((yield* press(answer, "Undo")).text).toContain("nothing to undo")
    expect(["run.sh", "new.txt"].map(read)).toEqual(["agent", "agent"])
    yield* press(redone, "Undo again")
    expect(["run.sh", "new.txt"].map(read)).toEqual(["old", undefined])
  }),
)

it.scoped("covers the last ten turns, and leaves a file that was changed between two of them", () =>
  Effect.gen(function* () {
    const { write, read, turn, press } = yield* setUp
    const answers = []
    for (let number = 0; number <= 10; number++) {
      answers.push({ ...(yield* turn({ "a.txt": `turn ${number}`, "b.txt": `turn ${number}` })) })
      if (number === 4) write("b.txt", "by hand")
    }
    expect((yield* press(answers[0], "Undo")).text).toContain("nothing to undo")
    expect((yield* press(answers[1], "Undo")).text).toMatch(
      /also undoes 9 later turns[^]*Left alone.*\nb\.txt/,
    )
    expect(["a.txt", "b.txt"].map(read)).toEqual(["turn 0", "turn 10"])
  }),
)

it.scoped("keeps what the person changed while a card was open, or between two edits of one turn", () =>
  Effect.gen(function* () {
    const { say, script, write, read, edit, finish, press, tap, posts } = yield* setUp
    yield* say("edit")
    for (const [name, choice] of [
      ["allowed.txt", "Allow"],
      ["denied.txt", "Deny"],
    ]) {
      write(name, "old")
      const use = { id: name, tool: "Edit", action: { kind: "edit", paths: [name] }, input: name }
      yield* script.last.launch.beforeEdit(use)
      const asking = yield* Effect.fork(script.last.launch.approve(use))
      const card = yield* Effect.promise(() => eventually(() => posts(name)[0]))
      write(name, "by hand")
      yield* tap(card, choice)
      if ((yield* Fiber.join(asking)).allow) write(name, "agent")
    }
    yield* edit("twice.txt", "first")
    write("twice.txt", "by hand")
    yield* edit("twice.txt", "by hand, then second")
    yield* press(yield* finish, "Undo")
    expect(["allowed.txt", "denied.txt", "twice.txt"].map(read)).toEqual([
      "by hand",
      "by hand",
      "by hand, then second",
    ])
  }),
)

it.scoped("names an edit that it has no copy for, and writes through no new link", () =>
  Effect.gen(function* () {
    const { say, script, write, read, edit, finish, press, project, command, leadsTo } = yield* setUp
    write("linked.txt", "old")
    write("other.txt", "agent")
    yield* say("edit")
    yield* edit("linked.txt", "agent")
    write("unseen.txt", "agent")
    yield* script.last.report({ _tag: "FileEdited", path: "unseen.txt", diff: "+agent" })
    yield* leadsTo(command("/undo"), "pear is busy")
    const answer = yield* finish
    rmSync(join(project, "linked.txt"))
    symlinkSync("other.txt", join(project, "linked.txt"))
    expect((yield* press(answer, "Undo")).text).toMatch(
      /^Nothing was put back[^]*no copy.*\nlinked\.txt\nunseen\.txt$/,
    )
    expect(["other.txt", "unseen.txt"].map(read)).toEqual(["agent", "agent"])
  }),
)
