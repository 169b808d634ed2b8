// Works out which route a session means by "attach", and claims it.
import { refuse, type Refusal } from "@c3/util/Refusal"
import { joinWords, splitWords, type Word } from "@c3/util/Words"
import { Context, Duration, Effect, Either, Layer, Option, Schema } from "effect"
import { basename } from "node:path"
import { Channels } from "../outbound/Channels.ts"
import type { Channel, ChatGroup } from "../ports/Channel.ts"
import type { Controls } from "../ports/Controls.ts"
import type { Route } from "../ports/Route.ts"
import type { SessionInfo } from "../ports/Session.ts"
import { askingRoutes, type SessionState } from "../ports/SessionState.ts"
import { Prompts } from "../prompts/Prompts.ts"
import { Routes, sameName } from "../routes/Routes.ts"
import { LAST_ATTACHED_AT, LAST_CWD, routeSetting } from "../routes/RouteSettings.ts"
import { OtherMachines } from "../sessions/OtherMachines.ts"
import { Sessions } from "../sessions/Sessions.ts"
import { isTerminal } from "../sessions/Terminals.ts"
import { Claims } from "./Claims.ts"

interface AttachRequest {
  /** What the person typed after "attach". */
  readonly expr?: string | undefined
  readonly name?: string | undefined
  /** `dm`, or a channel's name. */
  readonly target?: string | undefined
  readonly topicId?: number | undefined
  readonly group?: string | undefined
  readonly create?: boolean | undefined
  readonly steal?: boolean | undefined
  /** The folder to rank suggestions by, if not the session's. */
  readonly cwd?: string | undefined
  /** It only restores a claim after a reconnect, so the route is not greeted. */
  readonly replay?: boolean | undefined
  /** Asks the person at the terminal, for a session whose own controls cannot. */
  readonly askAtDesk?: Controls["askAtDesk"]
}

interface Suggestion {
  readonly route: Route
  readonly reason: "this project" | "recent"
}

/** Anything but `attached` changed nothing, and asks the person to choose. */
export type AttachResult =
  | { readonly kind: "attached"; readonly route: Route; readonly note?: string | undefined }
  | {
      readonly kind: "pick_topic"
      readonly suggestions: ReadonlyArray<Suggestion>
      readonly create: string | undefined
    }
  | { readonly kind: "create"; readonly name: string; readonly group: string }
  | {
      readonly kind: "use_existing_other_group"
      readonly route: Route
      readonly name: string
      readonly group: string
    }
  | { readonly kind: "disambiguate_dm"; readonly route: Route }
  | { readonly kind: "force_steal"; readonly route: Route; readonly holder: SessionInfo }

export type Group = ChatGroup & { readonly channel: Channel }
type Groups = ReadonlyArray<Group>
/** The route that was asked for, or a choice for the person. */
type Resolved = Effect.fn.Return<Route | AttachResult, Refusal>

const MAX_NAME = 128
/** The session that last left a route for another channel. */
const LEFT_BY = routeSetting("left_by", Schema.String, undefined)

/** After this long, nobody is at the desk. */
const DESK_WAIT = Duration.minutes(2)

const identify = ({ label, cwd }: SessionInfo): string => `${label}\n${cwd}`

/** Whether the person at the desk lets the route move. Undefined when only the phone can say. */
export const askToMove = Effect.fnUntraced(
  function* (session: SessionState, holder: SessionState, route: Route, orElse?: Controls["askAtDesk"]) {
    const isOwnFolder = isTerminal(session) && isTerminal(holder) && holder.info.cwd === session.info.cwd
    if (!isOwnFolder || askingRoutes(session).length > 0 || session.turn.away !== undefined) return undefined
    const other = `another terminal in this folder (${holder.info.label}${holder.working ? ", still working" : ""})`
    const question = `The topic "${route.name}" is attached to ${other}. Move it to this one?`
    for (const ask of [session.port?.controls.askAtDesk, orElse]) {
      const answer = ask && (yield* ask(question))
      if (answer !== undefined) return answer
    }
    return undefined
  },
  (asking) => Effect.map(Effect.timeoutOption(asking, DESK_WAIT), Option.getOrUndefined),
)

const parseTopic = (words: ReadonlyArray<Word>): AttachRequest => {
  const [first, ...rest] = words
  if (!first) return {}
  if (!first.quoted && /^(create|yes|-y|--yes)$/i.test(first.text))
    return { name: joinWords(rest), create: true }
  if (!first.quoted && rest.length === 0 && /^\d+$/.test(first.text)) return { topicId: Number(first.text) }
  return { name: joinWords(words) }
}

const parseExpression = (expr: string): AttachRequest => {
  const words = splitWords(expr)
  const plain = words.map(({ text, quoted }) => (quoted ? "" : text.toLowerCase()))
  const at = plain.findLastIndex((word, index) => word === "in" && plain[index + 1] === "group")
  return at > 0 && at + 2 < words.length
    ? { ...parseTopic(words.slice(0, at)), group: joinWords(words.slice(at + 2)) }
    : parseTopic(words)
}

