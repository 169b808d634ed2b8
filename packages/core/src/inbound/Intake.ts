// Where everything from a channel enters.
import { Array as Arrays, Clock, Context, Duration, Effect, Layer } from "effect"
import { Channels } from "../outbound/Channels.ts"
import { Outbox } from "../outbound/Outbox.ts"
import type { Arrival, ButtonTapped, MessageArrived } from "../ports/Channel.ts"
import { say } from "../ports/Content.ts"
import type { Message } from "../ports/Message.ts"
import type { Route, RouteId } from "../ports/Route.ts"
import type { SessionState } from "../ports/SessionState.ts"
import { parseCardButton } from "../prompts/CardButtons.ts"
import { Routes } from "../routes/Routes.ts"
import { Commands } from "../runtime/Commands.ts"
import { Hooks } from "../runtime/Hooks.ts"
import { OtherMachines, type Relay } from "../sessions/OtherMachines.ts"
import { Sessions } from "../sessions/Sessions.ts"
import { Store } from "../store/Store.ts"
import type { Transaction } from "../store/Transaction.ts"
import { makeCardInput } from "./CardInput.ts"
import { makeCommandRunner } from "./CommandRunner.ts"
import { Delivery } from "./Delivery.ts"
import { type Located, makeEventReader, stopRequest } from "./EventInput.ts"
import { InboxRepo } from "./InboxRepo.ts"
import { makePreparationRunner } from "./PreparationRunner.ts"
import { QueueLimits } from "./QueueLimits.ts"
import { seenRepo } from "./SeenRepo.ts"

declare module "../runtime/Hooks.ts" {
  interface HookEvents {
    /** New messages for a route's session have been committed, in this order. */
    readonly messagesStored: { readonly route: RouteId; readonly messages: ReadonlyArray<Message> }
  }
}

interface Cursor {
  readonly key: string
  readonly value: string
  /** The service has more waiting right behind this batch. */
  readonly more?: boolean
}

/** A backlog comes in pages. Waiting for the next one makes a few large turns in place of many small ones. */
const NEXT_PAGE_MS = 500
/** An edit of an older message counts only if c3 remembers the original, and so can tell that it changed. */
const RECENT_EDIT = Duration.hours(1)

type Step = Effect.Effect<void, never, Transaction>

/** A file that an operator sent, with any words of their own. */
const isCaption = ({ typed, message }: MessageArrived): boolean =>
  !typed &&
  message.attachments !== undefined &&
  message.forwardedFrom === undefined &&
  message.sender.role === "operator"

