// c3's own check, by an operator's tap, before it does something for an agent.
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Duration, Effect, Layer } from "effect"
import { Channels } from "../outbound/Channels.ts"
import type { Author } from "../outbound/Outbox.ts"
import { Confirmations, type TapQuestion } from "../runtime/Operation.ts"
import type { ToolContext } from "../runtime/Tools.ts"
import { Prompts } from "./Prompts.ts"

const TAP_WAIT = Duration.minutes(10)

interface Confirmation {
  readonly route: number
  readonly title: string
  readonly detail: string
  /** What the caller is told if no operator allows it. Any words of theirs follow. */
  readonly otherwise: string
}

/** Holds a session's call until an operator allows it. */
export const makeAwaitTap = Effect.map(Prompts, (prompts) =>
  Effect.fnUntraced(function* (
    { session, key }: { readonly session: { readonly info: Author }; readonly key: string },
    { route, title, detail, otherwise }: Confirmation,
  ): Effect.fn.Return<void, Refusal> {
    const outcome = yield* prompts.ask({
      owner: session.info.id,
      key,
      route,
      from: session.info,
      expiresAfter: TAP_WAIT,
      outlivesTurn: true,
      request: { kind: "confirmation", title, detail },
    })
    if (typeof outcome !== "string" && outcome.choice === "allow") return
    const feedback = typeof outcome !== "string" && outcome.choice === "deny" && outcome.feedback
    return yield* refuse(feedback ? `${otherwise} They said: ${feedback}` : otherwise)
  }),
)

/** Asks in the session's topic, or with none in the operator's own chat. */
export const confirmationsLayer = Layer.effect(
  Confirmations,
  Effect.map(Effect.all([makeAwaitTap, Channels]), ([awaitTap, channels]) => ({
    confirm: Effect.fnUntraced(function* (context: ToolContext, { title, detail }: TapQuestion) {
      const { label, cwd, reportsTo } = context.session.info
      const route = reportsTo ?? context.session.route ?? (yield* channels.operatorRoute())?.id
      if (route === undefined)
        return yield* refuse("This needs an operator's tap, and none is paired. Run c3 setup.")
      const otherwise = "No operator allowed this, so it was not done."
      yield* awaitTap(context, { route, title, detail: `Asked by ${label} in ${cwd}\n${detail}`, otherwise })
    }),
  })),
)
