// `/model`.
import { type Agent, Agents } from "@c3/agents/Agents"
import { pageOf } from "@c3/agents/chat/Paging"
import { inPlace } from "@c3/core/outbound/InPlace"
import { bold, code, type Content, say } from "@c3/core/ports/Content"
import { looksLikeModelId } from "@c3/core/ports/Runner"
import type { Invocation } from "@c3/core/runtime/Commands"
import { chatCommand } from "@c3/core/runtime/Operation"
import { sessionParts } from "@c3/core/sessions/SessionLine"
import { refuse } from "@c3/util/Refusal"
import { shortHash } from "@c3/util/ShortHash"
import { preview } from "@c3/util/Text"
import { joinWords, splitWords } from "@c3/util/Words"
import { Array as Arrays, Effect } from "effect"
import { backToPanel, buttonFor, ticked } from "./Buttons.ts"
import { matchModels, type ModelChange, parseModelChange } from "./ModelNames.ts"
import { changeModel, type ModelControls, modelControlsOf } from "./Models.ts"
import { findTarget, type Target, targetAt } from "./Target.ts"

const PAGE = 10
const NAMES_SHOWN = 20
const MAX_ARGUMENTS = 300

/** With no page, it shows the one that has the current model. */
const picker = (
  target: Target,
  { session, models }: ModelControls,
  note?: string,
  page?: number,
): Content => {
  const { model, effort } = sessionParts(session)
  const at = models.findIndex(({ id }) => id === session.facts.model?.id)
  const { items, turners, place } = pageOf(models, PAGE, page ?? Math.floor(at / PAGE) + 1, (text, to) =>
    buttonFor(target, text, `/model page ${to}`),
  )
  // An id can be longer than a button's data.
  const choices = items.map((it) =>
    buttonFor(target, ticked(it === models[at], preview(it.label, 40)), `/model id ${shortHash(it.id)}`),
  )
  const efforts = (models[at]?.efforts ?? []).map((it) =>
    buttonFor(target, ticked(it === effort, it), `/model effort ${it}`),
  )
  return {
    ...say(
      bold(target.label),
      model
        ? ` uses ${model}${effort ? `, with ${effort} effort` : ""}.`
        : " has not said which model it uses.",
      note ? `\n${note}` : "",
      ...(models.length === 0
        ? ["\nTo change it: ", code("/model NAME")]
        : [`\nTap a model${place}${efforts.length > 0 ? ", or how hard it should think" : ""}.`]),
    ),
    buttons: [
      ...Arrays.chunksOf(choices, 2),
      ...Arrays.chunksOf(efforts, efforts.length > 4 ? 3 : 4),
      [backToPanel(target), ...turners],
    ],
  }
}

const tapped = Effect.fnUntraced(function* (target: Target, args: string) {
  const controls = yield* modelControlsOf(target)
  const [kind, value] = args.split(" ")
  if (kind === "page") return picker(target, controls, undefined, Number(value))
  const model = controls.models.find(({ id }) => shortHash(id) === value)?.id
  if (kind === "id" && model === undefined)
    return picker(target, controls, "That model is no longer offered, so nothing was changed.")
  const note = yield* changeModel(target, controls, kind === "id" ? { model } : { effort: value })
  return picker(target, controls, note)
})

/** Asks the running host. `mayGuess` passes on an id that the host does not list. */
const typedLive = Effect.fnUntraced(function* (target: Target, args: string, mayGuess: boolean) {
  const controls = yield* modelControlsOf(target)
  if (args === "") return picker(target, controls)
  const { model: name, effort } = parseModelChange(args, controls.models)
  const matches = name === undefined ? [] : matchModels(name, controls.models)
  if (matches.length > 1) {
    const note = `Several models match "${preview(name ?? "")}", so nothing was changed.`
    return picker(target, { ...controls, models: matches.slice(0, PAGE) }, note)
  }
  const isGuess = name !== undefined && !matches[0]
  if (isGuess && !(mayGuess && (looksLikeModelId(name) || controls.models.length === 0))) {
    const names = controls.models.slice(0, NAMES_SHOWN).map(({ id }) => id)
    return yield* refuse(`${target.label} has no model "${preview(name)}". Choose from: ${names.join(", ")}.`)
  }
  return picker(
    target,
    controls,
    yield* changeModel(target, controls, { model: matches[0]?.id ?? name, effort }),
  )
})

/** Changes only what the agent starts with. */
const inProfile = Effect.fnUntraced(function* (agent: Agent, wanted: ModelChange) {
  const agents = yield* Agents
  const change = yield* agents.checkChange(agent, wanted)
  const isSet = Object.keys(change).length > 0
  const { name, model, effort } = isSet ? yield* agents.update(agent.name, change) : agent
  return say(
    bold(name),
    " uses ",
    model ? code(model) : "its default model",
    effort ? `, with ${effort} effort` : "",
    ...(isSet
      ? [`${effort ? "," : ""} from its next turn.`]
      : [".\nTo change it: ", code(`/model ${name} MODEL`)]),
  )
})

/** The profile takes what the running host cannot, and spares waking an agent for a plain name. */
const typedForAgent = Effect.fnUntraced(function* (target: Target, agent: Agent, args: string) {
  const wanted = parseModelChange(args, [])
  const [live, saved] = [typedLive(target, args, false), inProfile(agent, wanted)]
  if ([wanted.model, wanted.effort].some((it) => it?.toLowerCase() === "default")) return yield* saved
  // Only the running host can check an effort, or find a model from several words.
  if (wanted.effort || wanted.model?.includes(" ")) return yield* live
  if (!target.session && wanted.model)
    return yield* Effect.catchAll(saved, (refusal) => Effect.orElseFail(live, () => refusal))
  return yield* Effect.orElse(live, () => saved)
})

const run = Effect.fnUntraced(function* ({ route, args, shown }: Invocation) {
  if (shown !== undefined && args !== "") return yield* tapped(yield* targetAt(route.id, shown), args)
  if (args.length > MAX_ARGUMENTS) return yield* refuse("That is too long. For example: /model opus high")
  const [first, ...rest] = splitWords(args)
  const named = first && (yield* Agents).find(first.text)
  if (named && (yield* findTarget(route.id))?.agent?.name !== named.name)
    return yield* inProfile(named, parseModelChange(joinWords(rest), []))
  const target = yield* targetAt(route.id, shown)
  const text = named ? joinWords(rest) : args
  return yield* target.agent ? typedForAgent(target, target.agent, text) : typedLive(target, text, true)
})

export const model = chatCommand({
  name: "model",
  synonyms: ["set_model"],
  usage: "[AGENT] [MODEL|default] [EFFORT]",
  section: "conversation",
  summary: "Choose the model, and how hard it thinks",
  details:
    "For example: /model opus high\nA terminal keeps it for this conversation. An agent keeps it in all its topics.",
  run: (invocation) => Effect.flatMap(run(invocation), (content) => inPlace(invocation, content)),
})
