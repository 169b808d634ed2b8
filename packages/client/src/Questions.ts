// Questions that commands ask at a terminal.
import { refuse } from "@c3/util/Refusal"
import { Prompt } from "@effect/cli"
import { Effect } from "effect"

/** Only then does setup ask anything. Otherwise every answer comes from a flag. */
export const atTerminal = (): boolean => process.stdin.isTTY && process.stdout.isTTY

const stopped = () => refuse("Setup was stopped. To go on from here, run: c3 setup")

/** With no terminal the answer is no. */
export const confirm = (message: string, initial: boolean) =>
  atTerminal() ? Effect.mapError(Prompt.confirm({ message, initial }), stopped) : Effect.succeed(false)

/** Shows a star for each character. */
export const askSecret = (message: string) => Effect.mapError(Prompt.password({ message }), stopped)

export const choose = <A extends { readonly choice: string }>(message: string, all: ReadonlyArray<A>) =>
  Effect.mapError(
    Prompt.select({ message, choices: all.map((value) => ({ value, title: value.choice })) }),
    stopped,
  )

/** For what cannot be undone. With no terminal to ask at, it needs `--yes`. */
export const requireYes = Effect.fnUntraced(function* (yes: boolean, message: string) {
  if (yes) return
  if (!atTerminal()) return yield* refuse("Nothing was changed. To go ahead, add --yes.")
  if (!(yield* Effect.orElseSucceed(Prompt.confirm({ message }), () => false)))
    return yield* refuse("Nothing was changed.")
})
