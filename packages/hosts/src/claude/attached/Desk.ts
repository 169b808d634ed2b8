// Shows the person at the terminal which topic it holds, and asks them yes or no.
import { spellOutInvisible } from "@c3/util/Text"
import { Duration, Effect } from "effect"
import type { HookInput } from "../protocol/HookInput.ts"
import type { ClaudeProcess } from "./ClaudeProcess.ts"
import type { Mod } from "./Mods.ts"

const ANSWER_WAIT = Duration.minutes(10)

export const makeDesk = (host: ClaudeProcess, mod: Mod) => {
  const inOrder = Effect.unsafeMakeSemaphore(1).withPermits(1)
  /** Undefined until core has said. The notice waits for the mod. */
  let shown: { readonly topic: string | undefined; notice: string | undefined } | undefined
  let question: string | undefined

  const draw = Effect.gen(function* () {
    const own = shown
    if (!own || !mod.current()) return
    const [text, args] = [own.topic, own.notice].map((it) => it && spellOutInvisible(it))
    yield* mod.run({ action: "show", text, args })
    own.notice = undefined
  }).pipe(Effect.ignore, inOrder)

  return {
    /** A mod that was loaded afresh shows nothing yet. */
    redraw: host.fork(draw),

    show: (topic: string | undefined, notice?: string): Effect.Effect<void> =>
      Effect.suspend(() => {
        shown = { topic, notice: notice ?? (shown?.topic === topic ? shown?.notice : undefined) }
        return host.fork(draw)
      }),

    ask: Effect.fnUntraced(function* (text: string) {
      if (!mod.current() || question !== undefined || host.status()?.status === "waiting") return undefined
      question = spellOutInvisible(text)
      return yield* mod.run({ action: "ask", text: question }, ANSWER_WAIT).pipe(
        Effect.map((answer): boolean | undefined => answer === "Yes"),
        // Esc is a no, too.
        Effect.orElseSucceed(() => false),
        Effect.ensuring(Effect.sync(() => (question = undefined))),
      )
    }),

    /** The question reaches the permission hook like the model's own, and must not become a card. */
    isOwnQuestion: ({ tool_name: tool, tool_input: input }: HookInput): boolean =>
      tool === "AskUserQuestion" && question !== undefined && input.includes(JSON.stringify(question)),
  }
}

export type Desk = ReturnType<typeof makeDesk>
