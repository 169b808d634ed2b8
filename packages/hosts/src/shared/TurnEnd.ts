// For hosts that cannot be woken, but that run a hook at the end of a turn and go on with its output.
import type { HostLink } from "@c3/core/ports/HostLink"
import type { SessionState } from "@c3/core/ports/SessionState"
import { ancestorPids } from "@c3/util/system/System"
import { Array, Effect } from "effect"

export const AT_TURN_END = "it takes messages only when a turn ends"

/** The session that holds a topic for this conversation. */
export const holderOf = (
  link: HostLink["Type"],
  host: string,
  conversation: string,
): SessionState | undefined =>
  link.sessions(host).find((it) => it.conversation === conversation && it.route !== null)

/** The one adapter whose host process ran the hook. */
export const adapterAbove = Effect.fnUntraced(function* <Adapter extends { readonly hostPid: number }>(
  hookPid: number,
  adapters: ReadonlySet<Adapter>,
): Effect.fn.Return<Adapter | undefined> {
  if (adapters.size === 0) return undefined
  // An agent that c3 runs is not part of the terminal whose adapter started the broker.
  const ancestors = Array.takeWhile(yield* ancestorPids(hookPid), (pid) => pid !== process.pid)
  const runBy = ancestors.map((pid) => [...adapters].filter(({ hostPid }) => hostPid === pid))
  const [adapter, rival] = runBy.find((found) => found.length > 0) ?? []
  return rival ? undefined : adapter
})
