// The cards on which an operator can overrule a host's own denial of a call.
import type { DenialCards, ShowEnd } from "@c3/core/ports/HostLink"
import type { PromptRow } from "@c3/core/prompts/PromptRepo"
import { Prompts } from "@c3/core/prompts/Prompts"
import { Hooks } from "@c3/core/runtime/Hooks"
import { Effect } from "effect"

export const makeDenialCards = Effect.gen(function* () {
  const prompts = yield* Prompts
  const listeners = new Map<string, Parameters<DenialCards["open"]>[1]>()

  const showEnd =
    (card: PromptRow): ShowEnd =>
    (grantEnd) =>
      prompts.amend(card, { choice: "allow", grantEnd })

  const close = (key: string, allowed?: ShowEnd): Effect.Effect<void> =>
    Effect.suspend(() => {
      const closed = listeners.get(key)
      listeners.delete(key)
      return closed?.(allowed) ?? Effect.void
    })

  // A prompt's receiver gets the verdict before it is committed, which is too early to act on.
  yield* (yield* Hooks).on("promptClosed", ({ prompt }) =>
    close(prompt.key, prompt.verdict?.choice === "allow" && !prompt.closure ? showEnd(prompt) : undefined),
  )

  return {
    open: (card, closed) =>
      Effect.suspend(() => {
        listeners.set(card.key, closed)
        return prompts.open(card, (outcome) =>
          Effect.as(typeof outcome === "string" ? close(card.key) : Effect.void, true),
        )
      }).pipe(Effect.onError(() => close(card.key))),

    keepOnly: Effect.fnUntraced(function* (isKept) {
      const others = Effect.map(prompts.withoutClosure("denial"), (all) =>
        all.filter(({ key }) => !isKept(key)),
      )
      for (const { owner, id, state } of yield* others)
        if (state !== "closed") yield* prompts.settle(owner, (prompt) => prompt.id === id, "cancelled")
      for (const card of yield* others)
        if (card.verdict?.choice === "allow" && !card.verdict.grantEnd) yield* showEnd(card)("cancelled")
    }),
  } satisfies DenialCards
})
