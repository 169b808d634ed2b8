// `/status`, for topics and terminals.
import { shortPath } from "@c3/util/Folders"
import { age } from "@c3/util/Text"
import { phraseOf } from "@c3/util/Words"
import { Effect, String as Strings } from "effect"
import { RETRY_BUTTON, whyNotTaking } from "../inbound/HeldNotice.ts"
import { bold, code, type Content, link, type Piece, say } from "../ports/Content.ts"
import type { Route } from "../ports/Route.ts"
import type { SessionState } from "../ports/SessionState.ts"
import { findByName, visibleFrom } from "../routes/RouteLookup.ts"
import { Routes } from "../routes/Routes.ts"
import { HOME_OF } from "../routes/RouteSettings.ts"
import { chatCommand } from "../runtime/Operation.ts"
import { AutoStart } from "../sessions/AutoStart.ts"
import { sessionLine } from "../sessions/SessionLine.ts"
import { Sessions } from "../sessions/Sessions.ts"
import { ACTIVITY, attachButton, attachHereButton } from "../sessions/Terminals.ts"
import { groupsFor } from "../turns/ChatAttach.ts"
import { defaultGroup } from "../turns/ProjectTopics.ts"
import type { BrokerStatus, RouteStatus } from "./Api.ts"
import { attachesHere } from "./AttachCommand.ts"
import { describeBacklog, Status } from "./Status.ts"
import { allTerminals, awayLine, terminalButtons, terminalLines } from "./TerminalList.ts"

interface Listed extends RouteStatus {
  readonly session: SessionState | undefined
  /** c3 starts a session there by itself. */
  readonly covered: boolean
}

/** Most urgent first. */
const ICONS: Record<RouteStatus["state"], string> = {
  "waiting for you": ACTIVITY.waiting.icon,
  held: "📨",
  working: ACTIVITY.working.icon,
  idle: ACTIVITY.idle.icon,
  "no session": "▫️",
}
/** About what fits one message. Topics with an open card or a terminal are listed however many they are. */
const MAX_LISTED = 30
const ALL = /^all$/i
const URGENCY = Object.keys(ICONS)
const urgency = ({ state }: RouteStatus): number => URGENCY.indexOf(state)

const problemLines = ({ problems }: BrokerStatus): ReadonlyArray<Piece> =>
  problems.map((problem) => `\n\n⚠️ ${problem}`)
const cardLines = ({ cards }: RouteStatus): ReadonlyArray<Piece> =>
  cards.flatMap((card) => ["\n    ", link(card.title, card.link)])

export const channelLines = ({ channels }: BrokerStatus): ReadonlyArray<string> =>
  channels.map(({ channel, summary }) => `${Strings.capitalize(channel)}: ${summary}`)

/** When the next push is due is for the CLI. */
const delayOf = ({ holder, session }: Listed): string | undefined =>
  session?.state._tag === "BackingOff" ? undefined : holder?.delay

/** The terminals that are not attached, each with a button if `attaches` says where. */
const unattached = Effect.fnUntraced(function* (here: Route, attaches: "here" | "project" | undefined) {
  const free = (yield* allTerminals).filter(({ session }) => session.route === null)
  if (free.length === 0) return { lines: [], buttons: [] }
  const invitation = {
    here: ". Tap one to attach it here",
    project: ". Tap one to give it a topic",
    none: " (see /attach)",
  }
  return {
    lines: [
      `\n\nNot attached${invitation[attaches ?? "none"]}:`,
      ...terminalLines(yield* Routes, free, here),
    ],
    buttons: attaches ? terminalButtons(free, attaches === "here" ? attachHereButton : attachButton) : [],
  }
})

const detail = Effect.fnUntraced(function* (status: BrokerStatus, route: Listed, here: Route) {
  const { session } = route
  const isHere = route.id === here.id
  const backlog = describeBacklog(route, status.now)
  const trouble = session && !session.info.managed && whyNotTaking(session)
  const isHome = (yield* Routes).setting(route.id, HOME_OF) !== undefined
  const free = isHere ? yield* unattached(here, session ? undefined : "here") : { lines: [], buttons: [] }
  const isEmpty = !session && !route.machineIsAway && !route.covered && free.lines.length === 0
  const content = say(
    `${ICONS[route.state]} `,
    bold(route.name),
    `: ${[route.state, delayOf(route)].filter(Boolean).join(", ")}`,
    ...cardLines(route),
    ...(session ? [`\n${sessionLine(session)}\n`, code(shortPath(session.info.cwd))] : []),
    route.machineIsAway ? `\nIt is on ${route.machine}, which is away. See /machines.` : "",
    trouble ? `\n${trouble}` : "",
    isEmpty ? "\nTo attach a terminal, send /attach. To have c3 start an agent, send /create." : "",
    `\nQueue: ${backlog.join("; ") || "empty"}`,
    route.mirror ? "\nMirror: on" : "",
    session?.turn.away === undefined ? "" : "\nAway: on, until someone types at this terminal",
    isHome ? "\nNew terminals in its folder attach here." : "",
    ...free.lines,
    route.unreachable ? `\n\n⚠️ ${route.unreachable}` : "",
    ...problemLines(status),
  )
  const retry = isHere && session?.state._tag === "BackingOff" ? [[RETRY_BUTTON]] : []
  return { ...content, buttons: [...retry, ...free.buttons] } satisfies Content
})

