// Speaks with `say` on macOS, and with espeak-ng elsewhere.
import { SYSTEM } from "@c3/util/system/Platform"
import { Effect } from "effect"
import { readFile } from "node:fs/promises"
import { join } from "node:path"
import { failed } from "../Http.ts"
import { runProgram, scratchFolder } from "../Programs.ts"
import type { Surroundings } from "../Variables.ts"
import type { Sound } from "./Sound.ts"

const IS_MAC = SYSTEM === "macOS"

export const SYSTEM_PROGRAM = IS_MAC ? "say" : "espeak-ng"

export const hasSystemVoice = (around: Surroundings): Effect.Effect<boolean> =>
  Effect.map(
    runProgram(around, SYSTEM_PROGRAM, IS_MAC ? ["-v", "?"] : ["--version"]),
    (ran) => ran !== undefined,
  )

/** The text goes in on standard input, where it cannot be taken for a flag. */
export const speakWithSystem = Effect.fnUntraced(function* (
  around: Surroundings,
  text: string,
  voice: string,
  language: string | undefined,
) {
  const format: Sound["format"] = IS_MAC ? "m4a" : "wav"
  const folder = yield* Effect.mapError(scratchFolder, () =>
    failed("the temporary folder is missing or full"),
  )
  const output = join(folder, `speech.${format}`)
  const name = voice || (IS_MAC ? undefined : language)
  const args = IS_MAC
    ? ["-o", output, "--file-format=m4af", "--data-format=aac", "-f", "-"]
    : ["-w", output, "-b", "1", "--stdin"]
  const ran = yield* runProgram(around, SYSTEM_PROGRAM, [...(name ? ["-v", name] : []), ...args], text)
  const problem = failed(`${SYSTEM_PROGRAM} failed${name ? `; check that it has the voice ${name}` : ""}`)
  if (!ran) return yield* problem
  const bytes = yield* Effect.tryPromise({ try: () => readFile(output), catch: () => problem })
  return { bytes, format }
}, Effect.scoped)
