// The checks of agents in `c3 doctor`.
import { callBroker } from "@c3/client/ControlClient"
import { failure, type Findings, ok, warning } from "@c3/core/runtime/Finding"
import { Effect } from "effect"
import { CheckLogins, ListAgents } from "../Api.ts"
import { keysInShell } from "./Keys.ts"
import { CheckSandboxes } from "./Sandboxes.ts"

/** Only the broker can check a login, since it is its environment that counts. The doctor says so if none runs. */
const checkLogins = (): Findings =>
  Effect.zipWith(callBroker(CheckLogins, {}), callBroker(ListAgents, {}), (logins, agents) =>
    logins.flatMap(({ runner, label, state, detail }) => {
      const check = `${label} login`
      const keys = keysInShell(runner)
      if (state !== "failed") return state === "ok" ? [ok(check, detail)] : []
      const level = keys.length > 0 || agents.some((it) => it.runner === runner) ? failure : warning
      const inShell = `Agents that c3 starts do not get this shell's ${keys.join(" and ")}. Run: c3 setup keys`
      return [level(check, keys.length > 0 ? inShell : detail)]
    }),
  ).pipe(
    Effect.timeout("30 seconds"),
    Effect.orElseSucceed(() => []),
  )

const checkSandboxes = (): Findings =>
  callBroker(CheckSandboxes, {}).pipe(
    Effect.map((found) =>
      found.map(({ label, problem }) =>
        problem === undefined
          ? ok(`${label} sandbox`, "Tasks run their commands in it, without asking.")
          : warning(`${label} sandbox`, `Tasks ask before each command. ${problem}`),
      ),
    ),
    Effect.timeout("30 seconds"),
    Effect.orElseSucceed(() => []),
  )

export const checkAgents = (): Findings =>
  Effect.zipWith(checkLogins(), checkSandboxes(), (logins, sandboxes) => [...logins, ...sandboxes], {
    concurrent: true,
  })
