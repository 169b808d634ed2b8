// Turns what people do to a message into a row for that message's route.
import { Clock, Effect } from "effect"
import { Outbox } from "../outbound/Outbox.ts"
import { Progress } from "../outbound/Progress.ts"
import type { ButtonTapped, EventArrived } from "../ports/Channel.ts"
import type { Message, MessageEvent, PollResult } from "../ports/Message.ts"
import type { RouteId } from "../ports/Route.ts"
import type { SessionState } from "../ports/SessionState.ts"
import { Routes } from "../routes/Routes.ts"
import { buttonCommand } from "../runtime/Commands.ts"
import { Sessions } from "../sessions/Sessions.ts"
import type { SeenRepo } from "./SeenRepo.ts"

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
  readonly route: RouteId
  readonly message: Message
  /** It is a chat command or a request to stop, not something for the session. */
  readonly isCommand: boolean
}

export const makeEventReader = Effect.fnUntraced(function* (seen: SeenRepo) {
  const outbox = yield* Outbox
  const progress = yield* Progress
  const sessions = yield* Sessions
  const routes = yield* Routes

  /** On a progress message it stops the session that is shown there, and on any other the route's holder. */
  const sessionToStop = Effect.fnUntraced(function* (route: RouteId, messageId: number) {
    const shown = yield* progress.sessionShownIn(route, messageId)
    const session = shown === undefined ? sessions.holder(route) : sessions.get(shown)
    return session?.working && (session.route ?? session.info.reportsTo) === route ? session : undefined
  })

  /** Undefined when c3 no longer knows the message. */
  const readEvent = Effect.fnUntraced(function* (
    { channel, chat, messageId, sender, event }: EventArrived,
    thread?: number,
  ) {
    const route =
      (yield* outbox.routeOf({ channel, chat }, messageId)) ??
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

  /** A tap on anything but a card. Returns the toast too. */
  const readTap = Effect.fnUntraced(function* (
    tap: ButtonTapped,
  ): Effect.fn.Return<readonly [Located | undefined, string]> {
    const { tapId, data, sender } = tap
    const command = buttonCommand(data)
    if (command && sender.role !== "operator") return [undefined, "Only an operator can use this button."]
    const event = { kind: "tap", tapId, data } as const
    const located = yield* readEvent({ ...tap, kind: "event", event }, tap.thread)
    if (!located)
      return [undefined, `This button is too old. ${command ? `Send ${command}` : "Type your answer."}`]
    const isNew = yield* seen.addKey(`tap:${tapId}`, located.route, located.message.sentAt)
    return [isNew ? located : undefined, command ? "" : "Sent"]
  })

  return { readEvent, readTap }
})