const make = Effect.gen(function* () {
  const { sql, transaction, afterCommit, set, sparingReserve, trouble } = yield* Store
  const routes = yield* Routes
  const inbox = yield* InboxRepo
  const outbox = yield* Outbox
  const limits = yield* QueueLimits
  const delivery = yield* Delivery
  const commands = yield* Commands
  const channels = yield* Channels
  const hooks = yield* Hooks
  const cards = yield* makeCardInput
  const sessions = yield* Sessions
  const machines = yield* OtherMachines
  const seen = seenRepo(sql)
  const events = yield* makeEventReader(seen)
  const runner = yield* makeCommandRunner
  const preparing = yield* makePreparationRunner

  const changesAnything = Effect.fnUntraced(function* (route: Route, edit: Message) {
    // A channel may report a reaction as an edit.
    const isOld = edit.sentAt - (edit.firstSentAt ?? edit.sentAt) > Duration.toMillis(RECENT_EDIT)
    return (!isOld || (yield* seen.knows(route, edit.id))) && (yield* seen.addEdit(route, edit))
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

  /** False for what another machine takes, and for a repeat of what the hub has relayed. */
  const isForHere = (relay: Relay, arrival: Arrival): Effect.Effect<boolean, never, Transaction> => {
    if (arrival.kind !== "message" || arrival.key === undefined)
      return relay.divert ? Effect.negate(relay.divert(arrival)) : Effect.succeed(true)
    const { id } = routes.find(arrival.place) as Route
    return Effect.flatMap(Clock.currentTimeMillis, (now) => seen.addKey(`relay:${arrival.key}`, id, now))
  }

  const store = Effect.fnUntraced(
    function* (given: ReadonlyArray<Arrival>, cursor: Cursor | undefined) {
      const relay = machines.relay()
      // `Effect.filter` runs from the last to the first, and the first tap must win.
      const areHere = relay && (yield* Effect.forEach(given, (it) => isForHere(relay, it)))
      const arrivals = areHere ? given.filter((_, at) => areHere[at]) : given
      const isNew = yield* seen.addMessages(
        arrivals
          .filter((it): it is MessageArrived => it.kind === "message" && !it.message.edited)
          .map(({ place, message }) => [routes.find(place) as Route, message]),
      )
      // A run of ordinary messages goes in with one statement.
      const run: Array<Pick<Located, "route" | "message">> = []
      const added = new Map<RouteId, { readonly messages: Array<Message>; readonly expectMoreMs: number }>()
      const flush = Effect.suspend(() => inbox.addAll(run.splice(0)))
      const storeCommand = Effect.fnUntraced(function* (
        route: RouteId,
        message: Message,
        line = message.text,
      ) {
        const { attachments, ...bare } = message
        const urgent = message.stops ?? commands.parse(line)?.command.urgent
        const withFiles = takesFiles(line) && attachments?.length && message.sender.role === "operator"
        yield* flush
        if (withFiles) yield* inbox.add(route, [{ ...message, command: line, text: "" }], "command")
        else yield* inbox.add(route, [{ ...bare, text: line }], urgent ? "urgent" : "command")
        yield* runner.wake(route)
      })
      const storeRow = (route: RouteId, message: Message, expectMoreMs = 0): Step => {
        run.push({ route, message })
        const messages = added.get(route)?.messages ?? []
        messages.push(message)
        added.set(route, { messages, expectMoreMs })
        return Effect.void
      }
      const storeEvent = ({ route, message, isCommand }: Located): Step =>
        isCommand ? storeCommand(route, message) : storeRow(route, message)

      const storeEdit = Effect.fnUntraced(function* (route: Route, arrival: MessageArrived) {
        const { message, typed, expectMoreMs } = arrival
        if (!(yield* changesAnything(route, message)) && arrival.key === undefined) return
        if (typed ? commands.parse(message.text) : isCaption(arrival) && takesFiles(message.text)) {
          const content = say("An edit never runs a command. Send it as a new message.")
          return yield* outbox.post(route.id, content, { priority: "notice", replyTo: message.id })
        }
        yield* flush
        if (yield* inbox.replace(route.id, message)) return
        const session = message.sender.role === "operator" ? workingOn(route, message) : undefined
        if (session) yield* storeCommand(route.id, stopRequest(message, session))
        yield* storeRow(route.id, message, expectMoreMs)
      })

      /** A reply, or words in a DM, may answer a card or stand for a command. */
      const storeAddressed = Effect.fnUntraced(function* (route: Route, arrival: MessageArrived) {
        const { message, expectMoreMs } = arrival
        if (message.replyTo && (yield* cards.reply(route, message))) return
        const line = yield* shortcutFor(route, message)
        if (line !== undefined) return yield* storeCommand(route.id, message, line)
        yield* storeRow(route.id, message, expectMoreMs)
      })

      /** A caption may be a command, which then gets the files of its whole album. */
      const storeCaption = Effect.fnUntraced(function* (route: Route, arrival: MessageArrived) {
        const { message, expectMoreMs } = arrival
        yield* flush
        const album = message.album === undefined ? [] : yield* inbox.album(route.id, message.album)
        const earlier = album.find((row) => row.message.command !== undefined)?.message
        const isAddressed = message.replyTo !== undefined || route.kind === "dm"
        let line = earlier?.command ?? (commands.parse(message.text) && message.text)
        if (line === undefined && isAddressed) line = yield* shortcutFor(route, message)
        if (line === undefined || !takesFiles(line)) return yield* storeRow(route.id, message, expectMoreMs)
        const others = album.map((row) => row.message)
        const captions = (earlier ? [...others, message] : others).flatMap(({ text }) => text || [])
        const files = [...others, message].flatMap(({ attachments = [] }) => attachments)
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
        if (!isNew(route, message) && arrival.key === undefined) return Effect.void
        if (typed && commands.parse(message.text)) return storeCommand(route.id, message)
        if (typed && (message.replyTo ?? route.kind === "dm")) return storeAddressed(route, arrival)
        if (isCaption(arrival)) return storeCaption(route, arrival)
        return storeRow(route.id, message, expectMoreMs)
      }

      const storeTap = Effect.fnUntraced(function* (tap: ButtonTapped) {
        const [row, toast] = parseCardButton(tap.data)
          ? [undefined, yield* cards.tap(tap)]
          : yield* events.readTap(tap)
        if (row) yield* storeEvent(row)
        yield* afterCommit(channels.of(tap).toast(tap.tapId, toast))
      })

      for (const arrival of arrivals)
        if (arrival.kind === "message") {
          // An ordinary message has no step to run, and this loop runs for each one of a backlog.
          const step = storeMessage(arrival)
          if (step !== Effect.void) yield* step
        } else if (arrival.kind === "tap") yield* storeTap(arrival)
        else {
          const row = yield* events.readEvent(arrival)
          if (!row) continue
          if (arrival.event.kind === "poll") {
            yield* flush
            yield* inbox.dropPollResults(row.route, arrival.event.pollId)
          }
          yield* storeEvent(row)
        }
      yield* flush
      yield* limits.enforceCount(...added.keys())
      if (added.size > 0) yield* cards.remind((route) => added.get(route)?.messages.at(-1))
      if (cursor) yield* set(cursor.key, cursor.value)
      const nextPageMs = cursor?.more ? NEXT_PAGE_MS : 0
      for (const [route, { messages, expectMoreMs }] of added) {
        yield* afterCommit(hooks.emit("messagesStored", { route, messages }))
        yield* delivery.arrived(route, messages.length, Math.max(expectMoreMs, nextPageMs))
      }
    },
    transaction,
    Effect.onError(() => delivery.withdraw),
  )

  yield* hooks.on("housekeeping", () => seen.deleteOld)

  return {
    /** Commits the batch and the cursor together. Only then may the channel tell its service that it has them. */
    accept: Effect.fnUntraced(
      function* (arrivals: ReadonlyArray<Arrival>, cursor?: Cursor) {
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
    /** Resumes the commands and preparations that the last run left waiting, and reports unfinished commands. */
    recover: Effect.zipRight(runner.recover, preparing.recover),
    /** Returns when no chat command is running. */
    idle: runner.idle,
  }
})

export class Intake extends Context.Tag("c3/core/Intake")<Intake, Effect.Effect.Success<typeof make>>() {
  static readonly layer = Layer.scoped(Intake, make)
}
