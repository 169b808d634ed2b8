// Draws the topic on the whole terminal, and lets the person write and tap until they leave.
import type { Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"
import { createInterface } from "node:readline"
import { bubble, canvasOf, paint, paragraph, rule } from "./Drawing.ts"
import {
  type DemoChat,
  FREE_PLAY,
  makeMove,
  openButtons,
  type Step,
  STORY,
  SUBTITLE,
  TITLE,
} from "./Story.ts"

const ENTER_SCREEN = "\x1b[?1049h"
const LEAVE_SCREEN = "\x1b[?1049l"
const HOME = "\x1b[H"
const CLEAR_REST_OF_LINE = "\x1b[K"

/** A button is picked by its number or its word. */
const buttonFor = (labels: ReadonlyArray<string>, typed: string): string | undefined =>
  labels.find((label, index) => [`${index + 1}`, label.replace(/^\P{L}+/u, "").toLowerCase()].includes(typed))

export const playPhone = Effect.fnUntraced(function* (demo: DemoChat) {
  const { telegram, topic } = demo
  const { stdin, stdout } = process
  const input = createInterface({ input: stdin, output: stdout, prompt: "› " })
  const lines = input[Symbol.asyncIterator]()
  const currentStep = (): Step | undefined => STORY.find(({ done }) => !done(topic))

  let open = true
  input.on("close", () => (open = false))

  const draw = (): void => {
    if (!open) return
    const canvas = canvasOf(stdout)
    const hint =
      currentStep()?.hint ?? (openButtons(topic).length > 0 ? "Type a button's number." : FREE_PLAY)
    const top = [rule(canvas, `${TITLE} › ${topic.name}`), ...paragraph(canvas, ["dim"], SUBTITLE)]
    const bottom = [
      topic.typing ? paint(canvas, ["dim", "italic"], "c3 is typing…") : "",
      rule(canvas, "Ctrl-C leaves"),
      ...paragraph(canvas, ["green"], hint),
    ]
    const typedRows = input.getCursorPos().rows
    const room = Math.max(1, (stdout.rows || 24) - top.length - bottom.length - typedRows - 1)
    const chat = topic.messages
      .slice(-room)
      .flatMap((message) => bubble(canvas, message))
      .slice(-room)
    // Readline goes back up over the rows of what is being typed before it draws them again.
    const frame = [...top, ...chat, ...bottom, ...Array<string>(typedRows).fill("")]
    stdout.write(HOME + frame.map((line) => `${line}${CLEAR_REST_OF_LINE}\n`).join(""))
    input.prompt(true)
  }

  const act = (line: string): Effect.Effect<void, Refusal> => {
    const text = line.trim()
    const step = currentStep()
    if (text === "") return step ? makeMove(demo, step.move) : Effect.void
    const button = buttonFor(openButtons(topic), text.toLowerCase())
    return Effect.sync(() => (button ? topic.tap(button) : topic.say(text)))
  }

  const stopWatching = telegram.onChange(draw)
  stdout.on("resize", draw).write(ENTER_SCREEN)
  yield* Effect.addFinalizer(() =>
    Effect.sync(() => {
      input.close()
      stopWatching()
      stdout.off("resize", draw).write(LEAVE_SCREEN)
    }),
  )

  draw()
  while (true) {
    const { done, value: line } = yield* Effect.promise(() => lines.next())
    if (done || /^\/?(?:quit|exit)$/i.test(line.trim())) return
    yield* Effect.map(act(line), draw)
  }
}, Effect.scoped)
