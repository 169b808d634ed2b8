// Lists and runs the host's own slash commands and skills.
import { InboxRepo } from "@c3/core/inbound/InboxRepo"
import { findHostCommand } from "@c3/core/ports/HostCommands"
import type { Invocation } from "@c3/core/runtime/Commands"
import { confirmedBy } from "@c3/core/sessions/SessionControls"
import { Effect } from "effect"
import { awake, findTarget, type Target } from "./Target.ts"

const commandsOf = Effect.fnUntraced(function* (target: Target) {
  const { controls } = yield* awake(target)
  return controls.hostCommands ? yield* confirmedBy(target.label, controls.hostCommands) : []
})

/** It goes straight to the inbox, so that a name which c3 also uses reaches the host. */
const sendToHost = Effect.fnUntraced(function* ({ route, message }: Invocation, line: string) {
  const { sender, sentAt } = message
  yield* (yield* InboxRepo).add(route.id, [{ id: 0, sender, sentAt, text: `/${line}`.trim() }])
})

/** If the topic's host has a command of this name, sends it with `args`. Returns whether it did. */
export const runIfHostHas = Effect.fnUntraced(function* (invocation: Invocation, name: string, args: string) {
  const target = yield* findTarget(invocation.route.id)
  const known = target ? yield* Effect.orElseSucceed(commandsOf(target), () => []) : []
  const found = findHostCommand(name, known)
  if (found !== undefined) yield* sendToHost(invocation, `${found} ${args}`)
  return found !== undefined
})
