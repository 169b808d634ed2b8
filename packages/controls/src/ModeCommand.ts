// `/mode`, and `/auto` in a terminal's topic.
import { inPlace } from "@c3/core/outbound/InPlace"
import { bold, say } from "@c3/core/ports/Content"
import type { Mode } from "@c3/core/ports/Facts"
import type { RouteId } from "@c3/core/ports/Route"
import type { Invocation } from "@c3/core/runtime/Commands"
import { chatCommand } from "@c3/core/runtime/Operation"
import { handled } from "@c3/core/runtime/Subjects"
import { TurnStopper } from "@c3/core/sessions/SessionControls"
import { MODE_WORDS } from "@c3/core/sessions/SessionLine"
import { refuse } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { parseSwitch } from "@c3/util/Words"
import { Array as Arrays, Context, Duration, Effect, FiberMap, Layer } from "effect"
import { backToPanel, buttonFor, ticked } from "./Buttons.ts"
import { changeMode, modeOf, MODES, modesOf, parseMode } from "./Modes.ts"
import { startedIn, startWork } from "./PlanButtons.ts"
import { findTarget, type Target, targetAt } from "./Target.ts"

/** How long a list of modes is kept up to date while the host has yet to make the change. */
const WATCH_LIMIT = Duration.hours(1)

/** For each topic, the fiber that waits for such a change. */
export class ModeWatchers extends Context.Tag("c3/controls/ModeWatchers")<
  ModeWatchers,
  FiberMap.FiberMap<RouteId>
>() {
  static readonly layer = Layer.scoped(ModeWatchers, FiberMap.make<RouteId>())
}

const picker = Effect.fnUntraced(function* (target: Target, explains: boolean, note?: string) {
  const [offered, current] = [yield* modesOf(target), yield* modeOf(target)]
  const choices = offered.map((it) =>
    buttonFor(target, ticked(it === current, MODES[it].label), `/mode ${it}`),
  )
  return {
    ...say(
      bold(target.label),
      current ? ` · ${MODE_WORDS[current]}` : " has not said which mode it is in.",
      note ? `\n${note}` : "",
      ...(explains
        ? ["\n", ...offered.flatMap((it) => ["\n", bold(MODES[it].label), `: ${MODES[it].hint}.`])]
        : []),
    ),
    buttons: [...Arrays.chunksOf(choices, choices.length === 4 ? 2 : 3), [backToPanel(target)]],
  }
})

const showModes = Effect.fnUntraced(function* (invocation: Invocation, target: Target, wanted?: Mode) {
  const { session, route } = target
  const isTap = invocation.message.event !== undefined
  const note = wanted && (yield* changeMode(target, wanted))
  const watchers = yield* ModeWatchers
  yield* FiberMap.remove(watchers, route)
  // Someone who typed a mode needs no list of what each does.
  const answer = yield* inPlace(invocation, yield* picker(target, isTap || !wanted, note))
  if (answer || !wanted || !session || session.facts.mode === wanted) return answer
  const confirmed = (yield* TurnStopper).until(() => session.facts.mode === wanted, WATCH_LIMIT)
  const tick = Effect.flatMap(picker(target, true), (content) => inPlace(invocation, content))
  yield* FiberMap.run(watchers, route, Effect.ignore(Effect.whenEffect(tick, confirmed)))
  return undefined
})

export const mode = chatCommand({
  name: "mode",
  usage: "[plan|ask|edits|sandbox|auto]",
  alsoIn: "conversation",
  summary: "Choose how much the agent asks",
  details: "It holds for this topic. Alone, it shows the modes that this agent has.",
  run: Effect.fnUntraced(function* (invocation) {
    const { route, args, shown } = invocation
    const starting = startedIn(invocation)
    if (starting) return yield* startWork(invocation, starting)
    const target = yield* targetAt(route.id, shown)
    const wanted = parseMode(args)
    if (args === "" || wanted) return yield* showModes(invocation, target, wanted)
    const why = /bypass|yolo|skip|full.?access|unchecked/i.test(args)
      ? "From chat, c3 never turns every check off."
      : `"${preview(args)}" is not a mode.`
    return yield* refuse(`${why} Choose from: ${(yield* modesOf(target)).join(", ")}.`)
  }),
})

export const autoInTerminal = {
  name: "auto",
  usage: "on|off",
  summary: "Put the terminal that is attached here in the mode auto, or ask",
  run: Effect.fnUntraced(function* (invocation: Invocation) {
    const target = yield* findTarget(invocation.route.id)
    const isOn = parseSwitch(invocation.args)
    if (!target || target.agent || (invocation.args !== "" && isOn === undefined)) return undefined
    // Leaving plan mode would let it do more, which "off" never means.
    const off = target.session?.facts.mode === "plan" ? "plan" : "ask"
    return handled(yield* showModes(invocation, target, isOn === undefined ? undefined : isOn ? "auto" : off))
  }),
}