const make = Effect.gen(function* () {
  const routes = yield* Routes
  const channels = yield* Channels
  const sessions = yield* Sessions
  const claims = yield* Claims
  const prompts = yield* Prompts
  const machines = yield* OtherMachines
  /** Two requests to create one name must not both find it missing. */
  const oneCreation = (yield* Effect.makeSemaphore(1)).withPermits(1)

  const allGroups = Effect.gen(function* () {
    const groups: Array<Group> = []
    for (const channel of channels.all())
      for (const group of yield* channel.groups) groups.push({ ...group, channel })
    return groups
  })
  const within = (group: Group, route: Route): boolean =>
    route.channel === group.channel.name && route.chat === group.chat
  const usable = (groups: Groups): ReadonlyArray<Route> =>
    routes.all().filter((route) => route.unreachable === null && groups.some((group) => within(group, route)))

  const chooseGroup = (groups: Groups, name: string | undefined): Effect.Effect<Group, Refusal> => {
    const group = name
      ? groups.find((it) => sameName(it.name, name))
      : (groups.find((it) => it.isDefault) ?? groups[0])
    if (group) return Effect.succeed(group)
    return groups.length === 0
      ? refuse("No group is paired yet. Run `c3 setup`, or `c3 pair group`; the DM needs none (target: dm).")
      : refuse(`No group is named "${name}". The groups are: ${groups.map((it) => it.name).join(", ")}.`)
  }

  const suggest = (cwd: string, groups: Groups): AttachResult => {
    const project = basename(cwd)
    const usedAt = ({ id }: Route): number => routes.setting(id, LAST_ATTACHED_AT) ?? 0
    const isProject = (route: Route): boolean =>
      routes.setting(route.id, LAST_CWD) === cwd || sameName(route.name, project)
    const known = usable(groups).filter((route) => route.kind === "topic" || usedAt(route) > 0)
    const create =
      project === "" || groups.length === 0 || known.some(({ name }) => sameName(name, project))
        ? undefined
        : project
    const suggestions = known
      .toSorted(
        (left, right) => Number(isProject(right)) - Number(isProject(left)) || usedAt(right) - usedAt(left),
      )
      .slice(0, create === undefined ? 3 : 2)
      .map((route): Suggestion => ({ route, reason: isProject(route) ? "this project" : "recent" }))
    return { kind: "pick_topic", suggestions, create }
  }

  const directMessage = Effect.flatMap(channels.operatorRoute(), (route) =>
    route ? Effect.succeed(route) : refuse("No operator is paired yet. Run `c3 setup`."),
  )

  const channelsInUse = Effect.suspend(() =>
    Effect.filter(channels.all(), (channel) => Effect.map(channel.operatorPlace, Boolean)),
  )

  const routeLeftBy = (session: SessionState, channel: string): Route | undefined =>
    routes.all().find((it) => it.channel === channel && routes.setting(it.id, LEFT_BY) === session.info.id)

  const byChannel = Effect.fnUntraced(function* (
    session: SessionState,
    channel: Channel,
    groups: Groups,
  ): Resolved {
    const current = session.route === null ? undefined : routes.get(session.route)
    const known = current?.channel === channel.name ? current : routeLeftBy(session, channel.name)
    if (known?.unreachable === null) return known
    if (channel.entrance) return yield* routes.ensure(channel.entrance)
    const own = groups.filter((group) => group.channel === channel)
    const direct = own.length === 0 ? yield* channels.operatorRoute(channel.name) : undefined
    return direct ?? suggest(session.info.cwd, own)
  })

  const noteDeparture = Effect.fnUntraced(function* (session: SessionState, from: Route) {
    const earlier = routeLeftBy(session, from.channel)
    if (earlier) yield* routes.setSetting(earlier.id, LEFT_BY, undefined)
    yield* routes.setSetting(from.id, LEFT_BY, session.info.id)
  })

  const byName = Effect.fnUntraced(function* (
    groups: Groups,
    name: string,
    request: AttachRequest,
  ): Resolved {
    // A private chat with topics is a group that holds the DM itself, which is not a topic named "dm".
    const named = usable(groups).filter(
      (route) => sameName(route.name, name) && !(route.kind === "dm" && sameName(name, "dm")),
    )
    if (sameName(name, "dm") && !request.create && !(request.name && named[0]))
      return named[0] ? { kind: "disambiguate_dm", route: named[0] } : yield* directMessage
    const group = yield* chooseGroup(groups, request.group)
    const here = named.filter((route) => within(group, route))
    const topics = here.filter(({ kind }) => kind === "topic")
    if (topics.length > 1)
      return yield* refuse(
        `Several topics are named "${name}". Attach by id: ${topics.map(({ thread }) => thread).join(", ")}.`,
      )
    const found = topics[0] ?? (request.create ? undefined : here[0])
    if (found) return found
    if (name.length > MAX_NAME)
      return yield* refuse(`A topic's name has ${MAX_NAME} characters at most. Shorten it.`)
    if (request.create)
      return yield* Effect.flatMap(group.channel.createTopic(group.chat, name), routes.ensure)
    if (named[0]?.kind === "group") return named[0]
    return named[0]
      ? { kind: "use_existing_other_group", route: named[0], name, group: group.name }
      : { kind: "create", name, group: group.name }
  })

  const resolve = Effect.fnUntraced(function* (session: SessionState, given: AttachRequest): Resolved {
    const typed = parseExpression(given.expr ?? "")
    const request = { ...given, group: given.group ?? typed.group }
    const groups = yield* allGroups
    const inUse = yield* channelsInUse
    const channelNamed = (name: string): Channel | undefined => inUse.find((it) => sameName(it.name, name))
    if (request.target) {
      if (sameName(request.target, "dm")) return yield* directMessage
      const channel = channelNamed(request.target)
      if (channel) return yield* byChannel(session, channel, groups)
      const names = inUse.map(({ name }) => ` or "${name}"`).join("")
      return yield* refuse(
        `target can only be "dm"${names}: no other channel is set up. For a topic, pass name: "${request.target}".`,
      )
    }
    const thread = request.topicId ?? typed.topicId
    if (thread !== undefined) {
      const { channel, chat } = yield* chooseGroup(groups, request.group)
      const known = routes.find({ channel: channel.name, chat, thread })
      if (known?.unreachable === null) return known
      const route = yield* Effect.flatMap(channel.findTopic(chat, thread), routes.ensure)
      return yield* Effect.map(routes.setUnreachable(route.id, null), () => routes.get(route.id))
    }
    const name = (request.name ?? typed.name)?.trim()
    const create = request.create ?? typed.create
    const channel = name && !create && !request.group ? channelNamed(name) : undefined
    if (channel) {
      const isTopic = (route: Route): boolean => route.kind !== "dm" && sameName(route.name, channel.name)
      if (!usable(groups).some(isTopic)) return yield* byChannel(session, channel, groups)
      if (!request.name)
        return yield* refuse(
          `"${name}" is both a topic and a channel. Ask the user which, then pass name: "${name}" for the topic or target: "${channel.name}" for the channel.`,
        )
    }
    if (name && create) return yield* oneCreation(byName(groups, name, { ...request, create }))
    if (name) return yield* byName(groups, name, request)
    if (create) return yield* refuse("Say what to call the new topic, for example: create api")
    const own = session.route ?? (yield* claims.recorded(session))
    if (own !== undefined) return routes.get(own)
    if (groups.length === 0) yield* directMessage
    return suggest(request.cwd ?? session.info.cwd, groups)
  })

  return {
    /** Stealing waits for a yes at the desk, or else for an operator's tap on a card with the given key. */
    attach: Effect.fn("Attach.attach")(function* (
      session: SessionState,
      request: AttachRequest,
      key: string,
    ): Effect.fn.Return<AttachResult, Refusal> {
      const route = yield* resolve(session, request)
      if (!("id" in route)) return route
      yield* machines.acquire(route.id)
      const holder = sessions.holder(route.id)
      const rival = holder === session || holder?.info.managed || !request.steal ? undefined : holder?.info
      const atDesk = rival && holder && (yield* askToMove(session, holder, route, request.askAtDesk))
      if (atDesk === false)
        return yield* refuse(`The user chose to leave ${route.name} with the other terminal.`)
      if (rival && !atDesk) {
        const question = {
          route: route.id,
          title: `Hand ${route.name} to another session?`,
          detail: `From: ${identify(rival)}\n\nTo: ${identify(session.info)}`,
          otherwise: `No operator allowed taking ${route.name}, so it stays with ${rival.label}.`,
        }
        yield* prompts.confirm({ session, key }, question)
      }
      const from = session.route === null ? undefined : routes.get(session.route)
      const claimed = yield* Effect.either(
        claims.claim(session, route.id, rival?.id, {
          quietly: request.replay && !rival,
          by: request.replay ? "resume" : "desk",
        }),
      )
      if (Either.isLeft(claimed)) return { kind: "force_steal", route, holder: claimed.left.holder }
      if (from && from.channel !== route.channel) yield* noteDeparture(session, from)
      const { welcome } = channels.of(route)
      const note = !request.replay && welcome && (yield* welcome)
      return { kind: "attached", route, ...(note ? { note } : {}) }
    }),
    /** The paired groups of every channel. */
    groups: allGroups,
    /** Runs work that may create a topic, while no other does. */
    oneCreation,
    /** The name of the paired group that a route is in. */
    groupOf: (route: Route) =>
      Effect.map(allGroups, (groups) => groups.find((group) => within(group, route))?.name),
  }
})

export class Attach extends Context.Tag("c3/core/Attach")<Attach, Effect.Effect.Success<typeof make>>() {
  static readonly layer = Layer.effect(Attach, make)
}
