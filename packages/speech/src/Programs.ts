// Runs ffmpeg and the system's voice.
import { temporaryFolder } from "@c3/util/Files"
import { execute, type Output } from "@c3/util/Processes"
import { Effect } from "effect"
import type { Surroundings } from "./Variables.ts"

const MAX_OUTPUT = 256 * 2 ** 20

/** Undefined when the program is missing or fails. It gets PATH and no other variable, so no key reaches it. */
export const runProgram = (
  { env }: Surroundings,
  program: string,
  args: ReadonlyArray<string>,
  input?: Uint8Array | string,
): Effect.Effect<Output | undefined> =>
  execute([program, ...args], {
    env: { PATH: env.PATH },
    input,
    timeout: 120_000,
    killSignal: "SIGKILL",
    maxOutput: MAX_OUTPUT,
    // ffmpeg reports its measurements there.
    stderrKept: MAX_OUTPUT / 2,
  }).pipe(Effect.orElseSucceed(() => undefined))

export const scratchFolder = temporaryFolder("c3-speech-")
