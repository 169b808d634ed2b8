import { refuse } from "@c3/util/Refusal"
import { Prompt } from "@effect/cli"
import { Effect } from "effect"

/** Only then does setup ask anything. Otherwise every answer comes from a flag. */
export const atTerminal = (): boolean => process.stdin.isTTY && process.stdout.isTTY

const stopped = () => refuse("Setup was stopped. To go on from here, run: c3 setup")

export const confirm = (message: string, initial: boolean) =>
  Effect.mapError(Prompt.confirm({ message, initial }), stopped)

/** Shows a star for each character. */
export const askSecret = (message: string) => Effect.mapError(Prompt.password({ message }), stopped)

export const choose = <Value extends string>(message: string, titles: Readonly<Record<Value, string>>) => {
  const choices = (Object.keys(titles) as Array<Value>).map((value) => ({ value, title: titles[value] }))
  return Effect.mapError(Prompt.select({ message, choices }), stopped)
}

/** For what cannot simply be done again. With no terminal to ask at, it needs `--yes`. */
export const requireYes = Effect.fnUntraced(function* (yes: boolean, message: string) {
  if (yes) return
  if (!atTerminal()) return yield* refuse("Nothing was changed. To go ahead, add --yes.")
  if (!(yield* Effect.orElseSucceed(Prompt.confirm({ message }), () => false)))
    return yield* refuse("Nothing was changed.")
})
