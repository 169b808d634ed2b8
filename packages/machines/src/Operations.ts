// Adding, listing and removing machines.
import { bold, type Piece, say } from "@c3/core/ports/Content"
import { Routes } from "@c3/core/routes/Routes"
import { word } from "@c3/core/runtime/CliCommand"
import { Config } from "@c3/core/runtime/Config"
import { operation } from "@c3/core/runtime/Operation"
import { VERSION } from "@c3/core/runtime/Version"
import { Store } from "@c3/core/store/Store"
import { randomId } from "@c3/util/RandomId"
import { refuse } from "@c3/util/Refusal"
import { age, count, foldName } from "@c3/util/Text"
import { Clock, Effect, Schedule, Schema } from "effect"
import { AddMember, AwaitLink, Identify, JoinHub, ListMachines, type Machine } from "./Api.ts"
import { Hub } from "./hub/Hub.ts"
import { Members } from "./hub/Members.ts"
import { Links, TO_HUB } from "./Links.ts"
import { Membership } from "./member/Membership.ts"
import { allowSetup, switchOffChannels } from "./member/OwnChannels.ts"
import { checkName } from "./Names.ts"

const ID_KEY = "machines:id"
const linkCheck = Schedule.spaced("50 millis")

const ownId = Effect.gen(function* () {
  const store = yield* Store
  yield* store.requireDisk
  const id = (yield* store.get(ID_KEY)) ?? randomId()
  return yield* Effect.as(store.set(ID_KEY, id), id)
})

const identify = operation({
  ...Identify,
  run: Effect.fnUntraced(function* ({ as }: typeof Identify.input.Type) {
    const [members, membership] = yield* Effect.all([Members, Membership])
    const own = membership.joined()?.name ?? members.ownName()
    const names = members.all().map(({ name }) => name)
    if (as === "member" && names.length > 0)
      return yield* refuse(`${own} is the hub of ${names.join(", ")}, so it cannot be a member too.`)
    if (as === "hub" && membership.joined())
      return yield* refuse(`${own} is a member, so it cannot be a hub too. Use its hub: ${hubOf(membership)}`)
    return { id: yield* ownId, name: own }
  }),
})

const hubOf = ({ directory, joined }: Membership["Type"]): string =>
  directory()?.hub ?? joined()?.dial?.target ?? "the hub"

const addMember = operation({
  ...AddMember,
  run: Effect.fnUntraced(function* ({ id, name: wanted, dial }: typeof AddMember.input.Type) {
    const [hub, members] = yield* Effect.all([Hub, Members])
    if (id === (yield* ownId)) return yield* refuse("That is this machine itself.")
    const earlier = members.all().find((it) => it.id === id && it.name !== foldName(wanted))
    if (earlier)
      return yield* refuse(
        `The hub knows that machine as ${earlier.name}. Use --name ${earlier.name}, or remove it first.`,
      )
    yield* (yield* Links).dialAgain(yield* hub.add(wanted, { id, ...(dial && { dial }) }))
    return []
  }),
})

const joinHub = operation({
  ...JoinHub,
  run: Effect.fnUntraced(function* ({ hub, name: wanted, dial }: typeof JoinHub.input.Type) {
    const membership = yield* Membership
    const name = yield* checkName(wanted)
    const earlier = membership.joined()
    if (earlier && earlier.hub !== hub)
      return yield* refuse(
        `${earlier.name} is a member of ${hubOf(membership)}. To leave, there run: c3 machine remove ${hubOf(membership)}`,
      )
    const notes = yield* switchOffChannels
    yield* membership.setJoined({ id: yield* ownId, hub, name, dial })
    yield* (yield* Links).dialAgain(TO_HUB)
    return notes
  }),
})

const awaitLink = operation({
  ...AwaitLink,
  run: Effect.fnUntraced(function* ({ name = TO_HUB }: typeof AwaitLink.input.Type) {
    const [members, membership, links] = yield* Effect.all([Members, Membership, Links])
    const isUp = (): boolean => (name === TO_HUB ? membership.link() : members.linkTo(name)) !== undefined
    yield* Effect.repeat(Effect.void, {
      schedule: linkCheck,
      until: () => isUp() || !!links.troubleWith(name),
    })
    return isUp() ? {} : yield* refuse(`${links.troubleWith(name)?.message}\nc3 keeps trying.`)
  }),
})

