// Adds the members' work to the hub's own overview. The hub alone names and links the places.
import { RouteId } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { Members } from "@c3/machines/hub/Members"
import { ARCHIVED, UNREAD } from "@c3/webchat/Conversations"
import { Effect } from "effect"
import type { Entry, MemberState, Overview } from "../Api.ts"
import { conversations, whereIs } from "../Places.ts"
import { asRead } from "../SessionEntries.ts"
import type { Report } from "./Wire.ts"

const NOTHING: Report = { cards: [], entries: [], schedules: [], agents: [], steering: [] }

/** Undefined unless the machine may post there. */
const allowedWhere = Effect.fnUntraced(function* (machine: string, id: number | undefined) {
  if (id === undefined) return undefined
  const route = RouteId.make(id)
  return (yield* (yield* Members).mayPost(route, machine)) ? yield* whereIs(route) : undefined
})

const placed = Effect.fnUntraced(function* <A extends { readonly route: number }>(
  machine: string,
  all: ReadonlyArray<A>,
) {
  const found = []
  for (const { route, ...rest } of all) {
    const where = yield* allowedWhere(machine, route)
    if (where) found.push({ ...rest, machine, where })
  }
  return found
})

const entriesOf = Effect.fnUntraced(function* (machine: string, report: Report, whenSilent: string) {
  const [members, routes] = yield* Effect.all([Members, Routes])
  const entries: Array<Entry> = []
  for (const { route, ...entry } of report.entries)
    entries.push({
      ...entry,
      key: `${machine}/${entry.key}`,
      machine,
      where: yield* allowedWhere(machine, route),
    })

  // Its conversations stay in the list while it says nothing of them.
  for (const { id, name } of yield* conversations) {
    if (members.holderOf(id) !== machine || entries.some((it) => !it.task && it.where?.route === id)) continue
    const common = { key: `${machine}/silent:${id}`, title: name, detail: "", machine }
    entries.push({ ...common, stage: "ready", state: whenSilent, where: yield* whereIs(id) })
  }

  return entries.flatMap((entry): ReadonlyArray<Entry> => {
    const { where, task } = entry
    if (task || !where) return [entry]
    const route = RouteId.make(where.route)
    const standing = asRead(entry, where, routes.setting(route, UNREAD) !== undefined)
    if (standing.stage === "ready" && routes.setting(route, ARCHIVED)) return []
    const hasFolder = entry.hasFolder && members.holderOf(route) === machine
    return [{ ...entry, ...standing, title: where.name, hasFolder }]
  })
})

export const withMembers = Effect.fnUntraced(function* (
  own: Overview,
  reports: ReadonlyMap<string, Report | "unreadable">,
) {
  const members = yield* Members
  const [cards, entries, schedules] = [[...own.cards], [...own.entries], [...own.schedules]]
  const [agents, steering] = [[...own.agents], { ...own.steering }]
  const listed: Array<MemberState> = []
  const holders: Record<number, string> = {}
  for (const { name: machine, seenAt } of members.all()) {
    const read = reports.get(machine)
    const state = !members.linkTo(machine) ? "away" : read === "unreadable" ? read : "connected"
    const report = typeof read === "object" ? read : NOTHING
    listed.push({ name: machine, state, since: state === "away" ? seenAt : undefined })
    for (const route of members.routesOf(machine)) holders[route] = machine
    cards.push(...(yield* placed(machine, report.cards)))
    entries.push(...(yield* entriesOf(machine, report, state === "away" ? "Away" : "Not known yet")))
    schedules.push(...(yield* placed(machine, report.schedules)))
    agents.push(...report.agents.map((agent) => ({ ...agent, machine })))
    for (const it of report.steering)
      if (holders[it.route] === machine) steering[it.route] = { ...it.steering, modes: [], models: [] }
  }
  const machines = { own: members.ownName(), members: listed, holders }
  schedules.sort((left, right) => left.nextAt - right.nextAt)
  return { ...own, cards, entries, schedules, agents, steering, machines } satisfies Overview
})
