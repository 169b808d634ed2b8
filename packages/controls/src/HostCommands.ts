// Lists and runs the host's own slash commands and skills.
import { pageOf } from "@c3/agents/chat/Paging"
import { InboxRepo } from "@c3/core/inbound/InboxRepo"
import { inPlace } from "@c3/core/outbound/InPlace"
import { bold, code, say } from "@c3/core/ports/Content"
import { explainMissing } from "@c3/core/ports/Controls"
import { findHostCommand } from "@c3/core/ports/HostCommands"
import type { Invocation } from "@c3/core/runtime/Commands"
import { chatCommand } from "@c3/core/runtime/Operation"
import { confirmedBy } from "@c3/core/sessions/SessionControls"
import { refuse } from "@c3/util/Refusal"
import { shortHash } from "@c3/util/ShortHash"
import { preview } from "@c3/util/Text"
import { Array as Arrays, Effect } from "effect"
import { backToPanel, buttonFor } from "./Buttons.ts"
import { awake, findTarget, type Target, targetAt } from "./Target.ts"

const commandsOf = Effect.fnUntraced(function* (target: Target) {
  const { controls } = yield* awake(target)
  const missing = explainMissing(controls, "hostCommands", target.label)
  return yield* confirmedBy(target.label, controls.hostCommands ?? refuse(missing))
})

/** It goes straight to the inbox, so that a name which c3 also uses reaches the host. */
export const sendAsMessage = Effect.fnUntraced(function* ({ route, message }: Invocation, text: string) {
  const { sender, sentAt } = message
  yield* (yield* InboxRepo).add(route.id, [{ id: 0, sender, sentAt, text }])
})

const sendToHost = (invocation: Invocation, line: string) => sendAsMessage(invocation, `/${line}`.trim())

/** If the topic's host has a command of this name, sends it with `args`. Returns whether it did. */
export const runIfHostHas = Effect.fnUntraced(function* (invocation: Invocation, name: string, args: string) {
  const target = yield* findTarget(invocation.route.id)
  const known = target ? yield* Effect.orElseSucceed(commandsOf(target), () => []) : []
  const found = findHostCommand(name, known)
  if (found !== undefined) yield* sendToHost(invocation, `${found} ${args}`)
  return found !== undefined
})

const PAGE = 24

const list = Effect.fnUntraced(function* (target: Target, names: ReadonlyArray<string>, page: number) {
  if (names.length === 0) return yield* refuse(`${target.label} lists no commands of its own.`)
  // A host marks its internal commands with an underscore, so those go last.
  const sorted = Arrays.partition([...new Set(names)].toSorted(), (it) => it.startsWith("_")).flat()
  const { items, turners, place } = pageOf(sorted, PAGE, page, (text, to) =>
    buttonFor(target, text, `/commands page ${to}`),
  )
  // A name can be longer than a button's data.
  const buttons = items.map((it) => buttonFor(target, `/${preview(it)}`, `/commands run ${shortHash(it)}`))
  return {
    ...say(
      "The commands of ",
      bold(target.label),
      `${place}. To give arguments, send `,
      code("/commands NAME …"),
    ),
    buttons: [
      ...Arrays.chunksOf(buttons, items.some((it) => it.length > 12) ? 2 : 3),
      [backToPanel(target), ...turners],
    ],
  }
})

export const hostCommands = chatCommand({
  name: "commands",
  usage: "[NAME]",
  section: "conversation",
  summary: "Pick one of the agent's own commands and skills",
  details: "Use it for a name that c3 has too, such as /commands cost. Any other can be sent as it is.",
  run: Effect.fnUntraced(function* (invocation) {
    const { route, args, shown } = invocation
    const target = yield* targetAt(route.id, shown)
    if (args !== "" && shown === undefined)
      return yield* Effect.as(sendToHost(invocation, args.replace(/^\//, "")), undefined)
    const [verb, value] = args.split(" ")
    const names = yield* commandsOf(target)
    if (verb !== "run") return yield* inPlace(invocation, yield* list(target, names, Number(value ?? 1)))
    const name = names.find((it) => shortHash(it) === value)
    if (name === undefined) return yield* refuse(`${target.label} no longer has that command.`)
    return yield* Effect.as(sendToHost(invocation, name), undefined)
  }),
})
