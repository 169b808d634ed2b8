import { Clock, Effect } from "effect"
import { makeRouteFinder } from "../outbound/MessageRoutes.ts"
import type { ButtonTapped, EventArrived } from "../ports/Channel.ts"
import type { Message, MessageEvent, PollResult } from "../ports/Message.ts"
import { type SessionState } from "../ports/SessionState.ts"
import { Routes } from "../routes/Routes.ts"
import { buttonCommand } from "../runtime/Commands.ts"
import { Sessions } from "../sessions/Sessions.ts"
import { Store } from "../store/Store.ts"

/** From an operator, these interrupt the running turn. */
const STOP_REACTIONS = new Set(["👎", "🤮", "🤬"])

export const describePoll = ({ closed, voters, question, options }: PollResult, id: number): string =>
  [
    `[Poll ${closed ? "closed" : "so far"}, message ${id}, ${voters} voted] ${question}`,
    ...options.map(({ text, votes }) => `${text}: ${votes}`),
  ].join("\n")

const describe = (event: MessageEvent, id: number): string => {
  switch (event.kind) {
    case "reaction":
      return event.added.length > 0
        ? `[Reacted ${event.added.join(" ")} to message ${id}]`
        : `[Took back ${event.removed.join(" ")} from message ${id}]`
    case "tap":
      return `[Tapped a button on message ${id}] ${event.data}`
    case "poll":
      return describePoll(event, id)
  }
}

/** Turns the reaction or edit that asks for it into a request to stop the session's turn. */
export const stopRequest = (cause: Message, { info }: SessionState): Message => ({
  ...cause,
  text: "stop",
  stops: info.id,
})

export interface Located {
  readonly route: number
  readonly message: Message
  /** It is a chat command or a request to stop, not something for the session. */
  readonly isCommand: boolean
}

/** Turns what people do to a message into a row for that message's route. */
export const makeEventReader = Effect.gen(function* () {
  const { sql } = yield* Store
  const routeOf = yield* makeRouteFinder
  const sessions = yield* Sessions
  const routes = yield* Routes

  /** On a progress message it stops the session that is shown there, and on any other the route's holder. */
  const sessionToStop = Effect.fnUntraced(function* (route: number, messageId: number) {
    const [shown] = yield* sql<{ session: string }>`
      select session from progress where route = ${route} and message_id = ${messageId}`
    const session = shown ? sessions.get(shown.session) : sessions.holder(route)
    return session?.working && (session.route ?? session.info.reportsTo) === route ? session : undefined
  })

  /** Undefined when c3 no longer knows the message. */
  const readEvent = Effect.fnUntraced(function* (
    { channel, chat, messageId, sender, event }: EventArrived,
    thread?: number,
  ) {
    const route =
      (yield* routeOf({ channel, chat }, messageId)) ??
      (thread === undefined ? undefined : routes.find({ channel, chat, thread })?.id)
    if (route === undefined) return undefined
    const stops =
      event.kind === "reaction" &&
      sender.role === "operator" &&
      event.added.some((emoji) => STOP_REACTIONS.has(emoji))
    const target = stops ? yield* sessionToStop(route, messageId) : undefined
    const command = event.kind === "tap" ? buttonCommand(event.data) : undefined
    const text = command ?? describe(event, messageId)
    const message = { id: messageId, sender, event, text, sentAt: yield* Clock.currentTimeMillis }
    if (target) return { route, message: stopRequest(message, target), isCommand: true } satisfies Located
    return { route, message, isCommand: command !== undefined } satisfies Located
  })

  /** A tap on anything but a card. Gives the toast too. */
  const readTap = Effect.fnUntraced(function* (
    tap: ButtonTapped,
  ): Effect.fn.Return<readonly [Located | undefined, string]> {
    const { tapId, data, sender } = tap
    const command = buttonCommand(data)
    if (command && sender.role !== "operator") return [undefined, "Only an operator can use this button."]
    const located = yield* readEvent(
      { ...tap, kind: "event", event: { kind: "tap", tapId, data } },
      tap.thread,
    )
    if (!located)
      return [
        undefined,
        command ? `This button is too old. Send ${command}` : "This button is too old. Type your answer.",
      ]
    // One tap can arrive twice.
    const fresh = yield* sql`
      insert or ignore into seen values (${`tap:${tapId}`}, 0, 0, ${located.route}, '', ${located.message.sentAt}) returning 1`
    return [fresh.length > 0 ? located : undefined, command ? "" : "Sent"]
  })

  /** Each vote brings the whole count, so only the newest is worth a turn. */
  const dropOlderCounts = (route: number, pollId: string): Effect.Effect<unknown> => sql`
    delete from inbox
    where route = ${route} and state = 'queued' and token is null and message ->> '$.event.pollId' = ${pollId}`

  return { readEvent, readTap, dropOlderCounts }
})
