import { Array as Arrays, Clock, Context, Duration, Effect, Layer } from "effect"
import { Channels } from "../outbound/Channels.ts"
import { Outbox } from "../outbound/Outbox.ts"
import type { Arrival, ButtonTapped, MessageArrived } from "../ports/Channel.ts"
import { say } from "../ports/Content.ts"
import type { Message } from "../ports/Message.ts"
import type { Route } from "../ports/Route.ts"
import { type SessionState } from "../ports/SessionState.ts"
import { parseCardButton } from "../prompts/Cards.ts"
import { Routes } from "../routes/Routes.ts"
import { Commands } from "../runtime/Commands.ts"
import { Hooks } from "../runtime/Hooks.ts"
import { Sessions } from "../sessions/Sessions.ts"
import { Store } from "../store/Store.ts"
import type { Transaction } from "../store/Transaction.ts"
import { makeCardInput } from "./CardInput.ts"
import { makeCommandRunner } from "./CommandRunner.ts"
import { Delivery } from "./Delivery.ts"
import { type Located, makeEventReader, stopRequest } from "./EventInput.ts"
import { Inbox } from "./Inbox.ts"
import { QueueLimits } from "./QueueLimits.ts"
import { digestOf } from "./SeenRepo.ts"

declare module "../runtime/Hooks.ts" {
  interface HookEvents {
    /** New messages for a route's session have been committed, in this order. */
    readonly messagesStored: { readonly route: number; readonly messages: ReadonlyArray<Message> }
  }
}

export interface Cursor {
  readonly key: string
  readonly value: string
  /** The service has more waiting right behind this batch. */
  readonly more?: boolean
}

/** How long, and how many, messages are remembered to tell a repeat or an empty edit from news. */
const KEEP_SEEN = Duration.days(7)
const KEEP_SEEN_ROWS = 50_000
/** A backlog comes in pages. Waiting for the next one makes a few large turns in place of many small ones. */
const NEXT_PAGE_MS = 500
/** An edit of an older message counts only if c3 remembers the original, and so can tell that it changed. */
const RECENT_EDIT = Duration.hours(1)

/** Where everything from a channel enters. */
export class Intake extends Context.Tag("c3/core/Intake")<
  Intake,
  {
    /** Commits the batch and the cursor together. Only then may the channel tell its service that it has them. */
    readonly accept: (arrivals: ReadonlyArray<Arrival>, cursor?: Cursor) => Effect.Effect<void>
    /** Runs the chat commands that the last run left waiting, and reports those that it left unfinished. */
    readonly recover: Effect.Effect<void>
    /** Returns when no chat command is running. */
    readonly idle: Effect.Effect<void>
  }
>() {
  static readonly layer = Layer.scoped(
    Intake,
    Effect.suspend(() => makeIntake()),
  )
}

type Step = Effect.Effect<void, never, Transaction>

/** A file that an operator sent, with any words of their own. */
const isCaption = ({ typed, message }: MessageArrived): boolean =>
  !typed &&
  message.attachments !== undefined &&
  message.forwardedFrom === undefined &&
  message.sender.role === "operator"

