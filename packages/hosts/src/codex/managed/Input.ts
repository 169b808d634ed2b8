// Starts a turn of a managed Codex on a message, a skill or a review.
import { type Input, type Launch, restatePersona } from "@c3/core/ports/Runner"
import type { Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"
import type { Client } from "../protocol/Client.ts"
import { clientIdOf } from "../protocol/Follower.ts"
import type { Params } from "../protocol/Protocol.ts"
import { findCommand } from "../protocol/Skills.ts"
import { SANDBOX_NOTE } from "./Profile.ts"
import { CONFINED_NOTE } from "./Sandbox.ts"

/** A resumed thread keeps the instructions that it began with, so these go with the first message. */
const contextFor = ({
  resume,
  persona,
  tools,
  sandbox,
}: Launch): Params<"turn/start">["additionalContext"] => ({
  ...(resume && { persona: { kind: "application", value: restatePersona(persona) } }),
  ...(tools && { sandbox: { kind: "application", value: sandbox ? CONFINED_NOTE : SANDBOX_NOTE } }),
})

export const makeTurnStarter = (client: Client, launch: Launch) => {
  let isFirst = true
  return Effect.fnUntraced(function* (
    threadId: string,
    { token, text, isCommand }: Input,
  ): Effect.fn.Return<unknown, Refusal> {
    const [head = "", name] = (isCommand && /^\s*\/(\S+)/.exec(text)) || []
    const args = text.slice(head.length).trim()
    const command = name ? yield* findCommand(client, launch.program.cwd, { name, args }) : undefined
    if (command && "review" in command)
      return yield* client.call("review/start", { threadId, target: command.review })
    const additionalContext = isFirst ? contextFor(launch) : undefined
    isFirst = false
    const input = command
      ? [{ type: "text" as const, text: `$${command.skill.name} ${args}`.trim() }, command.skill]
      : [{ type: "text" as const, text }]
    const clientUserMessageId = clientIdOf(token)
    return yield* client.call("turn/start", { threadId, input, clientUserMessageId, additionalContext })
  })
}
