// Tells whether a terminal asks about a call as a matter of routine, which "Allow this turn" may then cover.
import type { ToolUse } from "@c3/core/ports/Runner"
import { Duration, Effect, Schema } from "effect"
import { decoder } from "../../shared/Decoder.ts"
import { mayCover } from "../managed/AskRules.ts"
import { actionOf } from "../protocol/Calls.ts"
import type { HookInput } from "../protocol/HookInput.ts"
import type { Request } from "../protocol/Requests.ts"
import type { Mod } from "./Mods.ts"

const EXPLAIN_WAIT = Duration.seconds(2)

const Text = Schema.optional(Schema.String)

/** The host's verdict on the call as the mod saw it, and the person's ask rules. */
const Explanation = Schema.Struct({
  decision: Schema.Literal("ask", "allow"),
  reason: Text,
  rule: Text,
  hook: Text,
  plugin: Text,
  setting: Text,
  askRules: Schema.Array(Schema.String),
})
const decode = decoder(Explanation)

/** The host gives its reasons only as sentences. Any other may be a safety check. */
const ROUTINE = [
  /^This command requires approval$/,
  /, but you haven't granted it yet\.$/,
  /^[^\n]* needs approval\. The path is inside the working directories /,
]
const COMPOUND = /^This Bash command contains multiple operations\./
const SAFETY_CHECK = /sensitive file|requires explicit approval|untrusted hooks/

/** Undefined when c3 cannot tell. An `askRule` says why the call is not routine. */
export const whyAsked = (
  hook: Pick<HookInput, "tool_name" | "permission_mode" | "permission_suggestions">,
  command: unknown,
  explanation: unknown,
): Pick<ToolUse, "askRule"> | undefined => {
  const verdict = decode(explanation)
  if (!verdict) return undefined
  const { decision, reason = "", askRules } = verdict
  // A call that the host would allow asks only because the mode is changing.
  if (decision !== "ask") return undefined
  const isCovered =
    typeof command === "string" && askRules.some((it) => mayCover(it, hook.tool_name, command))
  if (verdict.rule !== undefined || isCovered)
    return { askRule: "an ask rule in your Claude Code settings covers it" }
  if ((verdict.hook ?? verdict.plugin ?? verdict.setting) !== undefined)
    return { askRule: "a hook, plugin or setting of your Claude Code asks about it" }
  if (SAFETY_CHECK.test(reason)) return { askRule: "a safety check of Claude Code asks about it" }
  // In any other mode, a call that asks is an exception.
  if (!["default", "acceptEdits"].includes(hook.permission_mode)) return undefined
  // The host suggests nothing for a compound command if a safety check asks about a part of it.
  const suggests = !["", "[]"].includes(hook.permission_suggestions)
  return ROUTINE.some((it) => it.test(reason)) || (COMPOUND.test(reason) && suggests) ? {} : undefined
}

/** The call behind a permission card, if c3 knows why it asks. */
export const useOf = Effect.fnUntraced(function* (
  mod: Mod,
  id: string,
  hook: HookInput,
  { card, input }: Request,
): Effect.fn.Return<ToolUse | undefined> {
  if (card.kind !== "permission" || !mod.current()) return undefined
  const { tool, asker, changes, description } = card
  const job = { action: "explain", text: tool, args: hook.tool_input } as const
  const explanation = yield* Effect.orElseSucceed(mod.run(job, EXPLAIN_WAIT), () => undefined)
  // Leaving the person's own sandbox is never routine.
  const why = input.dangerouslyDisableSandbox ? undefined : whyAsked(hook, input.command, explanation)
  return (
    why && { id, tool, action: actionOf(tool, input), input: card.input, asker, changes, description, ...why }
  )
})
