// c3's own check, by an operator's tap, before it does something for an agent.
import { refuse } from "@c3/util/Refusal"
import { Effect, Layer } from "effect"
import { Channels } from "../outbound/Channels.ts"
import { Confirmations, type TapQuestion } from "../runtime/Operation.ts"
import type { ToolContext } from "../runtime/Tools.ts"
import { Prompts } from "./Prompts.ts"

/** Asks in the session's topic, or with none in the operator's own chat. */
export const confirmationsLayer = Layer.effect(
  Confirmations,
  Effect.map(Effect.all([Prompts, Channels]), ([prompts, channels]) => ({
    confirm: Effect.fnUntraced(function* (context: ToolContext, { title, detail }: TapQuestion) {
      const { label, cwd, reportsTo } = context.session.info
      const route = reportsTo ?? context.session.route ?? (yield* channels.operatorRoute())?.id
      if (route === undefined)
        return yield* refuse("This needs an operator's tap, and none is paired. Run c3 setup.")
      const otherwise = "No operator allowed this, so it was not done."
      yield* prompts.confirm(context, {
        route,
        title,
        detail: `Asked by ${label} in ${cwd}\n${detail}`,
        otherwise,
      })
    }),
  })),
)
