// The chat commands for the session that holds a topic.
import { refuse } from "@c3/util/Refusal"
import { parseSwitch } from "@c3/util/Words"
import { Effect } from "effect"
import { say } from "../ports/Content.ts"
import { Routes } from "../routes/Routes.ts"
import { MIRROR } from "../routes/RouteSettings.ts"
import { type Invocation, requireAlone } from "../runtime/Commands.ts"
import { chatCommand } from "../runtime/Operation.ts"
import { BUTTON_OUTDATED, terminalVersion, TurnStopper, useControl } from "../sessions/SessionControls.ts"
import { Sessions } from "../sessions/Sessions.ts"

const holderFor = Effect.fnUntraced(function* ({ route, shown }: Invocation) {
  const session =
    (yield* Sessions).holder(route.id) ??
    (yield* refuse("No session is attached here. Send /attach for a terminal, or /create for an agent."))
  const isMeant = [undefined, terminalVersion(session), terminalVersion(session, session.conversation)]
  return isMeant.includes(shown) ? session : yield* refuse(BUTTON_OUTDATED)
})

const stop = chatCommand({
  name: "stop",
  synonyms: ["interrupt"],
  alsoIn: "conversation",
  summary: "Interrupt the running turn",
  urgent: true,
  overtakes: true,
  run: Effect.fnUntraced(function* (invocation) {
    return yield* (yield* TurnStopper).stop(yield* holderFor(invocation), invocation.route.id)
  }),
})

const compact = chatCommand({
  name: "compact",
  section: "conversation",
  summary: "Compact the conversation",
  run: Effect.fnUntraced(function* (invocation) {
    yield* requireAlone("compact", invocation)
    yield* useControl(yield* holderFor(invocation), "compact")
    return say("🗜 Compacting the conversation.")
  }),
})

const newConversation = chatCommand({
  name: "new",
  synonyms: ["clear"],
  alsoIn: "conversation",
  summary: "Start a fresh conversation",
  overtakes: true,
  run: Effect.fnUntraced(function* (invocation) {
    yield* requireAlone("new", invocation)
    yield* useControl(yield* holderFor(invocation), "newConversation")
    return say("🆕 A fresh conversation has started.")
  }),
})

const mirror = chatCommand({
  name: "mirror",
  usage: "[on|off]",
  section: "away",
  summary: "Show turns typed at the desk too",
  details: "Their answers are then posted here. It is off at first, so they stay private.",
  run: Effect.fnUntraced(function* ({ route, args }) {
    const routes = yield* Routes
    const wanted = args === "" ? routes.setting(route.id, MIRROR) : parseSwitch(args)
    if (wanted === undefined) return yield* refuse("Send /mirror on or /mirror off.")
    yield* routes.setSetting(route.id, MIRROR, wanted)
    return say(
      wanted
        ? "Mirror is on: answers to turns typed at the desk are posted here too."
        : "Mirror is off: turns typed at the desk stay private.",
    )
  }),
})

export const sessionCommands = [stop, compact, newConversation, mirror]