const listMachines = Effect.gen(function* () {
  const [members, membership, links, routes] = yield* Effect.all([Members, Membership, Links, Routes])
  const now = yield* Clock.currentTimeMillis
  const blank = { version: null, awayFor: null, topics: [], problem: null }
  const joined = membership.joined()
  if (joined) {
    const topics =
      membership.directory()?.places.flatMap((it) => (it.holder === joined.name ? it.name : [])) ?? []
    const state = membership.link() ? "connected" : "away"
    return [
      { ...blank, name: hubOf(membership), role: "hub", state, problem: membership.problem() ?? null },
      { ...blank, name: joined.name, role: "member", state: "this machine", version: VERSION, topics },
    ] satisfies Array<Machine>
  }
  if (members.all().length === 0) return []
  const others = members.all().map(({ name, version, seenAt }): Machine => {
    const isAway = members.linkTo(name) === undefined
    return {
      name,
      role: "member",
      state: isAway ? "away" : "connected",
      version: version ?? null,
      awayFor: isAway && seenAt !== undefined ? now - seenAt : null,
      topics: members.routesOf(name).map((id) => routes.get(id).name),
      problem: links.troubleWith(name)?.message ?? null,
    }
  })
  return [
    { ...blank, name: members.ownName(), role: "hub", state: "this machine", version: VERSION } as Machine,
    ...others,
  ]
})

const ALONE =
  "c3 runs on one machine. To add another, there run: c3 join me@this-machine\nOr here: c3 machine add me@other-machine"
const TOPICS_NAMED = 5

const lineOf = ({ name, role, state, version, awayFor, topics, problem }: Machine): ReadonlyArray<Piece> => {
  const more = topics.length - TOPICS_NAMED
  const facts = [
    role === "hub" && "the hub",
    awayFor === null ? state : `away for ${age(awayFor)}`,
    version !== null && version !== VERSION && `c3 ${version}`,
    topics.slice(0, TOPICS_NAMED).join(", ") + (more > 0 ? ` and ${count(more, "more topic")}` : ""),
  ]
  return [
    state === "away" ? "🌙 " : "🟢 ",
    bold(name),
    `: ${facts.filter(Boolean).join(" · ")}`,
    problem ? `\n⚠️ ${problem}` : "",
  ]
}

const list = operation({
  ...ListMachines,
  summary: "List the machines, and which are connected",
  run: () => listMachines,
  show: (all) => (all.length === 0 ? ALONE : say(...all.flatMap((it) => ["\n", ...lineOf(it)]).slice(1))),
})
  .chat({
    name: "machines",
    section: "broker",
    details:
      "To send a command to one, put its name first: /create @devbox, or /dispatch api@devbox fix the build",
    urgent: true,
    parse: () => Effect.succeed({}),
  })
  .cli({ name: "machine list", synonyms: ["machines"], params: {}, json: true })

const remove = operation({
  name: "machines/remove",
  summary: "Remove a member, or on a member leave its hub",
  input: Schema.Struct({ name: Schema.String }),
  output: Schema.String,
  run: Effect.fnUntraced(function* (input: { readonly name: string }) {
    const [hub, members, membership] = yield* Effect.all([Hub, Members, Membership])
    const name = foldName(input.name)
    const joined = membership.joined()
    const names = joined ? [hubOf(membership), joined.name] : members.all().map((it) => it.name)
    if (!names.some((it) => foldName(it) === name))
      return yield* refuse(
        names.length > 0 ? `No machine is named ${name}. There are: ${names.join(", ")}.` : ALONE,
      )
    if (joined) {
      yield* Effect.zipRight(membership.setJoined(undefined), allowSetup(yield* Config))
      return `This machine has left ${names[0]}, and keeps its data. There, run: c3 machine remove ${joined.name}\nTo chat from here, run c3 setup, or set channels.telegram.enabled back to true if it had a bot.`
    }
    yield* hub.remove(name)
    return `Removed ${name}. Its topics are the hub's again, and its data stays on it.\nIf ~/.ssh/authorized_keys has a line for it, on either machine, delete that.`
  }),
}).cli({ name: "machine remove", params: { name: word("NAME") } })

export const machineOperations = [identify, addMember, joinHub, awaitLink, list, remove]
