// What this feature adds to `c3 setup` and `c3 doctor`.
import { command, lazy } from "@c3/core/runtime/CliCommand"

const offerKeys = lazy(async () => (await import("./Keys.ts")).offerKeys)

export const agentsSetup = {
  localCommands: [
    command({
      name: "setup keys",
      summary: "Save this shell's API keys for the agents that c3 starts",
      details: "They go into the config, under agents.runners. A CLI that is logged in needs none.",
      params: {},
      run: () => offerKeys(true),
    }),
  ],
  checks: { agents: lazy(async () => (await import("./Checks.ts")).checkAgents) },
  setup: { agents: { run: () => offerKeys(false) } },
}
