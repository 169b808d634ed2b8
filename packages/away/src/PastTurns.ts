// Reads a conversation's last turns: from its host, or else from c3's own records.
import type { PastTurn } from "@c3/core/ports/Controls"
import type { RouteId } from "@c3/core/ports/Route"
import type { SessionState } from "@c3/core/ports/SessionState"
import { type PastRow, TurnRepo } from "@c3/core/sessions/TurnRepo"
import { Duration, Effect } from "effect"

const HOST_WAIT = Duration.seconds(5)

/** c3's own record also knows how a turn ended. */
export type Past = PastTurn & Partial<Pick<PastRow, "outcome">>

const fromRecord = Effect.fnUntraced(function* ({ id, origin, outcome, startedAt }: PastRow) {
  const records = yield* TurnRepo
  const taken = (yield* records.taken(id)).map(({ message }) => message.text)
  const said = (yield* records.passages(id)).map(({ text }) => text)
  return {
    prompt: [(yield* records.typed(id)) ?? "", ...taken].filter(Boolean).join("\n"),
    typedAtDesk: origin === "keyboard",
    // A reply is often said again as the turn's last words.
    answer: [...new Set(said)].filter(Boolean).join("\n\n"),
    tools: 0,
    at: startedAt,
    outcome,
  } satisfies Past
})

/** Oldest first. With no session, or an agent's, they are the route's. */
export const pastTurns = Effect.fnUntraced(function* (
  session: SessionState | undefined,
  route: RouteId,
  most: number,
): Effect.fn.Return<ReadonlyArray<Past>, never, TurnRepo> {
  const asking = session?.port?.controls.recentTurns?.(most) ?? Effect.succeed([])
  const told = yield* Effect.orElseSucceed(Effect.timeout(asking, HOST_WAIT), () => [])
  if (told.length > 0) return told.slice(-most)
  const records = yield* TurnRepo
  const rows = yield* session && !session.info.managed
    ? records.latestOf(session, most)
    : records.latestIn(route, most)
  return yield* Effect.forEach(rows.toReversed(), fromRecord)
})
