// Finds out, while this broker can still stay, whether the next one could start.
import { nodesAtHand } from "@c3/adapter/lastingPaths"
import { Paths, pinnedEnvironment } from "@c3/core/runtime/Paths"
import { runProgram } from "@c3/util/Processes"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect, Either } from "effect"
import { serviceCommand } from "../service/Service.ts"
import { startSuccessorWith } from "./Exit.ts"

/** Gives the first of the Nodes under which it could. */
const checkSuccessor = Effect.fnUntraced(function* (
  paths: Paths["Type"],
  nodes: ReadonlyArray<string>,
  launcher: string,
): Effect.fn.Return<string, Refusal> {
  const env = { ...process.env, ...pinnedEnvironment(paths) }
  let reason: string | undefined
  for (const node of nodes) {
    const result = yield* Effect.either(runProgram([node, launcher, "daemon", "--check"], { env, cwd: "/" }))
    if (Either.isRight(result)) return node
    reason ??= result.left.message.replace(/^`.*?` failed: /, "")
  }
  return yield* refuse(
    `c3 would not come back, so it keeps running. ${reason ?? `${process.execPath} is gone, and no other Node was found. Install Node, then run: c3 stop && c3 start`}`,
  )
})

/** A service manager starts the next broker, unless what it runs is broken. Then this process does. */
export const prepareRestart: Effect.Effect<void, Refusal, Paths> = Effect.gen(function* () {
  const paths = yield* Paths
  const [node, launcher] = process.env.C3_SERVICE ? yield* serviceCommand : []
  if (node && launcher && (yield* Effect.isSuccess(checkSuccessor(paths, [node], launcher))))
    return startSuccessorWith(undefined)
  const usable = yield* checkSuccessor(paths, nodesAtHand(paths, paths.launcher), paths.launcher)
  startSuccessorWith(process.env.C3_SERVICE && !node ? undefined : usable)
})
