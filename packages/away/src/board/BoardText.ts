// Words the board. It shows no times, so it needs an edit only when something has changed.
import { bold, type Content, link, type Piece, say } from "@c3/core/ports/Content"
import { ACTIVITY } from "@c3/core/sessions/Terminals"
import type { Entry } from "../Activities.ts"

const SECTIONS = [
  { state: "waiting", icon: ACTIVITY.waiting.icon, title: "Waiting for you", most: 15 },
  { state: "working", icon: ACTIVITY.working.icon, title: "Working", most: 10 },
  { state: "finished", icon: "✅", title: "Finished", most: 6 },
] as const

const line = ({ name, detail, note, route, machine, link: url }: Entry): ReadonlyArray<Piece> => [
  "\n",
  { ...link(name, url), style: "bold" },
  ...[machine && `on ${machine}`, detail !== name && detail, note, route === null && "not attached"]
    .filter(Boolean)
    .map((part) => ` · ${part}`),
]

/** Its first line is what a chat shows of a pinned message. */
export const boardContent = (entries: ReadonlyArray<Entry>, footer = ""): Content => {
  const sections = SECTIONS.map((it) => ({
    ...it,
    all: entries.filter(({ state }) => state === it.state),
  })).filter(({ all }) => all.length > 0)
  const hasUnattached = sections.some(({ all }) => all.some(({ route }) => route === null))
  return say(
    "📌 ",
    sections.map(({ state, all }) => `${all.length} ${state}`).join(" · ") ||
      "Nothing is waiting or working.",
    ...sections.flatMap(({ icon, title, all, most }) => [
      `\n\n${icon} `,
      bold(title),
      ...all.slice(0, most).flatMap(line),
      all.length > most ? `\n…and ${all.length - most} more` : "",
    ]),
    hasUnattached ? "\n\nTo reach one that is not attached, send /attach." : "",
    footer && `\n\n${footer}`,
  )
}
