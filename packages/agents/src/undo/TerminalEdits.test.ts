import { makeControlsBroker, labelsOf } from "@c3/testkit/rigs/ControlsBroker"
import { eventually } from "@c3/testkit/Waiting"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { existsSync, readFileSync, writeFileSync } from "node:fs"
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
  return { ...broker, write, read, announce, edit, answerTo, undo: answerTo(broker.say("/undo")) }
})

it.scoped("undoes a desk turn and then a chat turn, and leaves what the person changed", () =>
  Effect.gen(function* () {
    const { terminal, say, write, read, announce, edit, undo, answerTo, tap, posts } = yield* setUp
    const one = yield* terminal()
    const none = yield* undo
    expect([none.text, labelsOf(none)]).toEqual([
      expect.stringContaining("Term has told c3 of no"),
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
