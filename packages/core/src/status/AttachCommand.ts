// `/attach`: offers the open terminals, attaches one, and makes a topic the home of its folder.
import { shortPath } from "@c3/util/Folders"
import { refuse } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { joinWords, parseSwitch, splitWords } from "@c3/util/Words"
import { Effect } from "effect"
import { whyNotTaking } from "../inbound/HeldNotice.ts"
import { Channels } from "../outbound/Channels.ts"
import { bold, type Button, code, link, prefaced, say } from "../ports/Content.ts"
import type { Route } from "../ports/Route.ts"
import { Routes } from "../routes/Routes.ts"
import { HOME_OF, LAST_CWD } from "../routes/RouteSettings.ts"
import { commandButton, type Invocation } from "../runtime/Commands.ts"
import { Hooks } from "../runtime/Hooks.ts"
import { chatCommand } from "../runtime/Operation.ts"
import { OtherMachines } from "../sessions/OtherMachines.ts"
import { ReachEvent } from "../sessions/ReachState.ts"
import { Sessions } from "../sessions/Sessions.ts"
import {
  attachButton,
  attachHereButton,
  findTerminal,
  isTerminalKey,
  isTopicOf,
  type ListedTerminal,
  moveVersion,
  occupantOf,
  type Terminal,
  terminalOf,
  terminalsOf,
} from "../sessions/Terminals.ts"
import { Store } from "../store/Store.ts"
import { attachTerminal, attachToProject, groupsFor, TERMINAL_CLOSED } from "../turns/ChatAttach.ts"
import {
  allTerminals,
  awayLine,
  beyondButtons,
  placeName,
  terminalButtons,
  terminalLines,
} from "./TerminalList.ts"

const NO_TERMINAL =
  "No terminal is open. Start a coding agent at the desk, or send /create to have c3 start an agent."

/** From General or the DM a terminal gets its project's topic, if there can be topics at all. */
export const attachesHere = (here: Route) =>
  Effect.map(groupsFor(here), (groups) => here.kind === "topic" || groups.length === 0)

const describeOccupant = Effect.fnUntraced(function* (here: Route) {
  const sessions = yield* Sessions
  const occupant = occupantOf(sessions, here.id)
  const terminal = occupant && terminalOf(sessions, occupant)
  if (terminal) return [bold(terminal.name), ` (${occupant.info.label}) is attached here.`]
  const remote = (yield* OtherMachines)
    .members()
    ?.work.find((it) => it.route === here.id && it.kind === "terminal")
  if (remote) return [bold(`${remote.name}@${remote.machine}`), ` (${remote.detail}) is attached here.`]
  return occupant ? [`${occupant.info.label} is at work here.`] : []
})

const offerHere = Effect.fnUntraced(function* (here: Route, only?: Terminal) {
  const [routes, sessions] = yield* Effect.all([Routes, Sessions])
  const occupant = occupantOf(sessions, here.id)
  const present = yield* describeOccupant(here)
  const others = only ? [only] : (yield* allTerminals).filter(({ session }) => session.route !== here.id)
  const isTaken = present.length > 0
  if (others.length === 0)
    return say(...present, isTaken ? " No other terminal is open." : NO_TERMINAL, yield* awayLine)
  const holder = (yield* OtherMachines).holderOf(here.id)
  // With no version, the machine that holds this topic shows who would be replaced, and asks.
  const buttonFor = (text: string, it: ListedTerminal): Button =>
    isTaken && it.remote && it.remote.machine === holder
      ? commandButton(text, `/attach here ${it.key}`)
      : attachHereButton(text, it, occupant)
  const invitation = isTaken ? " Tap a terminal to put it here instead." : "Tap a terminal to attach it here."
  return {
    ...say(
      ...present,
      invitation,
      "\n",
      ...terminalLines(routes, others, here),
      ...beyondButtons(others, "/attach"),
      only ? "" : yield* awayLine,
    ),
    buttons: terminalButtons(others, buttonFor),
  }
})

const offerTopics = Effect.fnUntraced(function* (here: Route) {
  const routes = yield* Routes
  const all = yield* allTerminals
  if (all.length === 0) return say(NO_TERMINAL, yield* awayLine)
  const free = all.filter(
    ({ session: { route } }) => route === null || routes.get(route).channel !== here.channel,
  )
  const invitation =
    free.length > 0
      ? "Tap a terminal to attach it in its project's topic."
      : "Every open terminal is attached."
  return {
    ...say(
      invitation,
      "\n",
      ...terminalLines(routes, all, here),
      ...beyondButtons(free, "/attach"),
      yield* awayLine,
    ),
    buttons: terminalButtons(free, attachButton),
  }
})

/** It displaces a session, or takes the terminal from another route, only by a button that showed as much. */
const attachHere = Effect.fnUntraced(function* ({ route: here, shown }: Invocation, terminal: Terminal) {
  const { session, name } = terminal
  const occupant = occupantOf(yield* Sessions, here.id)
  if (occupant === session) return say(bold(name), " is attached here already.")
  if ((occupant ?? session.route) === null || shown === moveVersion(session, occupant))
    return yield* Effect.as(attachTerminal(session, here, occupant), undefined)
  const preface = shown === undefined ? "" : "That button is out of date, so nothing changed.\n"
  return prefaced(yield* offerHere(here, terminal), preface)
})

