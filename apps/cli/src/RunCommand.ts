// Runs a parsed command: a local one in this process, and an operation's in the broker.
import { callLockHolder, ensureRunning } from "@c3/client/BrokerProcess"
import { callBroker } from "@c3/client/ControlClient"
import { print } from "@c3/client/Output"
import type { CliServices } from "@c3/core/runtime/CliCommand"
import { cliEndpoint } from "@c3/core/runtime/Endpoints"
import type { BrokerCommand } from "@c3/core/runtime/Operation"
import { configFile, Paths } from "@c3/core/runtime/Paths"
import { refuse } from "@c3/util/Refusal"
import { Console, Effect } from "effect"
import { existsSync } from "node:fs"
import type { ListedCommand } from "./CommandList.ts"
import { loadFeature } from "./Features.ts"

export type Values = Readonly<Record<string, string | boolean | undefined>>

const runInBroker = Effect.fnUntraced(function* ({ name, whenStopped }: BrokerCommand, values: Values) {
  const endpoint = cliEndpoint(name)
  const request = { values, cwd: process.cwd(), pid: process.pid }
  if (whenStopped === "start") yield* ensureRunning
  const { text, raw } = yield* Effect.catchTag(
    (whenStopped === "offline" ? callLockHolder : callBroker)(endpoint, request),
    "NotRunning",
    Effect.fnUntraced(function* (notRunning) {
      if (whenStopped === "offline") {
        const { callOffline } = yield* Effect.promise(() => import("@c3/ops/daemon/Offline"))
        return yield* callOffline(endpoint, request)
      }
      return yield* existsSync(configFile(yield* Paths))
        ? notRunning
        : refuse("c3 is not set up. Run: c3 setup")
    }),
  )
  if (text !== "") yield* raw ? Console.log(text) : print(text)
})

export const runCommand = (
  command: ListedCommand,
  values: Values,
): Effect.Effect<unknown, { readonly message: string }, CliServices> =>
  "feature" in command
    ? Effect.flatMap(loadFeature(command.feature), ({ localCommands }) =>
        Effect.forEach(
          localCommands.filter(({ name }) => name === command.name),
          (it) => it.run(values),
        ),
      )
    : runInBroker(command, values)
