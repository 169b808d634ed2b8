// The commands that join two machines.
import { command, lazy, option, toggle, word } from "@c3/core/runtime/CliCommand"
import type { Checks } from "@c3/core/runtime/Finding"
import { stepsOf } from "@c3/core/runtime/SetupStep"

const joining = () => import("./Join.ts")

const params = {
  target: word("SSH_TARGET"),
  name: option("name", "NAME", "The member's name; by default from its host name"),
  ssh: option("ssh", "COMMAND", 'The SSH program and its options, such as "ssh -p 2222"'),
  c3: option("c3", "PATH", "Where c3 is on the other machine, if its shell does not find it"),
  linkKey: toggle("link-key", "Add a key there that allows only the link, without asking"),
}

export const machineCommands = [
  command({
    name: "join",
    summary: "Make this machine a member of the hub on another",
    details:
      "For example: c3 join me@server\nIt uses your own SSH config, and connects this machine's coding agents.",
    params,
    flagsOf: (features) => stepsOf(features, "agents"),
    run: lazy(async () => (await joining()).join),
  }),
  command({
    name: "machine add",
    summary: "Make another machine a member of this hub",
    details: "For example: c3 machine add me@devbox\nUse it for a machine that cannot reach this one.",
    params,
    flagsOf: (features) => stepsOf(features, "agents"),
    run: lazy(async () => (await joining()).addMachine),
  }),
  command({
    name: "link enrol",
    summary: "What c3 join and c3 machine add run on the other machine",
    params: {},
    run: lazy(async () => (await import("./Enrol.ts")).enrol),
  }),
]

export const machineChecks: Checks = {
  channel: lazy(async () => (await import("./Checks.ts")).checkMachines),
}
