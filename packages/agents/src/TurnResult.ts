// Gathers what a session said in one turn, and in the turns that its background work starts.
import type { TurnEnd } from "@c3/core/ports/Runner"
import type { SessionEvent } from "@c3/core/ports/Session"
import { addUsage, type Usage } from "@c3/core/ports/Usage"
import { comparable, passagePieces } from "@c3/core/sessions/TurnText"
import { Duration, Effect, Option, type Queue } from "effect"

export interface TurnResult extends Pick<TurnEnd, "outcome" | "problem" | "capped"> {
  /** All that it said, less remarks such as "Let me look." before the last passage. For `failed`, the error. */
  readonly text: string
  /** The last passage alone. */
  readonly lastText: string
  readonly usage: Usage
}

/** Background work may be a server that never ends, so the wait for it ends after this much silence. */
const BACKGROUND_PATIENCE = Duration.minutes(10)

const withoutNarration = (passages: ReadonlyArray<string>): string =>
  passagePieces(passages)
    .flatMap((piece) => (typeof piece !== "string" && piece.style === "markdown" ? piece.text : []))
    .join("\n\n")

/** "over" says to wait no longer for background work. */
export const readTurnResult = Effect.fnUntraced(function* (
  events: Queue.Dequeue<SessionEvent | "over">,
  isInTurn: () => boolean,
): Effect.fn.Return<TurnResult> {
  const passages: Array<string> = []
  let result: TurnResult | undefined
  while (true) {
    const event = Option.getOrUndefined(yield* Effect.timeoutOption(events.take, BACKGROUND_PATIENCE))
    if (event === undefined || event === "over") {
      if (result && !isInTurn()) return result
    } else if (event._tag === "Said") passages.push(event.text)
    else if (event._tag === "TurnFinished") {
      const { outcome, text, problem, capped, usage = {}, backgroundWork } = event
      if (outcome !== "failed" && !comparable(passages.join("")).endsWith(comparable(text)))
        passages.push(text)
      result = {
        outcome,
        problem,
        capped,
        text: outcome === "failed" ? text : withoutNarration(passages),
        lastText: passages.at(-1) ?? "",
        usage: addUsage(result?.usage ?? {}, usage),
      }
      if (!backgroundWork || outcome !== "answered") return result
    }
  }
})
