// When a client joins, Grok restarts each MCP server whose entry seems changed, and it compares an `env` table in
// random order. An adapter with such a table would be restarted by its own join, again and again.
import type { Hello } from "@c3/core/ports/Hello"
import { Clock, Effect } from "effect"

/** Follows `c3 adapter` in the entry that `c3 install grok` writes. */
export const OWN_ENTRY = ["--host", "grok"]

const WINDOW_MS = 30_000
const MAX_STARTS = 4

/** Returns the reason why this adapter's conversation must not be joined, if there is one. */
export type JoinHazard = (
  hello: Pick<Hello, "args" | "reconnect">,
  conversation: string,
) => Effect.Effect<string | undefined>

export const makeJoinHazard = (): JoinHazard => {
  let starts: ReadonlyArray<{ readonly conversation: string; readonly at: number }> = []
  return ({ args, reconnect }, conversation) =>
    Effect.map(Clock.currentTimeMillis, (now) => {
      if (!args.join(" ").includes(OWN_ENTRY.join(" ")))
        return "Grok took c3 from another host's config: run `c3 install grok`"
      starts = starts.filter(({ at }) => now - at < WINDOW_MS)
      if (!reconnect) starts = [...starts, { conversation, at: now }]
      return starts.filter((start) => start.conversation === conversation).length > MAX_STARTS
        ? "Grok keeps restarting c3's server: remove `env` from mcp_servers.c3 in its config.toml"
        : undefined
    })
}
