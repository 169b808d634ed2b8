// Stores the Go C3's topics, resume records, backlog and offset.
import { InboxRepo } from "@c3/core/inbound/InboxRepo"
import { markSeen, wasSeen } from "@c3/core/inbound/SeenRepo"
import type { Message } from "@c3/core/ports/Message"
import { NO_THREAD, type Place, type Route, type RouteId } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { LAST_ATTACHED_AT, LAST_CWD } from "@c3/core/routes/RouteSettings"
import { configFile, Paths } from "@c3/core/runtime/Paths"
import { Store } from "@c3/core/store/Store"
import { RESUME_WINDOW } from "@c3/core/turns/Claims"
import { isSuperseded, saveResume } from "@c3/core/turns/ResumeRepo"
import { GENERAL } from "@c3/telegram/Chats"
import { CHANNEL, type Settings } from "@c3/telegram/Settings"
import { readText } from "@c3/util/JsonFile"
import { count } from "@c3/util/Text"
import { Clock, Duration, Effect, Option, Schema } from "effect"
import { existsSync, statSync } from "node:fs"
import { join } from "node:path"
import type { Imported, ImportRequest } from "./Api.ts"
import { type LastTopic, botOf, type GoConfig, readGoConfig } from "./GoConfig.ts"
import { type GoQueue, type GoRow, readGoQueues } from "./GoQueue.ts"

export const OFFSET_FILE = "telegram-offset.json"
/** After an idle week Telegram may number its updates afresh, and an old offset could then skip new ones. */
const OFFSET_LIFE = Duration.days(7)

const decodeOffset = Schema.decodeUnknownOption(
  Schema.parseJson(Schema.Struct({ highest_completed_update_id: Schema.NonNegativeInt })),
)

type Location = { readonly chat: number; readonly thread: number; readonly name?: string }

const placeOf = ({ groups, operators, topics }: Settings, { chat, thread, name }: Location): Place => {
  const whole = { channel: CHANNEL, chat, thread: NO_THREAD }
  const listed = topics.find((it) => it.chat === chat && it.thread === thread)?.name
  if (thread !== NO_THREAD && !(chat < 0 && thread === GENERAL))
    return { ...whole, thread, kind: "topic", name: listed || name || `topic-${thread}` }
  if (chat > 0) return { ...whole, kind: "dm", name: chat === operators[0] ? "dm" : `dm-${chat}` }
  return { ...whole, kind: "group", name: groups.find((it) => it.chat === chat)?.name ?? `group${chat}` }
}

/** Roles come from c3's own config. The Go web chat had its operator's id, so its rows go to that DM. */
const withRoles = ({ channel, rows }: GoQueue, own: GoConfig, guests: ReadonlyArray<number>): Array<GoRow> =>
  rows.map(({ message, ...row }) => {
    const { id } = message.sender
    const role = own.settings.operators.includes(id) && !guests.includes(id) ? "operator" : "member"
    const movedFrom = message.movedFrom ?? (channel === CHANNEL ? undefined : channel)
    return { ...row, message: { ...message, sender: { ...message.sender, role }, movedFrom } }
  })

const notesOn = (go: GoConfig, own: GoConfig): Array<string> => {
  const closed = own.settings.groups.filter(({ paired, open }) => paired && !open)
  const unpaired = go.settings.groups.filter(
    ({ paired, chat }) => paired && !own.settings.groups.some((it) => it.paired && it.chat === chat),
  )
  return [
    closed.length > 0 &&
      `Only operators can write to agents now. To let a group's other members do so, as the Go C3 did, add "open": true to it under channels.telegram.groups in mappings.json. Not open: ${closed.map(({ name }) => name).join(", ")}.`,
    go.guests.length > 0 &&
      `c3 has no guests: the ${count(go.guests.length, "guest")} in allowlist.guests got no rights.`,
    unpaired.length > 0 &&
      `These groups are not paired here, so their topics wait until you run \`c3 pair group\`: ${unpaired.map(({ name }) => name).join(", ")}.`,
    botOf(go.settings) !== botOf(own.settings) &&
      "The Go C3 used another bot, so the attachments of imported messages cannot be downloaded.",
  ].filter((note) => note !== false)
}

const marker = ({ key }: GoRow): string => `import:row:${key}`

const isLater = (one: Message, other: Message): boolean =>
  one.sentAt > other.sentAt || (one.sentAt === other.sentAt && one.id > other.id)

/** The rows that neither an earlier import nor c3's own poller has brought in. */
const newRows = (place: Place, rows: ReadonlyArray<GoRow>) =>
  Effect.filter(
    rows,
    Effect.fnUntraced(function* (row) {
      const { message } = row
      if ((yield* (yield* Store).get(marker(row))) !== undefined) return false
      return message.edited || message.movedFrom !== undefined || !(yield* wasSeen(place, message))
    }),
  )

/** Stores the rows ahead of any newer ones that a running poller has queued. Needs a transaction. */
const storeRows = Effect.fnUntraced(function* (
  route: Place & { readonly id: RouteId },
  rows: ReadonlyArray<GoRow>,
  isAllowed: (row: GoRow) => boolean,
) {
  const { set } = yield* Store
  const inbox = yield* InboxRepo
  const messages = rows.filter(isAllowed).map(({ message }) => message)
  const newest = messages.reduce((best, it) => (best && isLater(best, it) ? best : it), messages[0])
  const newer = (yield* inbox.list(route.id, "queued")).filter(
    ({ token, message }) => newest && token === null && isLater(message, newest),
  )
  yield* inbox.remove(newer)
  yield* inbox.add(route.id, [...messages, ...newer.map(({ message }) => message)])
  const refused = rows.flatMap((row) => (isAllowed(row) ? [] : row.message))
  yield* inbox.add(route.id, refused, "aside")
  for (const row of rows) {
    const { message } = row
    yield* set(marker(row), "")
    // Telegram sends again what the Go broker had stored and not yet confirmed.
    if (message.movedFrom === undefined) yield* markSeen(route, message)
  }
})

