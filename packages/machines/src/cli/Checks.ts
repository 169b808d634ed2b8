// What `c3 doctor` says of the other machines.
import { callBroker } from "@c3/client/ControlClient"
import { type Finding, type Findings, ok, warning } from "@c3/core/runtime/Finding"
import { VERSION } from "@c3/core/runtime/Version"
import { age } from "@c3/util/Text"
import { Effect } from "effect"
import { ListMachines, type Machine } from "../Api.ts"

/** A member's broker reports a hub that it cannot reach among its own problems. A laptop may rightly be asleep. */
const findingsOf = ({ name, role, state, version, awayFor, problem }: Machine): ReadonlyArray<Finding> => {
  if (state === "this machine") return []
  if (role === "hub") return state === "connected" ? [ok("Hub", `connected to ${name}`)] : []
  const check = `Machine ${name}`
  if (state === "connected")
    return [ok(check, version === VERSION ? "connected" : `connected, with c3 ${version}`)]
  const since = awayFor === null ? "It has not connected yet." : `It has been away for ${age(awayFor)}.`
  return [warning(check, `${since} ${problem ?? "If it is awake, run there: c3 doctor"}`)]
}

export const checkMachines = (): Findings =>
  callBroker(ListMachines, {}).pipe(
    Effect.timeout("10 seconds"),
    Effect.match({ onSuccess: (all) => all.flatMap(findingsOf), onFailure: () => [] }),
  )
