// What this feature adds to `c3 setup` and `c3 doctor`.
import { command, dryRun, lazy, option, word } from "@c3/core/runtime/CliCommand"
import { installers } from "../Hosts.ts"

const wire = () => import("./Wire.ts")

export const hostsSetup = {
  localCommands: [
    command({
      name: "install",
      summary: "Connect a coding agent, such as claude, to c3",
      details: `HOST is one of: ${installers.map(({ host }) => host).join(", ")}.`,
      params: { host: word("HOST"), dryRun },
      run: lazy(async () => (await wire()).install),
    }),
  ],
  checks: { agents: lazy(async () => (await wire()).checkHosts) },
  setup: {
    agents: {
      params: {
        hosts: option(
          "hosts",
          "LIST",
          "Connect these hosts without asking: names such as claude, all or none",
        ),
      },
      check: lazy(async () => (await wire()).chooseHosts),
      run: lazy(async () => (await wire()).wireHosts),
    },
  },
}
