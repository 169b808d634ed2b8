import { Store } from "@c3/core/store/Store"
import { linkLayer } from "@c3/ipc/link/Link"
import { makeBrokerWith } from "@c3/testkit/rigs/CoreBroker"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { claudeTables, makeSessionRepo } from "./SessionRepo.ts"

const withRow = Effect.fnUntraced(function* (memo) {
  const broker = yield* makeBrokerWith([{ layer: linkLayer, tables: [claudeTables] }])
  yield* broker.get(Store).sql`insert into claude_sessions values ('one', 7, ${memo})`
  return Effect.flatMap(broker.provide(makeSessionRepo), ({ open }) => open("one", 7))
})

it.scoped("reads every field that the released broker stored", () =>
  Effect.gen(function* () {
    const stored = {
      folder: "/home/me/.claude",
      conversation: "c",
      transcript: "/c.jsonl",
      offset: 10,
      since: 20,
      turn: { id: "p:10", promptId: "p", open: false, fromChat: true, mayGoOn: true },
      timers: [{ id: "cron", recurring: true }, { at: 30 }],
      unchecked: false,
      prompts: ["key"],
      waitingSince: 40,
    }
    const open = yield* withRow(JSON.stringify(stored))
    expect((yield* open).saved).toEqual(stored)
  }),
)

it.scoped("a session whose row cannot be read starts afresh, and replaces the row", () =>
  Effect.gen(function* () {
    const open = yield* withRow('{"offset":"far"}')
    const { saved, save } = yield* open
    expect(saved).toEqual({})
    saved.offset = 5
    yield* save
    expect((yield* open).saved).toEqual({ offset: 5 })
  }),
)

it.scoped("a save waits out a full disk", () =>
  Effect.gen(function* () {
    const broker = yield* makeBrokerWith([{ layer: linkLayer, tables: [claudeTables] }])
    const repo = yield* broker.provide(makeSessionRepo)
    const { saved, save } = yield* repo.open("one", 7)
    saved.offset = 5
    yield* broker.onFullDisk(save)
    expect(yield* repo.read("one")).toEqual({ offset: 5 })
  }),
)
