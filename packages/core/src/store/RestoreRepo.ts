// Brings a backup up to date with the database that it replaces, since the chats and the hosts do not go back in time.
import { count } from "@c3/util/Text"
import { Effect } from "effect"
import { OutboxId } from "../ports/Content.ts"
import { RouteId } from "../ports/Route.ts"
import type { AnyRow as Row, Restore, Run, SqlValue } from "../ports/Tables.ts"
import { hasRows, idsOf, textsOf } from "./Rows.ts"

/** How far counters jump when nothing says how far they had got. Old buttons name things by their numbers. */
const COUNTER_JUMP = 1000

/** The row, with its route's id in the backup. */
const rerouted = (routeOf: Restore["routeOf"], row: Row): Row =>
  "route" in row ? { ...row, route: routeOf(row.route ?? null) } : row

const placeholders = (row: Row): string => Object.keys(row).fill("?").join()

/** Adds the routes that the backup lacks, and moves its counters past every number that has been given out. */
export const beginRestore = Effect.fnUntraced(function* (run: Run, replaced: Run | undefined, now: number) {
  const current: Run = replaced ?? (() => Effect.succeed([]))
  const insert: Restore["insert"] = (table, row) => {
    const text = `insert or ignore into ${table} (${Object.keys(row).join()}) values (${placeholders(row)}) returning *`
    return Effect.map(run<Row>(text, Object.values(row)), ([stored]) => stored)
  }
  const routes = new Map<SqlValue, RouteId>()
  for (const route of yield* current<Row>("select * from routes")) {
    const { id = null, channel = null, chat = null, thread = null } = route
    const address = [channel, chat, thread]
    const [known] = yield* run<Row>(
      "select id from routes where (channel, chat, thread) = (?, ?, ?)",
      address,
    )
    const stored =
      known ?? (yield* insert("routes", route)) ?? (yield* insert("routes", { ...route, id: null }))
    routes.set(id, RouteId.make(Number(stored?.id)))
  }
  for (const { name = null } of yield* run<Row>(
    "select name from sqlite_schema where sql like '%autoincrement%'",
  )) {
    const text = "select seq from sqlite_sequence where name = ?"
    const [[own], [other]] = [yield* run<Row>(text, [name]), yield* current<Row>(text, [name])]
    const last = Number(own?.seq ?? 0)
    const seq = replaced ? Math.max(last, Number(other?.seq ?? 0)) : last + COUNTER_JUMP
    yield* run("delete from sqlite_sequence where name = ?", [name])
    yield* run("insert into sqlite_sequence (name, seq) values (?, cast(? as integer))", [name, seq])
  }
  const routeOf: Restore["routeOf"] = (route) => routes.get(route) ?? null
  const carryRows = Effect.fnUntraced(function* (table: string, where = "true") {
    for (const row of yield* current<Row>(`select * from ${table} where ${where}`))
      yield* insert(table, rerouted(routeOf, row))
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
      const [row] = yield* current<Row>("select stored_at from outbox where id = ?", [id])
      return yield* hasRows(
        run("select 1 from outbox where id = ? and stored_at = ?", [id, row?.stored_at ?? null]),
      )
    }),
  } satisfies Restore
})

/** A message that waited only in the backup has probably been answered since, so it waits for the person's word. */
const carryInbox = Effect.fnUntraced(function* ({ run, current, insert, routeOf, now }: Restore) {
  yield* run("delete from inbox where state not in ('queued', 'aside')")
  const waiting = yield* current<Row>("select * from inbox order by id")
  const deleteCopy = "delete from inbox where route = ? and message_id = ? and stored_at = ?"
  for (const { route = null, message_id = null, stored_at = null } of waiting)
    yield* run(deleteCopy, [routeOf(route), message_id, stored_at])
  const setAside = `
    update inbox set state = 'aside', aside_at = ?, token = 'restored', offered_to = null
    where state = 'queued' returning route as id`
  const aside = yield* idsOf(run(setAside, [now]))
  for (const row of waiting) yield* insert("inbox", { ...rerouted(routeOf, row), id: null, offered_to: null })
  if (aside.length === 0) return []
  const named = run("select name as text from routes where id in (select value from json_each(?))", [
    JSON.stringify(aside),
  ])
  return [
    `${count(aside.length, "message")} waited in the backup and may have been answered since. To deliver them, run:`,
    ...(yield* textsOf(named)).map((name) => `  c3 queue restore ${JSON.stringify(name)}`),
  ]
})

const carryOutbox = Effect.fnUntraced(function* ({ run, current, insert, routeOf, isSamePost }: Restore) {
  // Whatever was unsent then may have been posted since.
  yield* run("update outbox set unknown_sends = 1 where message_id is null")
  for (const row of yield* current<Row>("select * from outbox order by id")) {
    const copy = rerouted(routeOf, row)
    // An update keeps what refers to the row.
    const update = `update outbox set (${Object.keys(copy).join()}) = (${placeholders(copy)}) where id = ?`
    if (yield* isSamePost(OutboxId.make(Number(row.id))))
      yield* run(update, [...Object.values(copy), Number(row.id)])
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
    const copy = rerouted(routeOf, turn)
    const stored = (yield* insert("turns", copy)) ?? (yield* insert("turns", { ...copy, id: null }))
    if (!stored) continue
    for (const entry of yield* current<Row>("select * from turn_entries where turn = ? order by id", [id]))
      yield* insert("turn_entries", { ...rerouted(routeOf, entry), id: null, turn: stored.id ?? null })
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
    yield* run("insert or replace into state (key, value) values (?, ?)", [key, value])
  yield* restore.keepOnlyIfOn({ key: "mirror" })
  return lines
})
