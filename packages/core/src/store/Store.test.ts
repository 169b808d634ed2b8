import { it } from "@effect/vitest"
import { Effect, Exit, Fiber, TestClock } from "effect"
import { mkdtempSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { expect, onTestFinished } from "vitest"
import { RESERVE_BYTES } from "./Reserve.ts"
import { Store } from "./Store.ts"
import { untilStored } from "./StoreFaults.ts"
import { outsideTransaction, Transaction } from "./Transaction.ts"

const scratchFile = () => {
  const folder = mkdtempSync(join(tmpdir(), "c3-store-"))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  return join(folder, "c3.db")
}
const first = ["create table notes (text text) strict", "insert into notes values ('kept')"]
const open = (file: string, ...steps: Array<Array<string>>) =>
  Effect.provide(Store.layer(file, [{ owner: "notes", steps }]))

it.effect("migrates forward, syncs fully, and refuses a newer database", () =>
  Effect.gen(function* () {
    const file = scratchFile()
    yield* open(file, first)(Effect.void)
    const read = Effect.flatMap(Store, ({ sql }) =>
      Effect.all([sql`select * from notes`, sql`pragma synchronous`]),
    )
    expect(yield* open(file, first, ["alter table notes add column tag text"])(read)).toEqual([
      [{ text: "kept", tag: null }],
      [{ synchronous: 2 }],
    ])
    expect((yield* Effect.flip(open(file, first)(read))).message).toContain("newer c3")
  }),
)

it.effect("explains a file that is no database, and leaves it alone", () =>
  Effect.gen(function* () {
    const file = scratchFile()
    writeFileSync(file, "not a database, but somebody's data")
    expect((yield* Effect.flip(open(file)(Effect.void))).message).toContain("file is not a database")
    expect(readFileSync(file, "utf8")).toBe("not a database, but somebody's data")
  }),
)

it.effect("undoes a failed transaction, and skips what it had planned for after the commit", () =>
  Effect.gen(function* () {
    const { transaction, afterCommit, set, get } = yield* Store
    const done: Array<string> = []
    const write = (value: string) =>
      Effect.zipRight(set("key", value), afterCommit(Effect.sync(() => void done.push(value))))
    yield* transaction(transaction(write("first")))
    yield* Effect.exit(transaction(Effect.zipRight(write("second"), Effect.die("bug"))))
    expect([yield* get("key"), done]).toEqual(["first", ["first"]])
  }).pipe(open(":memory:")),
)

const notes = Effect.flatMap(Store, ({ sql }) =>
  Effect.map(sql<{ text: string }>`select substr(text, 1, 5) as text from notes`, (rows) =>
    rows.map(({ text }) => text),
  ),
)
const addNote = (text: string) =>
  Effect.flatMap(Transaction, ({ sql }) => sql`insert into notes values (${text})`)
const LONG = "long ".repeat(10_000)

it.effect("provides the transaction as a service, and keeps guarded work out of it", () =>
  Effect.gen(function* () {
    const { transaction } = yield* Store
    yield* transaction(transaction(addNote("one")))
    const guarded = outsideTransaction(Effect.succeed("ran"))
    expect(yield* guarded).toBe("ran")
    expect(Exit.isFailure(yield* Effect.exit(transaction(Effect.zipRight(addNote("two"), guarded))))).toBe(
      true,
    )
    expect(yield* notes).toEqual(["kept", "one"])
  }).pipe(open(":memory:", first)),
)

it.effect(
  "commits nothing of a body that goes on after the disk refused it, and spares half the reserve",
  () => {
    const file = scratchFile()
    return Effect.gen(function* () {
      const store = yield* Store
      yield* store.recover
      yield* store.sql`pragma max_page_count = 1`
      let runs = 0
      const body = Effect.all([
        Effect.sync(() => runs++),
        addNote("a"),
        Effect.exit(addNote(LONG)),
        addNote("b"),
      ])
      expect(Exit.isFailure(yield* Effect.exit(store.sparingReserve(store.transaction(body))))).toBe(true)
      expect([runs, yield* notes, store.trouble()?.kind]).toEqual([1, ["kept"], "unwritable"])
      expect(statSync(`${file}.reserve`).size).toBe(RESERVE_BYTES / 2)
      expect((yield* Effect.flip(store.requireDisk)).message).toContain("was not done")

      const waiting = yield* Effect.fork(untilStored(store.transaction(addNote(LONG))))
      yield* TestClock.adjust("1 minute")
      expect(statSync(`${file}.reserve`).size).toBe(0)
      yield* store.sql`pragma max_page_count = 1000`
      yield* TestClock.adjust("2 seconds")
      yield* Fiber.join(waiting)
      expect([yield* store.recover, store.trouble(), yield* notes]).toEqual([
        true,
        undefined,
        ["kept", "long "],
      ])
      expect(statSync(`${file}.reserve`).size).toBe(RESERVE_BYTES)
    }).pipe(open(file, first))
  },
)

for (const [what, suffixes] of [
  ["folder", undefined],
  ["file", [""]],
  ["log", ["-wal"]],
] as const)
  it.effect(
    `writes the database again when its ${what} is deleted in mid-transaction, and runs the body once`,
    () =>
      Effect.gen(function* () {
        const file = scratchFile()
        let runs = 0
        const remove = Effect.sync(() => {
          runs++
          for (const path of suffixes?.map((it) => file + it) ?? [dirname(file)])
            rmSync(path, { recursive: true })
        })
        yield* Effect.gen(function* () {
          const store = yield* Store
          yield* store.transaction(Effect.all([addNote("one"), remove, addNote("two")]))
          yield* store.sql`insert into notes values ('three')`
          expect([runs, store.timesDeleted(), store.trouble()]).toEqual([1, 1, undefined])
        }).pipe(open(file, first))
        expect(yield* open(file, first)(notes)).toEqual(["kept", "one", "two", "three"])
      }),
  )

it.effect("refuses to write once another file has taken the database's place, and keeps both", () =>
  Effect.gen(function* () {
    const [file, other] = [scratchFile(), scratchFile()]
    yield* open(other, first)(Effect.void)
    yield* Effect.gen(function* () {
      const store = yield* Store
      yield* store.transaction(addNote("one"))
      renameSync(other, file)
      expect(Exit.isFailure(yield* Effect.exit(store.transaction(addNote("two"))))).toBe(true)
      expect([store.trouble()?.kind, yield* store.recover]).toEqual(["replaced", false])
    }).pipe(open(file, first))
    const aside = readdirSync(dirname(file)).find((name) => name.includes("aside")) ?? ""
    expect(yield* open(join(dirname(file), aside), first)(notes)).toEqual(["kept", "one"])
    expect(yield* open(file, first)(notes)).toEqual(["kept"])
  }),
)
