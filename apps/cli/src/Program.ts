// The whole of c3, for what `main` cannot do alone: the broker, and commands that run in this process.
import { resolveFolders } from "@c3/adapter/folders"
import { lastingLauncher, lastingNode } from "@c3/adapter/lastingPaths"
import { runInBroker } from "@c3/client/BrokerCommand"
import type { Values } from "@c3/client/CommandCall"
import { fail, redact } from "@c3/client/Output"
import { Features } from "@c3/core/runtime/Feature"
import { Paths } from "@c3/core/runtime/Paths"
import { NodeFileSystem, NodePath, NodeRuntime, NodeTerminal } from "@effect/platform-node"
import { Cause, Effect, Exit } from "effect"
import { join } from "node:path"
import { INTERRUPTED } from "./Arguments.ts"
import { type CommandGroup, listCommands, type ListedCommand } from "./CommandList.ts"
import { features } from "./Features.ts"
import { useProxy } from "./Proxy.ts"

export { suggestion } from "./Unknown.ts"

export const commands = (): ReadonlyArray<CommandGroup> => listCommands(features)

const execute = Effect.fnUntraced(function* (command: ListedCommand, values: Values) {
  yield* useProxy(process.env)
  if (!("feature" in command)) return yield* runInBroker(command, values)
  for (const it of features[command.feature]?.localCommands ?? [])
    if (it.name === command.name) yield* it.run(values)
})

export const run = (dist: string, command: ListedCommand, values: Values): void => {
  const folders = resolveFolders(process.env)
  const launcher = lastingLauncher(join(dist, "..", "bin", "c3.cjs"), process.env)
  const node = lastingNode(folders, process.execPath, launcher, process.env)
  const interruptedCode = "feature" in command && command.runsUntilStopped ? 0 : INTERRUPTED
  execute(command, values).pipe(
    Effect.catchAll(({ message }) => fail(1, message)),
    Effect.catchAllDefect((defect) => {
      const detail = defect instanceof Error ? (defect.stack ?? defect.message) : String(defect)
      return fail(1, `c3 failed because of a fault of its own. ${redact(detail)}`)
    }),
    Effect.provideService(Paths, { ...folders, dist, launcher, node }),
    Effect.provideService(Features, Effect.succeed(features)),
    Effect.provide([NodeFileSystem.layer, NodePath.layer, NodeTerminal.layer]),
    NodeRuntime.runMain({
      disablePrettyLogger: true,
      teardown: (exit, end) => {
        const isInterrupted = Exit.isFailure(exit) && Cause.isInterruptedOnly(exit.cause)
        end(isInterrupted ? interruptedCode : Exit.isFailure(exit) ? 1 : 0)
      },
    }),
  )
}
