// The sessions that a person has open in a terminal: how chat names them, and the buttons that attach one.
import { shortPath } from "@c3/util/Folders"
import { shortHash } from "@c3/util/ShortHash"
import { preview } from "@c3/util/Text"
import { basename, dirname, join } from "node:path"
import type { Button } from "../ports/Content.ts"
import type { Route, RouteId } from "../ports/Route.ts"
import type { SessionInfo } from "../ports/Session.ts"
import type { SessionState } from "../ports/SessionState.ts"
import { type Routes, sameName } from "../routes/Routes.ts"
import { HOME_OF, LAST_CWD } from "../routes/RouteSettings.ts"
import { commandButton } from "../runtime/Commands.ts"
import type { OtherMachines } from "./OtherMachines.ts"
import type { Sessions } from "./Sessions.ts"

/** A terminal as chat lists it, on this machine or another. */
export interface ListedTerminal {
  readonly session: Pick<SessionState, "route"> & { readonly info: Pick<SessionInfo, "label"> }
  /** Only for one on another machine, which alone can tell whether a button is out of date. */
  readonly remote?: { readonly machine: string; readonly version: string }
  /** Stands for it in a button, and never for another. */
  readonly key: string
  /** Its folder's name, and as much more as tells it from the others. */
  readonly name: string
  readonly activity: Activity
}

export interface Terminal extends ListedTerminal {
  readonly session: SessionState
}

export type Activity = "waiting" | "working" | "idle"

export const ACTIVITY: Record<Activity, { readonly icon: string; readonly text: string }> = {
  waiting: { icon: "🔔", text: "waiting for you" },
  working: { icon: "⚙️", text: "working" },
  idle: { icon: "💤", text: "idle" },
}
const URGENCY = Object.keys(ACTIVITY)
const MAX_NAME = 40

const digest = (text: string): string => shortHash(text, 12)

export const isTerminal = ({ info }: SessionState): boolean => info.interactive && !info.managed

export const activityOf = ({ waitingSince, working }: SessionState): Activity =>
  waitingSince === undefined ? (working ? "working" : "idle") : "waiting"

export const folderName = (cwd: string): string =>
  preview(shortPath(cwd) === "~" ? "home" : basename(cwd), MAX_NAME) || "root"

/** Splits sessions into those that share a text. */
const groupBy = (all: ReadonlyArray<SessionState>, textOf: (info: SessionInfo) => string) => {
  const groups = new Map<string, Array<SessionState>>()
  for (const session of all) {
    const text = textOf(session.info)
    if (groups.has(text)) groups.get(text)?.push(session)
    else groups.set(text, [session])
  }
  return groups
}

const withParent = ({ cwd }: SessionInfo): string =>
  join(preview(basename(dirname(cwd)), MAX_NAME), folderName(cwd))

/** Adds the parent folder, the host and a number, each only where it tells two apart. */
const namesOf = (all: ReadonlyArray<SessionState>): ReadonlyMap<SessionState, string> => {
  const names = new Map<SessionState, string>()
  for (const [folder, namesakes] of groupBy(all, ({ cwd }) => folderName(cwd)))
    for (const [path, alike] of groupBy(namesakes, withParent))
      for (const [label, twins] of groupBy(alike, (info) => info.label))
        for (const [index, session] of twins.entries()) {
          const base = alike.length < namesakes.length ? path : folder
          const marks = [twins.length < alike.length && label, twins.length > 1 && index + 1].filter(Boolean)
          names.set(session, marks.length > 0 ? `${base} (${marks.join(" ")})` : base)
        }
  return names
}

const byUrgency = (left: ListedTerminal, right: ListedTerminal): number =>
  URGENCY.indexOf(left.activity) - URGENCY.indexOf(right.activity)

/** This machine's, the most urgent first. */
export const terminalsOf = (sessions: Sessions["Type"]): ReadonlyArray<Terminal> =>
  [...namesOf(sessions.all().filter(isTerminal))]
    .map(([session, name]) => ({
      session,
      key: digest(session.info.id),
      name,
      activity: activityOf(session),
    }))
    .toSorted(byUrgency)

/** On a hub it has the members' too, and each name ends in its machine's. */
export const everyTerminal = (
  sessions: Sessions["Type"],
  machines: OtherMachines["Type"],
): ReadonlyArray<ListedTerminal> => {
  const members = machines.members()
  if (!members) return terminalsOf(sessions)
  const remote = members.work
    .filter(({ kind }) => kind === "terminal")
    .map(({ machine, key, name, detail, state, route, version = "" }): ListedTerminal => ({
      key,
      name: `${name}@${machine}`,
      activity: state === "finished" ? "idle" : state,
      session: { route, info: { label: detail } },
      remote: { machine, version },
    }))
  return [
    ...terminalsOf(sessions).map((it) => ({ ...it, name: `${it.name}@${members.ownName}` })),
    ...remote,
  ].sort(byUrgency)
}

export const terminalOf = (sessions: Sessions["Type"], session: SessionState): Terminal | undefined =>
  terminalsOf(sessions).find((it) => it.session === session)

/** Whether the route is the folder's home, was last attached from it, or is named after it. */
export const isTopicOf = (routes: Routes["Type"], { id, name }: Route, cwd: string): boolean => {
  const [home, last] = [routes.setting(id, HOME_OF), routes.setting(id, LAST_CWD)]
  if (home !== undefined) return home === cwd
  // Two projects may have folders of one name.
  const isNamesakes = last !== undefined && folderName(last) === folderName(cwd)
  return last === cwd || (sameName(name, folderName(cwd)) && !isNamesakes)
}

/** The terminal that a button's key or a typed name stands for. */
export const findTerminal = (all: ReadonlyArray<Terminal>, words: string): Terminal | undefined =>
  all.find(({ key, name }) => key === words || sameName(name, words))

export const isTerminalKey = (words: string): boolean => /^[0-9a-f]{12}$/.test(words)

/** Whoever would lose something if a terminal took the route. An agent that is not in a turn loses nothing. */
export const occupantOf = (sessions: Sessions["Type"], route: RouteId): SessionState | undefined => {
  const holder = sessions.holder(route)
  return holder?.info.managed && !holder.working ? undefined : holder
}

/** Differs whenever attaching would take the terminal from another route, or the route from another session. */
export const moveVersion = (
  { route }: ListedTerminal["session"],
  occupant: SessionState | undefined,
): string => digest(`${route} ${occupant?.info.id}`)

/** Attaches the terminal where the button is. Its message must name the `occupant`, and any route that the terminal holds. */
export const attachHereButton = (
  text: string,
  { key, session, remote }: ListedTerminal,
  occupant?: SessionState,
): Button =>
  commandButton(text, `/attach here ${key}`, {
    subject: `terminal:${key}`,
    version: remote?.version ?? moveVersion(session, occupant),
  })

/** Attaches the terminal to its project's topic. */
export const attachButton = (text: string, { key, session, remote }: ListedTerminal): Button =>
  commandButton(text, `/attach ${key}`, {
    subject: `terminal:${key}`,
    version: remote?.version ?? moveVersion(session, undefined),
  })

export const lastButton = (text: string, { key }: ListedTerminal, turns = 1): Button =>
  commandButton(text, `/last ${key} ${turns}`)
