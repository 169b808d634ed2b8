// Reads Codex's own log, to learn when a terminal wants a thread that c3 has open.
import { openDatabase } from "@c3/core/store/Database"
import { Clock, Duration, Effect } from "effect"
import { readdirSync } from "node:fs"
import { join } from "node:path"

const LOOK_AGAIN = Duration.seconds(1)

const REFUSALS = `
  select 1 from logs where ts >= ? and ts * 1000 + ts_nanos / 1000000 > ? and level = 'ERROR'
    and instr(feedback_log_body, 'client_name="codex-tui"') and instr(feedback_log_body, ?) limit 1`

const wasRefused = Effect.fnUntraced(
  function* (folder: string, threadId: string, since: number) {
    // The number is the version of the log's format.
    const name = readdirSync(folder)
      .filter((it) => /^logs_\d+\.sqlite$/.test(it))
      .sort(new Intl.Collator("en", { numeric: true }).compare)
      .at(-1)
    if (name === undefined) return false
    const { run } = yield* openDatabase(join(folder, name), { readonly: true })
    const refusal = `thread ${threadId} already has an active writer`
    return (yield* run(REFUSALS, [Math.floor(since / 1000), since, refusal])).length > 0
  },
  Effect.scoped,
  Effect.catchAllCause(() => Effect.succeed(false)),
)

/**
 * Waits until a terminal asks for this thread. Codex tells a thread's writer nothing when it turns another away,
 * so only its log, a database in `folder`, shows that.
 */
export const terminalAsks = Effect.fnUntraced(function* (folder: string, threadId: string) {
  const since = yield* Clock.currentTimeMillis
  while (!(yield* Effect.delay(wasRefused(folder, threadId, since), LOOK_AGAIN)));
})
