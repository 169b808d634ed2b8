// Starts `codex app-server` for a managed agent.
import type { ReportUnreadable } from "@c3/core/ports/HostChanges"
import type { Program } from "@c3/core/ports/Program"
import { crashed, RunnerError } from "@c3/core/ports/Runner"
import { Effect, type Scope } from "effect"
import { type Client, connectClient } from "../protocol/Client.ts"
import type { Incoming } from "../protocol/Protocol.ts"
import { overPipes } from "../protocol/Transports.ts"

/** Starts an app-server of the session's own, in which a thread closes as soon as c3 unsubscribes. */
export const startServer = Effect.fnUntraced(function* (
  program: Program,
  listen: (message: Incoming) => void = () => {},
  args: ReadonlyArray<string> = [],
  unreadable?: ReportUnreadable,
): Effect.fn.Return<{ client: Client; exited: Effect.Effect<string> }, RunnerError, Scope.Scope> {
  const { process, exited } = program.spawn(["app-server", "-c", "thread_unload_delay_secs=0", ...args])
  const client = yield* Effect.catchAll(
    connectClient(overPipes(process), listen, { isOnlyClient: true, unreadable }),
    (refusal) =>
      Effect.timeout(exited, "1 second").pipe(
        Effect.orElseSucceed(() => refusal.message),
        Effect.flatMap((why) => crashed(`Codex did not start: ${why}`)),
      ),
  )
  return { client, exited }
})
