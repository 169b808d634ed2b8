// Offers "Start work" under a plan that ended its turn, as Codex's do. Its terminal asks that only at the desk.
import { Outbox } from "@c3/core/outbound/Outbox"
import { followedBy, say } from "@c3/core/ports/Content"
import type { Mode } from "@c3/core/ports/Facts"
import type { SessionState } from "@c3/core/ports/SessionState"
import { commandButton, type Invocation } from "@c3/core/runtime/Commands"
import { Hooks } from "@c3/core/runtime/Hooks"
import { terminalVersion } from "@c3/core/sessions/SessionControls"
import { MODE_WORDS } from "@c3/core/sessions/SessionLine"
import { Turns } from "@c3/core/turns/Turns"
import { refuse } from "@c3/util/Refusal"
import { Effect } from "effect"
import { sendAsMessage } from "./HostCommands.ts"
import { changeMode } from "./Modes.ts"
import { findTarget } from "./Target.ts"

const STARTS = [
  { mode: "ask", text: "✅ Start work" },
  { mode: "sandbox", text: "📦 Start work, freely in its sandbox" },
] as const

const subjectOf = ({ info }: SessionState): string => `plan:${info.id}`

export const offerPlanButtons = Effect.gen(function* () {
  const outbox = yield* Outbox
  yield* (yield* Turns).decorate((session, { turnId }, content) => {
    if (session.facts.planTurn !== turnId || session.route === null) return Effect.succeed(content)
    const shows = { subject: subjectOf(session), version: terminalVersion(session, turnId) }
    const offered = STARTS.filter(({ mode }) => session.port?.controls.modes?.includes(mode))
    return Effect.succeed({
      ...followedBy(content, "\n\nTo have the plan changed, write what to change."),
      buttons: [
        ...offered.map(({ mode, text }) => [commandButton(text, `/mode start ${mode}`, shows)]),
        ...(content.buttons ?? []),
      ],
    })
  })
  yield* (yield* Hooks).on("sessionEvent", ({ session, event }) => {
    const { planTurn } = session.facts
    const isOvertaken =
      event._tag === "TurnStarted" && planTurn !== undefined && planTurn === session.turn.lastId
    return isOvertaken ? outbox.retireButtons(subjectOf(session)) : Effect.void
  })
})

/** The mode that a "Start work" button asks for, if this is its tap. */
export const startedIn = ({ args, shown }: Invocation): Mode | undefined =>
  shown === undefined ? undefined : STARTS.find(({ mode }) => args === `start ${mode}`)?.mode

export const startWork = Effect.fnUntraced(function* (invocation: Invocation, mode: Mode) {
  const target = yield* findTarget(invocation.route.id)
  const session = target?.session
  const isCurrent =
    session !== undefined &&
    !session.working &&
    invocation.shown === terminalVersion(session, session.turn.lastId) &&
    // The mode is not known just after a restart. Any other means that the plan has been answered.
    (session.facts.mode ?? "plan") === "plan"
  if (!target || !isCurrent) return yield* refuse("That plan is out of date, so nothing was started.")
  yield* changeMode(target, mode)
  yield* sendAsMessage(invocation, "Implement the plan.")
  yield* (yield* Outbox).retireButtons(subjectOf(session))
  return say(`✅ Plan approved. ${target.label} now ${MODE_WORDS[mode]}.`)
})
