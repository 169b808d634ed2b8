import { makeControlsBroker, labelsOf } from "@c3/testkit/rigs/ControlsBroker"
import { eventually } from "@c3/testkit/Waiting"
import { hunksBetween } from "@c3/util/Diffs"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { chmodSync, existsSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs"
import { join } from "node:path"

const setUp = Effect.gen(function* () {
  const broker = yield* makeControlsBroker()
  const path = (name) => join(broker.project, name)
  const write = (name, text) => writeFileSync(path(name), text)
  const read = (name) => (existsSync(path(name)) ? readFileSync(path(name), "utf8") : undefined)
  let calls = 0
  const announce = (session, name) =>
    session.report({
      _tag: "EditComing",
      use: { id: `call-${calls++}`, tool: "Edit", action: { kind: "edit", paths: [path(name)] }, input: "" },
    })
  const edit = Effect.fnUntraced(function* (session, name, text) {
    yield* announce(session, name)
    write(name, text)
    yield* session.report({ _tag: "FileEdited", path: path(name), diff: "" })
  })
  /** Files take real time, so this waits for the answer. */
  const answerTo = Effect.fnUntraced(function* (action) {
    const before = broker.channel.posts.length
    yield* action
    return yield* Effect.promise(() => eventually(() => broker.channel.posts[before]))
  })
  return { ...broker, path, write, read, announce, edit, answerTo, undo: answerTo(broker.say("/undo")) }
})

it.scoped("undoes a desk turn and then a chat turn, and leaves what the person changed", () =>
  Effect.gen(function* () {
    const { terminal, say, write, read, announce, edit, undo, answerTo, tap, posts } = yield* setUp
    const one = yield* terminal()
    const none = yield* undo
    expect([none.text, labelsOf(none)]).toEqual([
      expect.stringContaining("while the terminal was attached"),
      ["📄 Show what has changed"],
    ])
    write("a.txt", "old")
    yield* say("edit")
    yield* edit(one, "a.txt", "chat")
    expect((yield* undo).text).toContain("Term is busy")
    yield* one.finishTurn("Edited.")

    yield* one.report({ _tag: "TurnStarted", origin: "keyboard" })
    yield* edit(one, "a.txt", "desk")
    yield* edit(one, "mine.txt", "desk")
    for (const name of ["denied.txt", "retried.txt"]) {
      yield* announce(one, name)
      write(name, "by hand")
    }
    yield* edit(one, "retried.txt", "desk")
    yield* one.finishTurn("Private.")
    write("mine.txt", "by hand")
    expect((yield* undo).text).toMatch(/Put 2 files back[^]*Left alone.*\nmine\.txt[^]*c3 trash restore/)
    expect(["a.txt", "mine.txt", "denied.txt", "retried.txt"].map(read)).toEqual([
      "chat",
      "by hand",
      "by hand",
      "by hand",
    ])

    yield* one.connection.end
    yield* answerTo(tap(posts("Edited.")[0], "Undo"))
    expect([read("a.txt"), posts("Private.")]).toEqual(["old", []])
  }),
)

it.scoped("keeps the edits of a turn that a restart cuts in two", () =>
  Effect.gen(function* () {
    const { terminal, say, read, edit, undo, restart } = yield* setUp
    const one = yield* terminal()
    yield* say("edit")
    yield* edit(one, "before.txt", "new")
    yield* restart
    const again = yield* terminal("one", null)
    yield* edit(again, "after.txt", "new")
    yield* again.finishTurn("Edited.")
    yield* undo
    yield* undo
    expect(["before.txt", "after.txt"].map(read)).toEqual([undefined, undefined])
  }),
)

it.scoped("undoes edits that were not announced, from their hunks, and leaves what those cannot show", () =>
  Effect.gen(function* () {
    const { terminal, say, path, write, read, undo } = yield* setUp
    const one = yield* terminal()
    const reported = (name, before, after) =>
      one.report({ _tag: "FileEdited", path: path(name), diff: hunksBetween(before, after) })
    const patch = (name, after) => {
      const before = read(name) ?? ""
      if (after === undefined) rmSync(path(name))
      else write(name, after)
      return reported(name, before, after ?? "")
    }
    for (const name of ["run.sh", "gone.txt", "shared.txt", "over.txt"]) write(name, "old\n")
    chmodSync(path("run.sh"), 0o755)
    yield* say("edit")
    yield* patch("run.sh", "first\n")
    yield* patch("run.sh", "second\n")
    yield* patch("gone.txt", undefined)
    write("new.txt", "new\n")
    utimesSync(path("new.txt"), new Date(), statSync(path("new.txt")).birthtime)
    yield* reported("new.txt", "", "new\n")
    yield* patch("shared.txt", "first\n")
    write("shared.txt", "first\nby hand\n")
    yield* patch("shared.txt", "second\nby hand\n")
    write("over.txt", "written over\n")
    utimesSync(path("over.txt"), new Date(), new Date(Date.now() + 60_000))
    yield* reported("over.txt", "", "written over\n")
    yield* one.finishTurn("Edited.")

    expect((yield* undo).text).toMatch(
      /Put 3 files[^]*changed them too:\nshared\.txt[^]*no copy.*\nover\.txt/,
    )
    expect(["run.sh", "gone.txt", "new.txt", "shared.txt", "over.txt"].map(read)).toEqual([
      "old\n",
      "old\n",
      undefined,
      "second\nby hand\n",
      "written over\n",
    ])
    expect(statSync(path("run.sh")).mode & 0o777).toBe(0o755)
  }),
)
