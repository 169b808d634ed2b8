// The CLI's commands for queues. Looking at a queue should not start a broker, so with none they open the database.
import { afterPendingWork } from "@c3/util/EventLoop"
import { refuse } from "@c3/util/Refusal"
import { table } from "@c3/util/Table"
import { age, count } from "@c3/util/Text"
import { showTimestamp, zoneOf } from "@c3/util/Zone"
import { Clock, Effect, Schema } from "effect"
import { asListed, InboxRepo } from "../inbound/InboxRepo.ts"
import { Outbox } from "../outbound/Outbox.ts"
import { Message } from "../ports/Message.ts"
import { findByName } from "../routes/RouteLookup.ts"
import { Routes } from "../routes/Routes.ts"
import { phrase, toggle } from "../runtime/CliCommand.ts"
import { Lifecycle } from "../runtime/Lifecycle.ts"
import { operation, Report } from "../runtime/Operation.ts"
import { Store } from "../store/Store.ts"
import { lookUp } from "./NamedSubject.ts"

const QueuedRow = Schema.Struct({
  route: Schema.String,
  state: Schema.Literal("queued", "aside"),
  storedAt: Schema.Number,
  possibleRepeat: Schema.Boolean,
  message: Message,
})

const OneOrAll = Schema.Struct({ route: Schema.optional(Schema.String) })
const forOneOrAll = { params: { route: phrase("TOPIC") }, whenStopped: "offline" } as const

const chosen = Effect.fnUntraced(function* (name: string | undefined) {
  const all = (yield* Routes).all()
  return name === undefined ? all : [yield* findByName(all, name)]
})

const atomically = <A, E, R>(work: Effect.Effect<A, E, R>) =>
  Effect.flatMap(Store, (store) => store.transaction(work))

/** Decoding a long queue takes a while, so the event loop gets a turn after each page. */
const PAGE = 2000

const readQueued = Effect.fnUntraced(function* (name: string | undefined) {
  const inbox = yield* InboxRepo
  const rows: Array<typeof QueuedRow.Type> = []
  for (const route of yield* chosen(name))
    for (const state of ["aside", "queued"] as const)
      for (let skip = 0; ; skip += PAGE) {
        const page = yield* inbox.list(route.id, state, PAGE, skip)
        for (const row of page) {
          const { storedAt, possibleRepeat } = row
          rows.push({ route: route.name, state, storedAt, possibleRepeat, message: asListed(row) })
        }
        if (page.length > 0) yield* afterPendingWork
        if (page.length < PAGE) break
      }
  return rows
}, atomically)

/** A part that is not JSON is exported as text. */
const decodePart = Schema.decodeUnknownSync(Schema.Union(Schema.parseJson(), Schema.String))

const readUnsent = Effect.fnUntraced(function* (name: string | undefined) {
  const names = new Map((yield* chosen(name)).map((route) => [route.id, route.name]))
  return (yield* (yield* Outbox).unsent)
    .filter(({ route }) => names.has(route))
    .map(({ route, failure, part }) => ({ route: names.get(route), failure, part: decodePart(part) }))
})

const list = operation({
  name: "queue/list",
  summary: "List the queues that hold something",
  input: Schema.Struct({ name: Schema.optional(Schema.String) }),
  output: Report,
  run: Effect.fnUntraced(function* ({ name }) {
    // With no broker only core is loaded, so the answer would leave out an agent and its tasks.
    if (name !== undefined && (yield* Lifecycle).phase() === "closing")
      return yield* refuse("c3 is not running. Start it with: c3 start")
    const routes = yield* Routes
    const subject = name === undefined ? undefined : yield* lookUp(name, "queue")
    const queues = (yield* (yield* InboxRepo).tallies)
      .filter(({ route, queued, aside }) => queued + aside > 0 && (subject?.routes.includes(route) ?? true))
      .map(({ route, ...tally }) => ({ id: route, name: routes.get(route).name, ...tally }))
    const now = yield* Clock.currentTimeMillis
    const rows = queues.map((it) => [
      it.name,
      it.queued,
      it.oldestAt === null ? "" : age(now - it.oldestAt),
      it.aside,
    ])
    const lines = rows.length === 0 ? [] : table([["TOPIC", "QUEUED", "OLDEST", "SET ASIDE"], ...rows])
    return {
      text: [...lines, ...(subject?.below ?? [])].join("\n") || "Nothing is queued.",
      data: subject ? { queues, ...subject.json } : queues,
    }
  }),
  show: ({ text }) => text,
}).cli({
  name: "queue list",
  synonyms: ["queue"],
  details: "For an agent it adds the queued tasks.",
  params: { name: phrase("AGENT|TOPIC") },
  json: ({ data }) => data,
  whenStopped: "offline",
})

const show = operation({
  name: "queue/read",
  summary: "Print held messages, oldest first",
  input: OneOrAll,
  output: Schema.Array(QueuedRow),
  run: ({ route }) => readQueued(route),
}).cli({
  ...forOneOrAll,
  name: "queue show",
  json: true,
  show: (rows, _, caller) => {
    const zone = zoneOf(caller)
    const entries = rows.map(({ route, state, message: { sender, sentAt, text } }) => {
      const head = [route, sender.name, showTimestamp(sentAt, zone), state === "aside" && "set aside"]
      return `${head.filter(Boolean).join(" · ")}\n${text.replace(/^/gm, "  ")}`
    })
    return entries.join("\n\n") || "Nothing is queued."
  },
})

const exportLines = operation({
  name: "queue/export",
  summary: "Print held messages as JSON Lines",
  input: Schema.Struct({ ...OneOrAll.fields, unsent: Schema.optional(Schema.Boolean) }),
  output: Schema.String,
  run: Effect.fnUntraced(function* ({ route, unsent }) {
    const rows = unsent ? yield* readUnsent(route) : yield* readQueued(route)
    return rows.map((row) => JSON.stringify(row)).join("\n")
  }),
}).cli({
  ...forOneOrAll,
  name: "queue export",
  params: {
    ...forOneOrAll.params,
    unsent: toggle("unsent", "Export c3's own messages that are not posted instead"),
  },
  raw: true,
})

const restore = operation({
  name: "queue/restore",
  summary: "Bring back messages that were set aside",
  input: OneOrAll,
  output: Schema.Struct({ restored: Schema.Number }),
  run: Effect.fnUntraced(function* ({ route }: typeof OneOrAll.Type) {
    const inbox = yield* InboxRepo
    let restored = 0
    for (const { id } of yield* chosen(route)) {
      const rows = yield* inbox.list(id, "aside")
      yield* inbox.setState(rows, "queued")
      restored += rows.length
    }
    return { restored }
  }, atomically),
  show: ({ restored }) =>
    restored === 0 ? "Nothing is set aside." : `Restored ${count(restored, "message")}.`,
}).cli({ ...forOneOrAll, name: "queue restore" })

export const queueOperations = [list, show, exportLines, restore]
