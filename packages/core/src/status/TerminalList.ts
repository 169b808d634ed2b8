// Lists terminals in chat, with the buttons that attach them.
import { Array as Arrays, Effect } from "effect"
import { bold, type Button, code, type Piece } from "../ports/Content.ts"
import type { Route } from "../ports/Route.ts"
import { visibleFrom } from "../routes/RouteLookup.ts"
import type { Routes } from "../routes/Routes.ts"
import { OtherMachines } from "../sessions/OtherMachines.ts"
import { Sessions } from "../sessions/Sessions.ts"
import { ACTIVITY, everyTerminal, type ListedTerminal } from "../sessions/Terminals.ts"

const MAX_BUTTONS = 20
/** Two buttons with longer names than this do not fit a phone side by side. */
const SHORT_NAME = 16

/** A group is not told the names of other chats' topics. */
export const placeName = (route: Route, here: Route): string =>
  visibleFrom(here, [route]).length === 0
    ? "another chat"
    : route.kind === "dm"
      ? "the direct chat"
      : route.name

export const terminalLines = (
  routes: Routes["Type"],
  terminals: ReadonlyArray<ListedTerminal>,
  here: Route,
): ReadonlyArray<Piece> =>
  terminals.flatMap(({ name, activity, session: { info, route } }) => [
    `\n${ACTIVITY[activity].icon} `,
    bold(name),
    `: ${ACTIVITY[activity].text} · ${info.label}`,
    route === null ? "" : ` · attached to ${placeName(routes.get(route), here)}`,
  ])

export const terminalButtons = (
  terminals: ReadonlyArray<ListedTerminal>,
  buttonFor: (text: string, terminal: ListedTerminal) => Button,
): ReadonlyArray<ReadonlyArray<Button>> => {
  const shown = terminals.slice(0, MAX_BUTTONS)
  return Arrays.chunksOf(
    shown.map((it) => buttonFor(`${ACTIVITY[it.activity].icon} ${it.name}`, it)),
    shown.every(({ name }) => name.length <= SHORT_NAME) ? 2 : 1,
  )
}

/** Says how to reach the terminals that got no button. */
export const beyondButtons = (
  terminals: ReadonlyArray<ListedTerminal>,
  command: string,
): ReadonlyArray<Piece> =>
  terminals.length > MAX_BUTTONS ? ["\n\nFor one with no button, send ", code(`${command} NAME`)] : []

export const allTerminals = Effect.zipWith(Sessions, OtherMachines, everyTerminal)

/** Says which machines' terminals are missing from a list. */
export const awayLine = Effect.map(OtherMachines, (machines) => {
  const { away = [] } = machines.members() ?? {}
  return away.length > 0 ? `\n\n🌙 Away, so not listed: ${away.join(", ")}. See /machines.` : ""
})
