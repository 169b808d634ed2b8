// `/away`: shows every terminal's turns in chat, until someone types at that terminal.
import { Channels } from "@c3/core/outbound/Channels"
import { bold, say } from "@c3/core/ports/Content"
import type { Route } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { commandButton } from "@c3/core/runtime/Commands"
import { Hooks } from "@c3/core/runtime/Hooks"
import { chatCommand } from "@c3/core/runtime/Operation"
import { Sessions } from "@c3/core/sessions/Sessions"
import { attachButton, terminalOf, terminalsOf } from "@c3/core/sessions/Terminals"
import { allTerminals, awayLine, terminalLines } from "@c3/core/status/TerminalList"
import { Turns } from "@c3/core/turns/Turns"
import { refuse } from "@c3/util/Refusal"
import { parseSwitch } from "@c3/util/Words"
import { Effect } from "effect"

declare module "@c3/core/runtime/Hooks" {
  interface HookEvents {
    /** An operator has sent `/away`. With no route, it is off. */
    readonly awayChosen: { readonly direct: Route | undefined }
  }
}

export const watchAway = Effect.gen(function* () {
  const [hooks, turns, sessions] = yield* Effect.all([Hooks, Turns, Sessions])
  yield* hooks.on("deskUsed", ({ session }) =>
    session.turn.away === undefined ? Effect.void : turns.setAway(session, undefined),
  )
  // A reply would not reach a terminal that is not attached.
  yield* turns.decorate((session, _, content) => {
    const terminal = session.route === null && content.spans.length > 0 && terminalOf(sessions, session)
    const attach = terminal ? [[attachButton("🔗 Attach, to reply", terminal)]] : []
    return Effect.succeed(
      terminal ? { ...content, buttons: [...(content.buttons ?? []), ...attach] } : content,
    )
  })
})

/** Turns it on or off for this machine's terminals. */
export const setAway = Effect.fnUntraced(function* (direct: Route | undefined) {
  const turns = yield* Turns
  for (const { session } of terminalsOf(yield* Sessions)) yield* turns.setAway(session, direct?.id)
})

/** Others may read a group, and a terminal that is not attached has never been shown there. */
const directFrom = (here: Route) =>
  here.kind === "dm"
    ? Effect.succeed(here)
    : Effect.flatMap(Channels, (channels) =>
        Effect.map(channels.operatorRoute(here.channel), (it) => it ?? here),
      )

export const awayInChat = chatCommand({
  name: "away",
  usage: "[on|off]",
  alsoIn: "away",
  summary: "Send every terminal's answers to your phone",
  details:
    "Each comes with its prompt and a buzz, and cards come at once. A terminal that is not attached reports to your direct chat. It ends for a terminal when someone types there.",
  run: Effect.fnUntraced(function* ({ route: here, args }) {
    const [sessions, routes, terminals] = yield* Effect.all([Sessions, Routes, allTerminals])
    const isOn = args === "" || parseSwitch(args)
    if (isOn === undefined) return yield* refuse("Send /away or /away off.")
    const direct = yield* directFrom(here)
    yield* setAway(isOn ? direct : undefined)
    yield* (yield* Hooks).emit("awayChosen", { direct: isOn ? direct : undefined })
    if (!isOn) return say("Away is off. Turns typed at the desk stay there, unless a topic has /mirror on.")
    if (terminals.length === 0)
      return say("No terminal is open, so there is nothing to follow.", yield* awayLine)
    const silent = terminalsOf(sessions)
      .filter(({ session }) => !session.info.reportsAnswers)
      .map(({ name }) => name)
    const hasUnattached = terminals.some(({ session }) => session.route === null)
    return {
      ...say(
        "🚶 ",
        bold("Away is on."),
        " Each terminal's answers and cards come to you, until someone types there.\n",
        ...terminalLines(routes, terminals, here),
        hasUnattached && direct !== here ? "\n\nThose that are not attached report to your direct chat." : "",
        silent.length > 0 ? `\n\nc3 cannot read the answers of: ${silent.join(", ")}.` : "",
        yield* awayLine,
      ),
      buttons: [[commandButton("I'm back", "/away off")]],
    }
  }),
})
