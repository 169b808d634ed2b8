// Plays the demo by itself, where there is no terminal.
import type { Shown } from "@c3/fake-telegram/Chat"
import { refuse } from "@c3/util/Refusal"
import { Console, Duration, Effect, Option } from "effect"
import { bubble, canvasOf, paint, paragraph, rule } from "./Drawing.ts"
import { type DemoChat, makeMove, STORY, SUBTITLE, TITLE } from "./Story.ts"

export const STEP_DEADLINE = Duration.seconds(20)

/** Plays the phone, and prints what changed on it at each step. Fails if a step does not happen. */
export const autoplay = Effect.fnUntraced(function* (chat: DemoChat) {
  const { telegram, topic } = chat
  const canvas = canvasOf(process.stdout)
  const print = (lines: ReadonlyArray<string>): Effect.Effect<void> => Console.log(`${lines.join("\n")}\n`)
  const printed = new Map<Shown, Pick<Shown, "edits" | "reaction">>()
  const changed = yield* Effect.makeLatch()
  telegram.onChange(() => changed.unsafeOpen())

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
    yield* makeMove(chat, move)
    const happened = Effect.repeat(Effect.zipRight(changed.await, changed.close), {
      until: () => done(topic),
    })
    if (!done(topic) && Option.isNone(yield* Effect.timeoutOption(happened, STEP_DEADLINE)))
      return yield* refuse(
        `The demo failed: c3 did not ${goal}. Please report this, with the chat:\n${topic.toString()}`,
      )
    yield* print(topic.messages.flatMap(news))
  }
  yield* Console.log(rule(canvas))
})
