import type { Shown } from "@c3/fake-telegram/Chat"
import { refuse } from "@c3/util/Refusal"
import { Console, Duration, Effect } from "effect"
import { bubble, canvasOf, paint, paragraph, rule } from "./Drawing.ts"
import { makeMove, seen, type Stage, SUBTITLE, TITLE } from "./Stage.ts"
import { STORY } from "./Story.ts"

export const STEP_DEADLINE = Duration.seconds(20)

/** Plays the phone, and prints what changed on it at each step. Fails if a step does not happen. */
export const autoplay = Effect.fnUntraced(function* (stage: Stage) {
  const { topic } = stage
  const canvas = canvasOf(process.stdout)
  const print = (lines: ReadonlyArray<string>): Effect.Effect<void> => Console.log(`${lines.join("\n")}\n`)
  const printed = new Map<Shown, Pick<Shown, "edits" | "reaction">>()

  const news = (message: Shown): ReadonlyArray<string> => {
    const before = printed.get(message)
    const { edits, reaction } = message
    printed.set(message, { edits, reaction })
    if (before?.edits !== edits) return bubble(canvas, message)
    const meaning = reaction === "👍" ? "answered" : "taken in"
    return before.reaction === reaction
      ? []
      : [paint(canvas, ["dim"], `${reaction} on your message: ${meaning}`)]
  }

  yield* print([rule(canvas, TITLE), ...paragraph(canvas, ["dim"], SUBTITLE)])
  for (const [index, { goal, narration, move, done }] of STORY.entries()) {
    yield* print(paragraph(canvas, ["bold"], `${index + 1}. ${narration}`))
    yield* makeMove(stage, move)
    yield* Effect.timeoutFail(
      seen(stage, () => done(topic)),
      {
        duration: STEP_DEADLINE,
        onTimeout: () =>
          refuse(
            `The demo failed: c3 did not ${goal}. Please report this, with the chat:\n${topic.toString()}`,
          ),
      },
    )
    yield* print(topic.messages.flatMap(news))
  }
  yield* Console.log(rule(canvas))
})
