// A broker in the background has none of this shell's variables, so setup offers to save a runner's API key.
import { ensureRunning } from "@c3/client/BrokerProcess"
import { callBroker } from "@c3/client/ControlClient"
import { print } from "@c3/client/Output"
import { confirm } from "@c3/client/Questions"
import { openConfig, startOrReload } from "@c3/client/Setup"
import { configFile, Paths } from "@c3/core/runtime/Paths"
import { runners } from "@c3/hosts/Hosts"
import { setValues } from "@c3/util/JsonEdits"
import { Effect } from "effect"
import { CheckLogins } from "../Api.ts"

/** A key for a gateway must not go to the vendor's own address. */
const ADDRESSES: Readonly<Record<string, string>> = {
  claude: "ANTHROPIC_BASE_URL",
  codex: "OPENAI_BASE_URL",
  gemini: "GOOGLE_GEMINI_BASE_URL",
}

/** The login variables of this runner that this shell has. */
export const keysInShell = (runner: string): ReadonlyArray<string> =>
  runners.find(({ name }) => name === runner)?.loginVariables?.filter((name) => process.env[name]) ?? []

/** With `agreed` it does not ask. */
export const offerKeys = Effect.fnUntraced(function* (agreed: boolean) {
  yield* ensureRunning
  const hasKeys = runners.some(({ name }) => keysInShell(name).length > 0)
  const logins = hasKeys ? yield* callBroker(CheckLogins, {}) : []
  const wanting = logins.filter(
    ({ runner, state }) => (agreed || state === "failed") && keysInShell(runner).length > 0,
  )
  if (agreed && wanting.length === 0) return yield* print("This shell has no API key of an installed agent.")
  const path = configFile(yield* Paths)
  for (const { runner, label } of wanting) {
    const names = [...keysInShell(runner), ADDRESSES[runner] ?? ""].filter((name) => process.env[name])
    const question = `${label} has no login but this shell's ${names.join(" and ")}, which agents that c3 starts do not get.`
    if (!agreed && !(yield* confirm(`${question} Save it in ${path}?`, true))) {
      yield* print(`${question} To save it, run: c3 setup keys`)
      continue
    }
    const values = names.map(
      (name) => [["agents", "runners", runner, "env", name], process.env[name]] as const,
    )
    yield* (yield* openConfig()).update((file) => setValues(file, values))
    yield* startOrReload
    yield* print(`✓ Saved ${names.join(" and ")} for ${label} in ${path}`)
  }
})
