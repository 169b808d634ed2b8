// `/mode`, and `/auto` in a terminal's topic.
import { inPlace } from "@c3/core/outbound/InPlace"
import { bold, say } from "@c3/core/ports/Content"
import type { Mode } from "@c3/core/ports/Facts"
import type { Invocation } from "@c3/core/runtime/Commands"
import { chatCommand } from "@c3/core/runtime/Operation"
import { handled } from "@c3/core/runtime/Subjects"
import { MODE_WORDS } from "@c3/core/sessions/SessionLine"
import { refuse } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { parseSwitch } from "@c3/util/Words"
import { Array as Arrays, Effect } from "effect"
import { backToPanel, buttonFor, ticked } from "./Buttons.ts"
import { changeMode, modeOf, MODES, modesOf, parseMode } from "./Modes.ts"
import { findTarget, type Target, targetAt } from "./Target.ts"

const showModes = Effect.fnUntraced(function* (invocation: Invocation, target: Target, wanted?: Mode) {
  const note = wanted && (yield* changeMode(target, wanted))
  const [offered, current] = [yield* modesOf(target), yield* modeOf(target)]
  // Someone who typed a mode needs no list of them.
  const explained = wanted && !invocation.message.event ? [] : offered
  const choices = offered.map((it) => buttonFor(target, ticked(it === current, MODES[it].label), `/mode ${it}`))
  return yield* inPlace(invocation, {
    ...say(
      bold(target.label),
      current ? ` · ${MODE_WORDS[current]}` : " has not said which mode it is in.",
      note ? `\n${note}` : "",
      explained.length > 0 ? "\n" : "",
      ...explained.flatMap((it) => ["\n", bold(MODES[it].label), ` ${MODES[it].hint}.`]),
    ),
    buttons: [...Arrays.chunksOf(choices, choices.length === 4 ? 2 : 3), [backToPanel(target)]],
  })
})

export const mode = chatCommand({
  name: "mode",
  usage: "[plan|ask|edits|sandbox|auto]",
  alsoIn: "conversation",
  summary: "Choose how much the agent asks",
  details: "It holds for this topic. Alone, it shows the modes that this agent has.",
  run: Effect.fnUntraced(function* (invocation) {
    const { route, args, shown } = invocation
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
