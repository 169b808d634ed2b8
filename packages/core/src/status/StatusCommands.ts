// `/status`, for topics.
import { age, count } from "@c3/util/Text"
import { joinWords, splitWords } from "@c3/util/Words"
import { Effect, String as Strings } from "effect"
import { bold, code, type Content, link, type Piece, say } from "../ports/Content.ts"
import type { Route } from "../ports/Route.ts"
import { findByName, visibleFrom } from "../routes/RouteLookup.ts"
import { chatCommand } from "../runtime/Operation.ts"
import { AutoStart } from "../sessions/AutoStart.ts"
import { describeSession } from "../turns/Claims.ts"
import type { BrokerStatus, RouteStatus } from "./Api.ts"
import { describeBacklog, Status } from "./Status.ts"

/** `covered` says that c3 starts a session there by itself. */
type Listed = RouteStatus & { readonly covered: boolean }

/** Most urgent first. */
const ICONS: Record<RouteStatus["state"], string> = {
  "waiting for you": "🔔",
  held: "📨",
  working: "⚙️",
  idle: "💤",
  "no session": "▫️",
}
/** About what fits one message. Topics with an open card are listed however many they are. */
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

const detail = (status: BrokerStatus, route: Listed): Content => {
  const backlog = describeBacklog(route, status.now)
  return say(
    `${ICONS[route.state]} `,
    bold(route.name),
    `: ${[route.state, route.holder?.delay].filter(Boolean).join(", ")}`,
    ...cardLines(route),
    ...(route.holder
      ? ["\nSession: ", ...describeSession(route.holder), `\nDelivery: ${route.holder.delivery}`]
      : route.covered
        ? []
        : [
            "\nTo attach a session, tell the agent in your terminal: ",
            code(`attach to ${route.name} with c3`),
            "\nOr have c3 start one: /agents",
          ]),
    `\nQueue: ${backlog.join("; ") || "empty"}`,
    route.mirror ? "\nMirror: on" : "",
    route.unreachable ? `\n\n⚠️ ${route.unreachable}` : "",
    ...problemLines(status),
  )
}

const overview = (
  status: BrokerStatus,
  here: Route,
  visible: ReadonlyArray<Listed>,
  limit: number,
): Content => {
  const listed = visible
    .filter(
      ({ kind, state, unreachable }) => (kind === "topic" && unreachable === null) || state !== "no session",
    )
    .toSorted((left, right) => urgency(left) - urgency(right))
  const shown = listed.filter(({ cards }, index) => index < limit || cards.length > 0)
  return say(
    bold("c3"),
    ` has run for ${age(status.now - status.startedAt)}, with ${count(status.sessions.length, "session")} open.\n`,
    ...(listed.length === 0
      ? ["\nNo topics yet. Tell the agent in your terminal: ", code("attach with c3")]
      : []),
    ...shown.flatMap((route) => [
      `\n${ICONS[route.state]} `,
      { ...link(route.name, route.link), style: "bold" } as const,
      `: ${[route.state, route.holder?.delay, route.holder?.label, ...describeBacklog(route, status.now)].filter(Boolean).join(" · ")}`,
      ...cardLines(route),
    ]),
    ...(listed.length > shown.length
      ? [`\n…and ${listed.length - shown.length} less urgent. To see them, send `, code("/status all")]
      : []),
    "\n",
    ...(here.kind === "dm" ? status.notes : []).map((note) => `\n${note}`),
    ...channelLines(status).map((line) => `\n${line}`),
    ...problemLines(status),
  )
}

export const statusInChat = chatCommand({
  name: "status",
  usage: "[TOPIC|all]",
  summary: "See what is waiting, working or held",
  details: "In a topic it describes that topic. In General or the DM it lists them, the most urgent first.",
  urgent: true,
  isReport: true,
  run: Effect.fnUntraced(function* ({ route: here, args }) {
    const [status, autoStart] = yield* Effect.all([Status, AutoStart])
    const listed = (route: RouteStatus): Listed => {
      const covered = !route.holder && autoStart.expectsSession(route.id)
      return { ...route, covered, state: covered && route.state === "no session" ? "idle" : route.state }
    }
    if (args === "" && here.kind === "topic") {
      const one = yield* status.readOne(here.id)
      return detail(one, listed(one.routes[0] as RouteStatus))
    }
    const now = yield* status.read
    const visible = visibleFrom(here, now.routes).map(listed)
    const wanted = joinWords(splitWords(args))
    if (ALL.test(wanted) && !visible.some(({ name }) => ALL.test(name)))
      return overview(now, here, visible, Infinity)
    if (args !== "") return detail(now, yield* findByName(visible, wanted))
    const own = visible.find(({ id }) => id === here.id) as Listed
    if (here.kind === "group" && visible.length === 1) return detail(now, own)
    return overview(now, here, visible, MAX_LISTED)
  }),
})