const showWhere = Effect.fnUntraced(function* (here: Route, { name }: Terminal, route: Route) {
  const place = placeName(route, here)
  const url = place === route.name ? (yield* Channels).of(route).link(route) : undefined
  const where =
    route.kind === "topic" && place === route.name ? " is attached in the topic " : " is attached in "
  const content = say("🔗 ", bold(name), where, { ...link(place, url), style: "bold" }, ".")
  return url ? { ...content, buttons: [[{ text: `Open ${preview(place, 40)}`, data: "", url }]] } : content
})

const attachInProject = Effect.fnUntraced(function* ({ route: here, shown }: Invocation, terminal: Terminal) {
  const { session } = terminal
  const current = session.route === null ? undefined : (yield* Routes).get(session.route)
  if (current && shown !== moveVersion(session, undefined)) return yield* showWhere(here, terminal, current)
  const { route, whyNoTopic } = yield* attachToProject(session, here)
  if (route.id !== here.id) return yield* showWhere(here, terminal, route)
  return whyNoTopic
    ? say(`It is attached here, since it could not have a topic of its own. ${whyNoTopic}`)
    : undefined
})

const makeHome = Effect.fnUntraced(function* (here: Route) {
  const [routes, sessions, store] = yield* Effect.all([Routes, Sessions, Store])
  const holder = sessions.holder(here.id)
  const near = terminalsOf(sessions).filter(({ session }) => isTopicOf(routes, here, session.info.cwd))
  const folder = holder?.info.cwd ?? routes.setting(here.id, LAST_CWD) ?? near[0]?.session.info.cwd
  if (folder === undefined)
    return yield* refuse(
      "c3 does not know this topic's folder yet. Send /attach to attach a terminal, then /attach auto.",
    )
  const former = routes.all().filter(({ id }) => id !== here.id && routes.setting(id, HOME_OF) === folder)
  yield* store.transaction(
    Effect.zipRight(
      Effect.forEach(former, ({ id }) => routes.setSetting(id, HOME_OF, undefined)),
      routes.setSetting(here.id, HOME_OF, folder),
    ),
  )
  const open = occupantOf(sessions, here.id)
    ? []
    : near.filter(({ session }) => session.route === null && session.info.cwd === folder)
  return {
    ...say(
      "🏠 A new terminal in ",
      code(shortPath(folder)),
      " now attaches here by itself, when no other is here.",
      ...former.map((route) => ` Until now it went to ${placeName(route, here)}.`),
      "\nTo end that, send ",
      code("/attach off"),
    ),
    buttons: open.map((it) => [attachHereButton(`🔗 Attach ${it.name} now`, it)]),
  }
})

const endHome = Effect.fnUntraced(function* (here: Route) {
  const routes = yield* Routes
  const stays = occupantOf(yield* Sessions, here.id) ? " The one that is attached stays." : ""
  yield* routes.setSetting(here.id, HOME_OF, undefined)
  return say(`New terminals do not attach here by themselves.${stays}`)
})

const retry = Effect.fnUntraced(function* (here: Route) {
  const sessions = yield* Sessions
  const holder = sessions.holder(here.id)
  if (!holder) return yield* offerHere(here)
  if (holder.state._tag !== "BackingOff") return say(whyNotTaking(holder) ?? "Messages are getting through.")
  yield* sessions.signal(holder, ReachEvent.RetryDue())
  yield* (yield* Hooks).emit("routeChanged", { route: here.id })
  return say("🔄 Trying again.")
})

export const attachInChat = chatCommand({
  name: "attach",
  usage: "[auto|off]",
  alsoIn: "away",
  summary: "Attach an open terminal",
  details:
    "It offers them as buttons. In a topic a tap attaches one there, and in General or the DM, in its project's topic. /attach here uses General or the DM itself. After /attach auto, a new terminal in this topic's folder attaches by itself.",
  run: Effect.fnUntraced(function* (invocation) {
    const { route: here, args } = invocation
    const words = splitWords(args)
    const isExplicit = !words[0]?.quoted && /^here\.?$/i.test(words[0]?.text ?? "")
    const wanted = joinWords(isExplicit ? words.slice(1) : words)
    const home = /^auto\.?$/i.test(args) || parseSwitch(args.replace(/^auto\s+/i, ""))
    if (home !== undefined) return yield* home ? makeHome(here) : endHome(here)
    if (/^retry$/i.test(args)) return yield* retry(here)
    // A button that was made for General or the DM means the project's topic wherever its message has gone.
    const isHere = isExplicit || (invocation.shown === undefined && (yield* attachesHere(here)))
    const offer = isHere ? offerHere(here) : offerTopics(here)
    if (wanted === "") return yield* offer
    const terminal = findTerminal(terminalsOf(yield* Sessions), wanted)
    if (terminal)
      return yield* isHere ? attachHere(invocation, terminal) : attachInProject(invocation, terminal)
    if (isTerminalKey(wanted)) return yield* refuse(TERMINAL_CLOSED)
    return prefaced(yield* offer, `No open terminal is named exactly "${preview(wanted)}".\n`)
  }),
})
