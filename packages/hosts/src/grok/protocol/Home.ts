// Reads the files in Grok's home folder.
import { readText } from "@c3/util/JsonFile"
import { isAlive } from "@c3/util/Processes"
import { homeOf } from "@c3/util/system/Platform"
import { Effect, Schema } from "effect"
import { join } from "node:path"

export const grokHome = (env: NodeJS.ProcessEnv): string => env.GROK_HOME || join(homeOf(env), ".grok")

export const leaderSocket = (home: string): string => join(home, "leader.sock")

/** The leader writes its pid in its lock file. */
export const isLeader = (home: string, pid: number): Effect.Effect<boolean> =>
  readText(join(home, "leader.lock")).pipe(
    Effect.map((text) => Number.parseInt(text ?? "") === pid),
    Effect.orElseSucceed(() => false),
  )

const Opening = Schema.Struct({ session_id: Schema.String, pid: Schema.Number, opened_at: Schema.String })
/** The conversation that a terminal opened last. Earlier ones stay open in it, but are not listed. */
export type Opening = typeof Opening.Type

const decodeOpenings = Schema.decodeUnknown(Schema.parseJson(Schema.Array(Opening)))

/** A terminal that was killed leaves its entry behind, so only live ones count. */
export const findOpening = (home: string, conversation: string): Effect.Effect<Opening | undefined> =>
  readText(join(home, "active_sessions.json")).pipe(
    Effect.flatMap(decodeOpenings),
    Effect.map((all) => all.find(({ session_id: id, pid }) => id === conversation && isAlive(pid))),
    Effect.orElseSucceed(() => undefined),
  )

const OPENED_AT_ONCE_MS = 10_000

/** Tells `/new` from `/resume`. An id is a UUIDv7, which starts with the time it was made. */
export const isNewer = ({ session_id: id, opened_at: opened }: Opening, than: string): boolean => {
  const created = Number.parseInt(id.replace("-", "").slice(0, 12), 16)
  return id > than && Math.abs(Date.parse(opened) - created) < OPENED_AT_ONCE_MS
}
