import { Inbox } from "@c3/core/inbound/Inbox"
import { type Tables } from "@c3/core/ports/Tables"
import { Hooks } from "@c3/core/runtime/Hooks"
import { Sessions } from "@c3/core/sessions/Sessions"
import { Store } from "@c3/core/store/Store"
import { isAlive } from "@c3/util/Processes"
import { Effect, Struct } from "effect"
import type { Timer } from "./Timers.ts"

export const claudeTables: Tables = {
  owner: "claude",
  steps: [
    ["create table claude_sessions (id text primary key, pid integer not null, memo text not null) strict"],
  ],
  restore: ({ replaceRows }) => replaceRows("claude_sessions"),
}

/** What the next broker needs to pick a session up in mid-turn. Stored as JSON, so new fields must be optional. */
export interface Memo {
  conversation?: string | undefined
  transcript?: string | undefined
  /** Claude Code's config folder, for finding the transcript. */
  folder?: string
  /** Everything before this byte of the transcript has been reported. */
  offset?: number
  /** Turns that started before this time are not to be reported. */
  since?: number
  turn?:
    | {
        readonly id: string
        readonly promptId?: string
        readonly open: boolean
        readonly fromChat: boolean
        /** It has ended, and a Stop hook may still send it round again. */
        readonly mayGoOn?: boolean
      }
    | undefined
  timers?: ReadonlyArray<Timer>
  unchecked?: boolean
  /** The keys of the open prompts. */
  prompts?: ReadonlyArray<string>
  /** When the dialog that is on the screen appeared. */
  waitingSince?: number | undefined
}

interface Stored {
  readonly id: string
  readonly memo: string
}

export interface StoredMemo {
  readonly memo: Memo
  readonly save: Effect.Effect<void>
}

export const makeMemos = Effect.gen(function* () {
  const { sql } = yield* Store
  const inbox = yield* Inbox
  const sessions = yield* Sessions
  yield* (yield* Hooks).on(
    "housekeeping",
    Effect.fnUntraced(function* () {
      for (const { id, pid } of yield* sql<{ id: string; pid: number }>`select id, pid from claude_sessions`)
        if (!isAlive(pid) && !sessions.get(id)) yield* sql`delete from claude_sessions where id = ${id}`
    }),
  )

  /** A push stays in the host's queue when its adapter dies, so the next adapter reads on for receipt and answer. */
  const inherit = Effect.fnUntraced(function* (id: string, pid: number): Effect.fn.Return<Memo> {
    for (const earlier of yield* sql<Stored>`select id, memo from claude_sessions where pid = ${pid}`) {
      if (sessions.get(earlier.id)?.port || !(yield* inbox.passOffers(earlier.id, id))) continue
      return Struct.pick(
        JSON.parse(earlier.memo) as Memo,
        "conversation",
        "transcript",
        "offset",
        "since",
        "turn",
      )
    }
    return {}
  })

  /** Opens the memo of a session, by its id and the host's pid. */
  const open = Effect.fnUntraced(function* (id: string, pid: number): Effect.fn.Return<StoredMemo> {
    const [row] = yield* sql<Stored>`select id, memo from claude_sessions where id = ${id}`
    let stored = row?.memo ?? "{}"
    const memo = row ? (JSON.parse(stored) as Memo) : yield* inherit(id, pid)
    const save = Effect.gen(function* () {
      const text = JSON.stringify(memo)
      if (text === stored) return
      yield* sql`insert or replace into claude_sessions values (${id}, ${pid}, ${text})`
      stored = text
    })
    return { memo, save }
  })

  return { open }
})

export type Memos = Effect.Effect.Success<typeof makeMemos>