/** Counts what needs the person, or will. */
const headline = (states: ReadonlyArray<string>): string =>
  (["waiting", "held", "working"] as const)
    .map((word) => [states.filter((it) => it.startsWith(word)).length, word] as const)
    .flatMap(([number, word]) => (number > 0 ? [`${number} ${word}`] : []))
    .join(" · ") || "Nothing is waiting or working."

const overview = Effect.fnUntraced(function* (
  status: BrokerStatus,
  here: Route,
  visible: ReadonlyArray<Listed>,
  limit: number,
) {
  const [routes, terminals] = yield* Effect.all([Routes, allTerminals])
  const terminalIn = ({ id }: Listed) => terminals.find(({ session }) => session.route === id)
  const listed = visible
    .filter(
      ({ kind, state, unreachable }) => (kind === "topic" && unreachable === null) || state !== "no session",
    )
    .toSorted((left, right) => urgency(left) - urgency(right))
  const shown = listed.filter((route, index) => index < limit || route.cards.length > 0 || terminalIn(route))
  const elsewhere = terminals.filter(
    ({ session: { route } }) => route !== null && !visible.some(({ id }) => id === route),
  )
  const isOnlyPlace = here.kind !== "topic" && (yield* attachesHere(here))
  const own = visible.find(({ id }) => id === here.id)?.session
  const free = yield* unattached(here, isOnlyPlace ? (own ? undefined : "here") : "project")
  const who = (route: Listed): string | undefined => {
    const terminal = terminalIn(route)
    if (terminal)
      return terminal.session.info.label + (terminal.name === route.name ? "" : ` in ${terminal.name}`)
    return [
      route.holder?.label ?? route.agent,
      route.machine && `on ${route.machine}`,
      route.machineIsAway && "(away)",
    ]
      .filter(Boolean)
      .join(" ")
  }
  // A direct chat that has the topics is read all day, so there c3's own health waits for `/status all`.
  const isEveryday = defaultGroup(yield* groupsFor(here))?.chat === here.chat
  const showsHealth = here.kind === "dm" && (limit === Infinity || !isEveryday)
  const notes = showsHealth
    ? [`c3 has run for ${age(status.now - status.startedAt)}.`, ...status.notes, ...channelLines(status)]
    : []
  const others = terminals.filter(({ session: { route } }) => !visible.some(({ id }) => id === route))
  const content = say(
    bold(
      headline([
        ...listed.map(({ state }) => state),
        ...others.map(({ activity }) => ACTIVITY[activity].text),
      ]),
    ),
    listed.length + terminals.length === 0
      ? "\n\nNo topics yet. Open a terminal and send /attach, or send /create."
      : "",
    shown.length + elsewhere.length > 0 ? "\n" : "",
    ...shown.flatMap((route) => [
      `\n${ICONS[route.state]} `,
      { ...link(route.name, route.link), style: "bold" } as const,
      `: ${[route.state, delayOf(route), who(route), ...describeBacklog(route, status.now)].filter(Boolean).join(" · ")}`,
      ...cardLines(route),
      route.session && route.id === here.id ? `\n    ${sessionLine(route.session)}` : "",
    ]),
    ...terminalLines(routes, elsewhere, here),
    ...(listed.length > shown.length
      ? [`\n…and ${listed.length - shown.length} less urgent. To see them, send `, code("/status all")]
      : []),
    ...free.lines,
    yield* awayLine,
    notes.length > 0 ? `\n\n${notes.join("\n")}` : "",
    ...problemLines(status),
  )
  return { ...content, buttons: free.buttons } satisfies Content
})

export const statusInChat = chatCommand({
  name: "status",
  usage: "[TOPIC|all]",
  summary: "See what is waiting, working or held",
  details:
    "In a topic it describes that topic. In General or the DM it lists every topic and open terminal, the most urgent first.",
  urgent: true,
  isReport: true,
  run: Effect.fnUntraced(function* ({ route: here, args }) {
    const [status, autoStart, sessions] = yield* Effect.all([Status, AutoStart, Sessions])
    const listed = (route: RouteStatus): Listed => {
      const session = sessions.holder(route.id)
      const covered = !session && autoStart.expectsSession(route.id)
      // A dialog may have no card, or none yet.
      if (session?.waitingSince !== undefined) return { ...route, session, covered, state: "waiting for you" }
      return {
        ...route,
        session,
        covered,
        state: covered && route.state === "no session" ? "idle" : route.state,
      }
    }
    if (args === "" && here.kind === "topic") {
      const one = yield* status.readOne(here.id)
      return yield* detail(one, listed(one.routes[0] as RouteStatus), here)
    }
    const now = yield* status.read
    const visible = visibleFrom(here, now.routes).map(listed)
    const wanted = phraseOf(args)
    if (ALL.test(wanted) && !visible.some(({ name }) => ALL.test(name)))
      return yield* overview(now, here, visible, Infinity)
    if (args !== "") return yield* detail(now, yield* findByName(visible, wanted), here)
    const own = visible.find(({ id }) => id === here.id) as Listed
    const hasNoTopics = here.kind === "group" && visible.length === 1
    return yield* hasNoTopics && own.state !== "no session"
      ? detail(now, own, here)
      : overview(now, here, visible, MAX_LISTED)
  }),
})
