import { count } from "@c3/util/Text"
// Brings a backup up to date with the database that it replaces, since the chats and the hosts do not go back in time.
import { Effect } from "effect"
import { type AnyRow as Row, type Restore, type Run, type SqlValue } from "../ports/Tables.ts"

/** How far counters jump when nothing says how far they had got. Old buttons name things by their numbers. */
const COUNTER_JUMP = 1000

/** Adds the routes that the backup lacks, and moves its counters past every number that has been given out. */
export const beginRestore = Effect.fnUntraced(function* (run: Run, replaced: Run | undefined, now: number) {
  const current: Run = replaced ?? (() => Effect.succeed([]))
  const insert: Restore["insert"] = (table, row) => {
    const columns = Object.keys(row)
    const text = `insert or ignore into ${table} (${columns.join()}) values (${columns.map(() => "?").join()}) returning *`
    return Effect.map(run<Row>(text, Object.values(row)), ([stored]) => stored)
  }
  const routes = new Map<SqlValue, number>()
  for (const route of yield* current<Row>("select * from routes")) {
    const { id = null, channel = null, chat = null, thread = null } = route
    const [known] = yield* run<Row>("select id from routes where (channel, chat, thread) = (?, ?, ?)", [
      channel,
      chat,
      thread,
    ])
    const stored =
      known ?? (yield* insert("routes", route)) ?? (yield* insert("routes", { ...route, id: null }))
    routes.set(id, Number(stored?.id))
  }
  const counted = yield* run<{ name: string }>(
    "select name from sqlite_schema where sql like '%autoincrement%'",
  )
  for (const { name } of counted) {
    const read = (database: Run): Effect.Effect<number> =>
      Effect.map(
        database<{ seq: number }>("select seq from sqlite_sequence where name = ?", [name]),
        ([row]) => row?.seq ?? 0,
      )
    const seq = replaced
      ? Math.max(yield* read(run), yield* read(replaced))
      : (yield* read(run)) + COUNTER_JUMP
    yield* run("delete from sqlite_sequence where name = ?", [name])
    yield* run("insert into sqlite_sequence values (?, cast(? as integer))", [name, seq])
  }
  const routeOf: Restore["routeOf"] = (route) => routes.get(route) ?? null
  const carryRows = Effect.fnUntraced(function* (table: string, where = "true") {
    for (const row of yield* current<Row>(`select * from ${table} where ${where}`))
      yield* insert(table, "route" in row ? { ...row, route: routeOf(row.route ?? null) } : row)
  })
  return {
    run,
    current,
    insert,
    now,
    routeOf,
    carryRows,
    replaceRows: (table) => Effect.zipRight(run(`delete from ${table}`), carryRows(table)),
    keepOnlyIfOn: Effect.fnUntraced(function* ({ key }) {
      const on = yield* current<Row>("select route from route_settings where key = ?", [key])
      yield* run(
        "delete from route_settings where key = ? and route not in (select value from json_each(?))",
        [key, JSON.stringify(on.map(({ route = null }) => routeOf(route)))],
      )
    }),
    isSamePost: Effect.fnUntraced(function* (id) {
      const [{ stored_at = null } = {}] = yield* current<Row>("select stored_at from outbox where id = ?", [
        id,
      ])
      return (yield* run("select 1 from outbox where id = ? and stored_at = ?", [id, stored_at])).length > 0
    }),
  } satisfies Restore
})

/** A message that waited only in the backup has probably been answered since, so it waits for the person's word. */
const carryInbox = Effect.fnUntraced(function* ({ run, current, insert, routeOf, now }: Restore) {
  yield* run("delete from inbox where state not in ('queued', 'aside')")
  const waiting = yield* current<Row>("select * from inbox order by id")
  for (const { route = null, message_id = null, stored_at = null } of waiting)
    yield* run("delete from inbox where route = ? and message_id = ? and stored_at = ?", [
      routeOf(route),
      message_id,
      stored_at,
    ])
  const aside = yield* run<{ route: number }>(
    "update inbox set state = 'aside', aside_at = ?, token = 'restored', offered_to = null where state = 'queued' returning route",
    [now],
  )
  for (const row of waiting)
    yield* insert("inbox", { ...row, id: null, route: routeOf(row.route ?? null), offered_to: null })
  const names = yield* run<{ name: string }>(
    "select name from routes where id in (select value from json_each(?))",
    [JSON.stringify(aside.map(({ route }) => route))],
  )
  return aside.length === 0
    ? []
    : [
        `${count(aside.length, "message")} waited in the backup and may have been answered since. To deliver them, run:`,
        ...names.map(({ name }) => `  c3 queue restore ${JSON.stringify(name)}`),
      ]
})

const carryOutbox = Effect.fnUntraced(function* ({ run, current, insert, routeOf }: Restore) {
  // Whatever was unsent then may have been posted since.
  yield* run("update outbox set unknown_sends = 1 where message_id is null")
  for (const row of yield* current<Row>("select * from outbox order by id")) {
    const { id = null, stored_at = null } = row
    const copy = { ...row, route: routeOf(row.route ?? null) }
    const [twin] = yield* run("select 1 from outbox where id = ? and stored_at = ?", [id, stored_at])
    // An update keeps what refers to the row.
    if (twin)
      yield* run(
        `update outbox set (${Object.keys(copy).join()}) = (${Object.keys(copy)
          .map(() => "?")
          .join()}) where id = ?`,
        [...Object.values(copy), id],
      )
    else if (!(yield* insert("outbox", copy)) && row.message_id === null)
      yield* insert("outbox", { ...copy, id: null, first_part: null })
  }
})

/** Spending since the backup still counts against the budget, and a turn that runs now still needs its answer. */
const carryTurns = Effect.fnUntraced(function* ({ run, current, insert, routeOf }: Restore) {
  yield* run("update turns set outcome = 'interrupted', ended_at = started_at where outcome is null")
  for (const turn of yield* current<Row>("select * from turns order by id")) {
    const { id = null, session = null, started_at = null } = turn
    yield* run("delete from turns where id = ? and session = ? and started_at = ?", [id, session, started_at])
    const copy = { ...turn, route: routeOf(turn.route ?? null) }
    const stored = (yield* insert("turns", copy)) ?? (yield* insert("turns", { ...copy, id: null }))
    if (!stored) continue
    for (const entry of yield* current<Row>("select * from turn_entries where turn = ? order by id", [id]))
      yield* insert("turn_entries", {
        ...entry,
        id: null,
        turn: stored.id ?? null,
        route: routeOf(entry.route ?? null),
      })
  }
})

export const restoreCore = Effect.fnUntraced(function* (restore: Restore) {
  const { run, current } = restore
  const lines = yield* carryInbox(restore)
  yield* carryOutbox(restore)
  yield* carryTurns(restore)
  // An old verdict must not answer a call of today.
  yield* run("delete from prompts where state <> 'closed'")
  for (const table of ["sessions", "progress", "pictures"]) yield* restore.replaceRows(table)
  for (const table of ["prompts", "seen", "attachments", "resumes"]) yield* restore.carryRows(table)
  for (const { key = null, value = null } of yield* current<Row>("select * from state"))
    yield* run("insert or replace into state values (?, ?)", [key, value])
  yield* restore.keepOnlyIfOn({ key: "mirror" })
  return lines
})