/** Reads the Go C3's files, and stores in one transaction whatever is not here yet. */
export const applyImport = Effect.fn("applyImport")(function* ({ source, dryRun }: ImportRequest) {
  const store = yield* Store
  const routes = yield* Routes
  yield* store.requireDisk
  const now = yield* Clock.currentTimeMillis
  const ownFile = configFile(yield* Paths)
  const go = yield* readGoConfig(source.config)
  const own = existsSync(ownFile) ? yield* readGoConfig(ownFile) : go
  const backlog = yield* readGoQueues(source.queue)
  const offsetFile = join(source.state, OFFSET_FILE)
  const offsetText = yield* readText(offsetFile)
  const unreadable = [...go.unreadable, ...backlog.unreadable]
  const notes = notesOn(go, own)

  const place = (location: Location): Place => placeOf(go.settings, location)
  /** Undefined only in a dry run. */
  const routeOf = (location: Location): Route => routes.find(place(location)) as Route
  const onTelegram = ({ channel, chat }: LastTopic): boolean => channel === CHANNEL && chat !== 0
  const mappings = go.mappings.filter(onTelegram).toSorted((left, right) => right.usedAt - left.usedAt)
  const recent = go.resumes.filter(({ usedAt }) => usedAt > now - Duration.toMillis(RESUME_WINDOW))
  const resumes = recent.filter((it) => it.detached || onTelegram(it))
  const queues = backlog.queues.filter(({ rows }) => rows.length > 0)
  if (resumes.length < go.resumes.length)
    notes.push(
      `Left out ${count(go.resumes.length - resumes.length, "resume record")}: over 30 days old, or not for Telegram.`,
    )
  if (queues.some(({ channel }) => channel !== CHANNEL))
    notes.push("The web chat's backlog goes to the DM's queue.")

  const places = [...go.settings.topics, ...mappings, ...resumes.filter(onTelegram), ...queues].map(place)
  const fresh = places.filter((it) => it.kind === "topic" && !routes.find(it))
  if (!dryRun) yield* Effect.forEach(places, routes.ensure)

  const importMappings = Effect.gen(function* () {
    const newest = new Map(mappings.toReversed().map((it) => [JSON.stringify(place(it)), it]))
    const newer = [...newest.values()].filter(
      (it) => it.usedAt > (routes.setting(routeOf(it)?.id, LAST_ATTACHED_AT) ?? -1),
    )
    for (const it of dryRun ? [] : newer) {
      yield* routes.setSetting(routeOf(it).id, LAST_CWD, it.cwd)
      yield* routes.setSetting(routeOf(it).id, LAST_ATTACHED_AT, it.usedAt)
    }
    return newer.length
  })

  const importResumes = Effect.gen(function* () {
    const newer = yield* Effect.filter(resumes, (it) => isSuperseded(store.sql, it), { negate: true })
    for (const it of dryRun ? [] : newer)
      yield* saveResume(store.sql, { ...it, route: it.detached ? null : routeOf(it).id })
    return newer.length
  })

  const importBacklog = Effect.gen(function* () {
    const totals = { messages: 0, pendingVoice: 0, setAside: 0, alreadyHere: 0 }
    for (const queue of queues) {
      const rows = yield* newRows(place(queue), withRoles(queue, own, go.guests))
      const isOpen = own.settings.groups.some(({ chat, open }) => open && chat === queue.chat)
      const isAllowed = ({ message }: GoRow): boolean => isOpen || message.sender.role === "operator"
      if (rows.length > 0 && !dryRun) yield* storeRows(routeOf(queue), rows, isAllowed)
      totals.messages += rows.length
      totals.pendingVoice += rows.filter((row) => row.pendingVoice).length
      totals.setAside += rows.filter((row) => !isAllowed(row)).length
      totals.alreadyHere += queue.rows.length - rows.length
    }
    return totals
  })

  const importOffset = Effect.gen(function* () {
    if (offsetText === undefined) return null
    const saved = Option.getOrUndefined(decodeOffset(offsetText))?.highest_completed_update_id
    const bot = botOf(go.settings)
    if (saved === undefined)
      unreadable.push({ file: offsetFile, reason: "it has no highest_completed_update_id" })
    else if (bot === undefined) notes.push(`The offset was left out: ${source.config} names no bot.`)
    else if (now - statSync(offsetFile).mtimeMs > Duration.toMillis(OFFSET_LIFE))
      notes.push("The offset was left out: it is over a week old, and Telegram no longer has those updates.")
    else if (saved > 0 && saved >= Number((yield* store.get(`telegram:offset:${bot}`)) ?? 0)) {
      if (!dryRun) yield* store.set(`telegram:offset:${bot}`, String(saved + 1))
      return saved + 1
    }
    return null
  })

  const { totals, ...counts } = yield* store.transaction(
    Effect.all({
      mappings: importMappings,
      resumes: importResumes,
      totals: importBacklog,
      offset: importOffset,
    }),
  )
  const topics = new Set(fresh.map(({ chat, thread }) => `${chat}:${thread}`)).size
  return { topics, ...counts, ...totals, unreadable, unknownKeys: go.unknownKeys, notes } satisfies Imported
})