const makeIntake = Effect.fnUntraced(function* () {
  const { sql, transaction, afterCommit, set, sparingReserve, trouble } = yield* Store
  const routes = yield* Routes
  const inbox = yield* Inbox
  const outbox = yield* Outbox
  const limits = yield* QueueLimits
  const delivery = yield* Delivery
  const commands = yield* Commands
  const channels = yield* Channels
  const hooks = yield* Hooks
  const cards = yield* makeCardInput
  const sessions = yield* Sessions
  const events = yield* makeEventReader
  const runner = yield* makeCommandRunner

  /**
   * Remembers new messages, and gives a test that each one passes once. Ids start again under a new bot, so a
   * known id is a repeat only if the rest agrees.
   */
  const noteNew = Effect.fnUntraced(function* (arrivals: ReadonlyArray<MessageArrived>) {
    const rows = arrivals.map(({ place, message }) => [
      place.channel,
      place.chat,
      message.id,
      routes.find(place)?.id,
      digestOf(message),
      message.sentAt,
    ])
    const news = yield* sql<{ key: string; rowid: number }>`
      insert into seen
      select value ->> 0, value ->> 1, value ->> 2, value ->> 3, value ->> 4, cast(value ->> 5 as integer)
      from jsonb_each(${JSON.stringify(rows)}) where true
      on conflict do update set digest = excluded.digest, at = excluded.at, route = excluded.route
        where digest <> excluded.digest or excluded.at > at
      returning route || ':' || message_id as key, rowid`
    if (news.some(({ rowid }) => rowid % 1000 === 0)) yield* forgetOldest
    const keys = new Set(news.map(({ key }) => key))
    return (route: Route, { id }: Message): boolean => keys.delete(`${route.id}:${id}`)
  })

  const forgetOldest = sql`delete from seen where rowid < (select max(rowid) from seen) - cast(${KEEP_SEEN_ROWS} as integer)`

  const changesAnything = Effect.fnUntraced(function* (route: Route, edit: Message) {
    // A channel may report a reaction as an edit.
    if (edit.sentAt - (edit.firstSentAt ?? edit.sentAt) > Duration.toMillis(RECENT_EDIT)) {
      const known =
        yield* sql`select 1 from seen where channel = ${route.channel} and chat = ${route.chat} and message_id = ${edit.id}`
      if (known.length === 0) return false
    }
    const changed = yield* sql`
      insert into seen values (${route.channel}, ${route.chat}, ${edit.id}, ${route.id}, ${digestOf(edit)}, ${Math.floor(edit.sentAt)})
      on conflict do update set digest = excluded.digest where digest <> excluded.digest
      returning 1`
    return changed.length > 0
  })

  /** The session whose running turn answers this message, if any. */
  const workingOn = (route: Route, { id }: Message): SessionState | undefined => {
    const session = sessions.holder(route.id)
    const askers = session?.working ? session.running?.askers : undefined
    return askers?.some((it) => it.route === route.id && it.messages.includes(id)) ? session : undefined
  }

  const takesFiles = (line: string): boolean => commands.parse(line)?.command.takesFiles === true

  const shortcutFor = Effect.fnUntraced(function* (route: Route, message: Message) {
    for (const shortcut of message.sender.role === "operator" ? commands.shortcuts() : []) {
      const line = yield* shortcut(route, message)
      if (line !== undefined) return line
    }
    return undefined
  })

  const store = Effect.fnUntraced(
    function* (arrivals: ReadonlyArray<Arrival>, cursor: Cursor | undefined) {
      const isNew = yield* noteNew(
        arrivals.filter((it): it is MessageArrived => it.kind === "message" && !it.message.edited),
      )
      // A run of ordinary messages goes in with one statement.
      const run: Array<Located> = []
      const added = new Map<number, { readonly messages: Array<Message>; readonly expectMoreMs: number }>()
      const flush = Effect.suspend(() => inbox.addAll(run.splice(0)))
      const storeCommand = Effect.fnUntraced(function* (route: number, message: Message, line: string) {
        const { attachments, ...bare } = message
        const urgent = message.stops ?? commands.parse(line)?.command.urgent
        const withFiles = takesFiles(line) && attachments?.length && message.sender.role === "operator"
        yield* flush
        if (withFiles) yield* inbox.add(route, [{ ...message, command: line, text: "" }], "command")
        else yield* inbox.add(route, [{ ...bare, text: line }], urgent ? "urgent" : "command")
        yield* runner.wake(route)
      })
      const storeRow = ({ route, message, isCommand }: Located, expectMoreMs = 0): Step => {
        if (isCommand) return storeCommand(route, message, message.text)
        run.push({ route, message, isCommand })
        const messages = added.get(route)?.messages ?? []
        messages.push(message)
        added.set(route, { messages, expectMoreMs })
        return Effect.void
      }

      const storeEdit = Effect.fnUntraced(function* (route: Route, arrival: MessageArrived) {
        const { message, typed, expectMoreMs } = arrival
        if (!(yield* changesAnything(route, message))) return
        if (typed ? commands.parse(message.text) : isCaption(arrival) && takesFiles(message.text)) {
          const content = say("An edit never runs a command. Send it as a new message.")
          return yield* outbox.post(route.id, content, { priority: "notice", replyTo: message.id })
        }
        yield* flush
        if (yield* inbox.replace(route.id, message)) return
        const session = message.sender.role === "operator" ? workingOn(route, message) : undefined
        if (session)
          yield* storeRow({ route: route.id, message: stopRequest(message, session), isCommand: true })
        yield* storeRow({ route: route.id, message, isCommand: false }, expectMoreMs)
      })

      /** A reply, or words in a DM, may answer a card or stand for a command. */
      const storeAddressed = Effect.fnUntraced(function* (
        route: Route,
        { message, expectMoreMs }: MessageArrived,
      ) {
        if (message.replyTo && (yield* cards.reply(route, message))) return
        const line = yield* shortcutFor(route, message)
        if (line !== undefined) return yield* storeCommand(route.id, message, line)
        yield* storeRow({ route: route.id, message, isCommand: false }, expectMoreMs)
      })

      /** A caption may be a command, which then gets the files of its whole album. */
      const storeCaption = Effect.fnUntraced(function* (
        route: Route,
        { message, expectMoreMs }: MessageArrived,
      ) {
        yield* flush
        const album = message.album === undefined ? [] : yield* inbox.album(route.id, message.album)
        const earlier = album.find((row) => row.message.command !== undefined)?.message
        const isAddressed = message.replyTo !== undefined || route.kind === "dm"
        const line =
          earlier?.command ??
          (commands.parse(message.text)
            ? message.text
            : isAddressed
              ? yield* shortcutFor(route, message)
              : undefined)
        if (line === undefined || !takesFiles(line))
          return yield* storeRow({ route: route.id, message, isCommand: false }, expectMoreMs)
        const others = [...album.map((row) => row.message), ...(earlier ? [message] : [])]
        const captions = others.flatMap(({ text }) => text || [])
        const files = [...album.map((row) => row.message), message].flatMap(
          ({ attachments = [] }) => attachments,
        )
        const attachments = Arrays.dedupeWith(files, (one, other) => one.fileId === other.fileId)
        yield* inbox.remove(album)
        yield* storeCommand(
          route.id,
          { ...(earlier ?? message), attachments },
          [line, ...captions].join("\n\n"),
        )
      })

      const storeMessage = (arrival: MessageArrived): Step => {
        const { place, message, typed, expectMoreMs } = arrival
        const route = routes.find(place) as Route
        if (message.edited) return storeEdit(route, arrival)
        if (!isNew(route, message)) return Effect.void
        if (typed && commands.parse(message.text)) return storeCommand(route.id, message, message.text)
        if (typed && (message.replyTo ?? route.kind === "dm")) return storeAddressed(route, arrival)
        if (isCaption(arrival)) return storeCaption(route, arrival)
        return storeRow({ route: route.id, message, isCommand: false }, expectMoreMs)
      }

      const storeTap = Effect.fnUntraced(function* (tap: ButtonTapped) {
        const [row, toast] = parseCardButton(tap.data)
          ? [undefined, yield* cards.tap(tap)]
          : yield* events.readTap(tap)
        if (row) yield* storeRow(row)
        yield* afterCommit(channels.of(tap).toast(tap.tapId, toast))
      })

      for (const arrival of arrivals)
        if (arrival.kind === "message") yield* storeMessage(arrival)
        else if (arrival.kind === "tap") yield* storeTap(arrival)
        else {
          const row = yield* events.readEvent(arrival)
          if (!row) continue
          if (arrival.event.kind === "poll") {
            yield* flush
            yield* events.dropOlderCounts(row.route, arrival.event.pollId)
          }
          yield* storeRow(row)
        }
      yield* flush
      yield* limits.enforceCount(...added.keys())
      if (added.size > 0)
        yield* cards.remind(
          new Map([...added].map(([route, { messages }]) => [route, messages.at(-1) as Message])),
        )
      if (cursor) yield* set(cursor.key, cursor.value)
      for (const [route, { messages, expectMoreMs }] of added) {
        yield* afterCommit(hooks.emit("messagesStored", { route, messages }))
        yield* delivery.arrived(
          route,
          messages.length,
          Math.max(expectMoreMs, cursor?.more ? NEXT_PAGE_MS : 0),
        )
      }
    },
    transaction,
    Effect.onError(() => delivery.withdraw),
  )

  yield* hooks.on("housekeeping", () =>
    Effect.flatMap(
      Clock.currentTimeMillis,
      (now) => sql`delete from seen where at < ${now - Duration.toMillis(KEEP_SEEN)}`,
    ),
  )

  return Intake.of({
    accept: Effect.fnUntraced(
      function* (arrivals, cursor) {
        for (const arrival of arrivals)
          if (arrival.kind === "message" && !routes.find(arrival.place)) yield* routes.ensure(arrival.place)
        yield* store(arrivals, cursor)
      },
      (accepting, arrivals) =>
        Effect.onError(sparingReserve(accepting), () =>
          trouble()
            ? hooks.emit("notStored", { arrivals: arrivals.filter((it) => it.kind === "message") })
            : Effect.void,
        ),
    ),
    recover: runner.recover,
    idle: runner.idle,
  })
})
