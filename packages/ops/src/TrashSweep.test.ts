import { Hooks } from "@c3/core/runtime/Hooks"
import { Paths } from "@c3/core/runtime/Paths"
import { filesOf, listTrash, putInTrash, trashFolder } from "@c3/core/store/Trash"
import { makeBroker } from "@c3/testkit/rigs/CoreBroker"
import { expect, it } from "@effect/vitest"
import { Effect, TestClock } from "effect"
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { sweepTrash, watchTrash } from "./TrashSweep.ts"

const LIMIT = 100_000

const setUp = Effect.gen(function* () {
  const state = yield* Effect.acquireRelease(
    Effect.sync(() => mkdtempSync(join(tmpdir(), "c3-trash-"))),
    (path) => Effect.sync(() => rmSync(path, { recursive: true })),
  )
  const announced: Array<string> = []
  return {
    state,
    announced,
    /** `files` gives each path's size. */
    put: (what: string, files: Record<string, number>) => {
      const root = join(state, what)
      for (const [name, bytes] of Object.entries(files)) {
        mkdirSync(dirname(join(root, name)), { recursive: true })
        writeFileSync(join(root, name), Buffer.alloc(bytes))
      }
      return putInTrash({ state }, { what, move: readdirSync(root).map((name) => join(root, name)) })
    },
    /** Returns what is left. */
    sweepAfter: Effect.fnUntraced(function* (days: number, canTell = true) {
      yield* TestClock.adjust(`${days} days`)
      const announce = (leaving) =>
        Effect.sync(() => canTell && announced.push(...leaving.map(({ what }) => what)) > 0)
      yield* sweepTrash({ state }, announce, LIMIT)
      return (yield* listTrash({ state })).map(({ what }) => what).sort()
    }),
  }
})

it.scoped("keeps an entry for 30 days", () =>
  Effect.gen(function* () {
    const { put, sweepAfter, state } = yield* setUp
    yield* put("report", { "a.md": 10 })
    expect([yield* sweepAfter(29), yield* sweepAfter(1)]).toEqual([["report"], []])
    expect(readdirSync(trashFolder({ state }))).toEqual([])
  }),
)

it.scoped("over its size it first drops installed packages and caches, and keeps the rest", () =>
  Effect.gen(function* () {
    const { put, sweepAfter, announced, state } = yield* setUp
    const entry = yield* put("task", {
      "node_modules/x/y": LIMIT,
      "target/CACHEDIR.TAG": 1,
      "out/report.md": 10,
    })
    expect([yield* sweepAfter(1), yield* sweepAfter(10), announced]).toEqual([["task"], ["task"], []])
    expect(readdirSync(filesOf(entry))).toEqual(["out"])
    expect(yield* listTrash({ state })).toMatchObject([
      { names: ["out"], dropped: ["node_modules", "target"] },
    ])
  }),
)

it.scoped("then the largest entry goes, but only three days after someone was told", () =>
  Effect.gen(function* () {
    const { put, sweepAfter, announced } = yield* setUp
    yield* put("small", { "a.md": 10 })
    yield* put("video", { "a.mp4": LIMIT })
    expect([yield* sweepAfter(1, false), yield* sweepAfter(5, false)].flat()).toHaveLength(4)
    expect([yield* sweepAfter(1), yield* sweepAfter(2)].flat()).toHaveLength(4)
    expect([yield* sweepAfter(1), announced]).toEqual([["small"], ["video"]])
  }),
)

it.scoped("sweeps at housekeeping", () =>
  Effect.gen(function* () {
    const { state, put } = yield* setUp
    yield* put("old", { "a.md": 10 })
    yield* TestClock.adjust("31 days")
    const { provide, get } = yield* makeBroker
    yield* provide(Effect.provideService(watchTrash, Paths, { state }))
    yield* get(Hooks).emit("housekeeping", undefined)
    yield* Effect.promise(() => expect.poll(() => readdirSync(trashFolder({ state }))).toEqual([]))
  }),
)
