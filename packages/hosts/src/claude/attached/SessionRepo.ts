// Stores what the next broker needs to pick a Claude Code session up in mid-turn.
import { Facts } from "@c3/core/ports/Facts"
import { HostLink } from "@c3/core/ports/HostLink"
import type { Tables } from "@c3/core/ports/Tables"
import { Hooks } from "@c3/core/runtime/Hooks"
import { JsonColumn, rowsOf } from "@c3/core/store/Rows"
import { Store } from "@c3/core/store/Store"
import { untilStored } from "@c3/core/store/StoreFaults"
import { isAlive } from "@c3/util/Processes"
import { Effect, Schema, Struct } from "effect"
import { TrackedTodo } from "../protocol/Todos.ts"
import { Timer } from "./Timers.ts"

export const claudeTables: Tables = {
  owner: "claude",
  steps: [
    ["create table claude_sessions (id text primary key, pid integer not null, memo text not null) strict"],
  ],
  restore: ({ replaceRows }) => replaceRows("claude_sessions"),
}

const { Boolean: Flag, Number: Count, optional, String: Text } = Schema

const SavedState = Schema.partial(
  Schema.Struct({
    adapterPid: Count,
    conversation: Text,
    transcript: Text,
    /** Claude Code's config folder, for finding the transcript. */
    folder: Text,
    /** Everything before this byte of the transcript has been reported. */
    offset: Count,
    /** Turns that started before this time are not to be reported. */
    since: Count,
    /** `mayGoOn`: it has ended, but a Stop hook may still continue it. */
    turn: Schema.Struct({
      id: Text,
      promptId: optional(Text),
      open: Flag,
      fromChat: Flag,
      mayGoOn: optional(Flag),
    }),
    timers: Schema.Array(Timer),
    todos: Schema.Array(TrackedTodo),
    /** As the host last gave them. */
    facts: Facts,
    /** A command from chat that the host has been given. `seen`: a row after the byte `from` has named it. */
    command: Schema.Struct({ token: Text, name: Text, from: Count, seen: optional(Flag) }),
    /** It runs tools without asking. */
    unchecked: Flag,
    /** The keys of the open prompts. */
    prompts: Schema.Array(Text),
    /** When the dialog that is on the screen appeared. */
    waitingSince: Count,
  }),
).pipe(Schema.mutable)

export interface Saveable {
  readonly saved: typeof SavedState.Type
  /** Writes `saved`, if it has changed. It waits out a full disk, since a driver cannot take a step again. */
  readonly save: Effect.Effect<void>
}

const owners = rowsOf("claude_sessions", Schema.Struct({ id: Text, pid: Count }))
const states = rowsOf("claude_sessions", Schema.Struct({ id: Text, memo: JsonColumn(SavedState) }))

export const makeSessionRepo = Effect.gen(function* () {
  const [{ sql }, link, hooks] = yield* Effect.all([Store, HostLink, Hooks])
  const sessionOf = (id: string) => link.sessions("claude").find(({ info }) => info.id === id)

  yield* hooks.on(
    "housekeeping",
    Effect.fnUntraced(function* () {
      for (const { id, pid } of yield* owners.all(sql`select id, pid from claude_sessions`))
        if (!isAlive(pid) && !sessionOf(id)) yield* sql`delete from claude_sessions where id = ${id}`
    }),
  )

  /** A push stays in the host's queue when its adapter dies, so the next adapter reads on for receipt and answer. */
  const inherit = Effect.fnUntraced(function* (id: string, pid: number): Effect.fn.Return<Saveable["saved"]> {
    for (const earlier of yield* states.all(sql`select id, memo from claude_sessions where pid = ${pid}`))
      if (!sessionOf(earlier.id)?.port && (yield* link.passOffers(earlier.id, id)))
        return Struct.pick(
          earlier.memo,
          "conversation",
          "transcript",
          "offset",
          "since",
          "turn",
          "command",
          "todos",
        )
    return {}
  })

  const find = (id: string) => states.first(sql`select id, memo from claude_sessions where id = ${id}`)

  /** `pid` is the host's. */
  const open = Effect.fnUntraced(function* (id: string, pid: number): Effect.fn.Return<Saveable> {
    const row = yield* find(id)
    const saved = row?.memo ?? (yield* inherit(id, pid))
    let written = JSON.stringify(row?.memo ?? {})
    const save = Effect.gen(function* () {
      const text = JSON.stringify(saved)
      if (text === written) return
      yield* sql`insert or replace into claude_sessions (id, pid, memo) values (${id}, ${pid}, ${text})`
      written = text
    }).pipe(untilStored)
    return { saved, save }
  })

  return {
    open,
    read: (id: string): Effect.Effect<Saveable["saved"]> => Effect.map(find(id), (row) => row?.memo ?? {}),
  }
})
