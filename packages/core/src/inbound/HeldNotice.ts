// Words the Held notice: how many messages wait, why, and the buttons that get them an answer.
import { count } from "@c3/util/Text"
import { Effect, Schema } from "effect"
import { type Button, type Content, OutboxId, say } from "../ports/Content.ts"
import type { RouteId } from "../ports/Route.ts"
import type { SessionState } from "../ports/SessionState.ts"
import { Routes } from "../routes/Routes.ts"
import { routeSetting } from "../routes/RouteSettings.ts"
import { commandButton, Commands } from "../runtime/Commands.ts"
import { AutoStart } from "../sessions/AutoStart.ts"
import { Sessions } from "../sessions/Sessions.ts"
import { attachHereButton, isTopicOf, terminalsOf } from "../sessions/Terminals.ts"

const MAX_TERMINALS = 3

interface Cause {
  readonly why: string
  readonly buttons: ReadonlyArray<Button>
}

export const backlogSubject = (route: RouteId): string => `backlog ${route}`

/** The notice of the present backlog, and the count that it gave. */
export const HELD_POST = routeSetting(
  "held_post",
  Schema.parseJson(Schema.Struct({ post: OutboxId, total: Schema.Number })),
  undefined,
)

export const RETRY_BUTTON = commandButton("🔄 Try again", "/attach retry")

const firstLine = (total: number): string =>
  `📨 Held — nothing lost. ${count(total, "message")} queued. Send /status to check.`

/** What the notice becomes once the queue is empty, when its cause and its buttons are no longer true. */
export const pastHeldNotice = (total: number): Content => say(`${firstLine(total)}\n✔️ No longer held.`)

const clause = (reason: string): string => reason.replace(/\.$/, "")

/** Why a session that holds a route takes no messages now, and what helps. */
export const whyNotTaking = ({ state, info: { label } }: SessionState): string | undefined => {
  switch (state._tag) {
    case "Away":
      return `${label} has lost its connection to c3. Messages go to it when it is back.`
    case "Starting":
      return `${label} is still starting. Messages go to it when it is ready.`
    case "PullOnly":
      return `${label} cannot be woken from here: ${clause(state.reason)}. At the desk, ask it to fetch its c3 messages.`
    case "BackingOff":
      return `${label} did not confirm the last message: ${clause(state.reason)}. c3 tries again by itself.`
    case "Ready":
    case "Busy":
      return undefined
  }
}

export const makeHeldNotice = Effect.gen(function* () {
  const [routes, sessions, autoStart, commands] = yield* Effect.all([Routes, Sessions, AutoStart, Commands])

  const withNobody = (id: RouteId): Cause => {
    const free = terminalsOf(sessions).filter(({ session }) => session.route === null)
    const own = free.filter(({ session }) => isTopicOf(routes, routes.get(id), session.info.cwd))
    const offered = own.length > 0 ? own : free
    const attach =
      offered.length > MAX_TERMINALS
        ? [commandButton("🔗 Attach a terminal", "/attach here")]
        : offered.map((it) => attachHereButton(`🔗 Attach ${it.name}`, it))
    const wake = autoStart.buttons(id)
    if (autoStart.isLent(id))
      return { why: "This topic's conversation is open in a terminal that is not attached.", buttons: attach }
    if (own.length > 0)
      return {
        why: "A terminal is open in this project, but it is not attached.",
        buttons: [...attach, ...wake],
      }
    // Another project's terminal is no place for this one's messages.
    if (wake.length > 0) return { why: "The terminal that was here has closed.", buttons: wake }
    const create = commands.parse("/create") ? [commandButton("➕ Create an agent", "/create")] : []
    return { why: "No terminal or agent answers here.", buttons: [...attach, ...create] }
  }

  const causeOf = (route: RouteId): Cause => {
    const holder = sessions.holder(route)
    return holder
      ? { why: whyNotTaking(holder) ?? "", buttons: holder.state._tag === "BackingOff" ? [RETRY_BUTTON] : [] }
      : withNobody(route)
  }

  /** `instead` replaces all of its words. */
  return (route: RouteId, total: number, instead?: string): Content => {
    const { why, buttons } = causeOf(route)
    const shows = { subject: backlogSubject(route), version: "1" }
    const text = `${firstLine(total)}\n${why}`
    const notice = say(instead ?? text.trim())
    return buttons.length > 0 ? { ...notice, buttons: buttons.map((it) => [{ ...it, shows }]) } : notice
  }
})
