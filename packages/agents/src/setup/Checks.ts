import { callBroker } from "@c3/client/ControlClient"
import { type Check, failure, ok, warning } from "@c3/core/runtime/Finding"
import { Effect } from "effect"
import { CheckLogins, ListAgents } from "../Api.ts"
import { keysInShell } from "./Keys.ts"

/** Only the broker can ask, since it is its environment that counts. The check of the broker says if none runs. */
export const checkRunners: Check = Effect.gen(function* () {
  const [logins, agents] = yield* Effect.all([callBroker(CheckLogins, {}), callBroker(ListAgents, {})])
  return logins.flatMap(({ runner, label, state, detail }) => {
    const check = `${label} login`
    const keys = keysInShell(runner)
    if (state !== "failed") return state === "ok" ? [ok(check, detail)] : []
    const level = keys.length > 0 || agents.some((it) => it.runner === runner) ? failure : warning
    const inShell = `Agents that c3 starts do not get this shell's ${keys.join(" and ")}. Run: c3 setup keys`
    return [level(check, keys.length > 0 ? inShell : detail)]
  })
}).pipe(
  Effect.timeout("30 seconds"),
  Effect.orElseSucceed(() => []),
)
