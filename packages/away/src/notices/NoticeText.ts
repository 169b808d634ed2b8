// Words the notices about a terminal. They name its folder and host, and nothing that it said or was asked.
import { bold, type Content, say } from "@c3/core/ports/Content"
import { attachButton, lastButton, type Terminal } from "@c3/core/sessions/Terminals"
import { MUTE_BUTTON } from "./Muting.ts"

const notice = (terminal: Terminal, icon: string, what: string): Content => ({
  ...say(`${icon} `, bold(terminal.name), ` ${what} · ${terminal.session.info.label}`),
  buttons: [
    [
      lastButton("👀 Show", terminal),
      ...(terminal.session.route === null ? [attachButton("🔗 Attach", terminal)] : []),
      MUTE_BUTTON,
    ],
  ],
})

export const waitingNotice = (terminal: Terminal): Content => notice(terminal, "🔔", "is waiting for you")

export const finishedNotice = (terminal: Terminal, outcome: string | undefined): Content =>
  outcome === "failed"
    ? notice(terminal, "⚠️", "has stopped with an error")
    : notice(terminal, "✅", "has finished")

export const retiredNotice = (name: string, what: "was waiting" | "ended a turn", since: string): Content =>
  say(bold(name), ` ${what}. ${since}`)
