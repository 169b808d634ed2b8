// The commands that start and stop the broker. They are a feature apart, so that they do not load it.
import { ensureRunning, restartBroker, stopBroker } from "@c3/client/BrokerProcess"
import { print } from "@c3/client/Output"
import { command, lazy, optionalWord, toggle } from "@c3/core/runtime/CliCommand"
import { loadConfig, refuseConflict } from "@c3/core/runtime/Config"
import { allSections, feature } from "@c3/core/runtime/Feature"
import { configFile, Paths } from "@c3/core/runtime/Paths"
import { refuse } from "@c3/util/Refusal"
import { valueAt } from "@c3/util/Values"
import { Effect } from "effect"
import { existsSync } from "node:fs"
import { resolve } from "node:path"

const runDaemon = lazy(async () => (await import("./Daemon.ts")).runDaemon)
const checkDaemon = lazy(async () => (await import("./Daemon.ts")).checkDaemon)
const welcome = lazy(async () => (await import("../setup/Wizard.ts")).welcome)

const localCommands = [
  command({
    name: "up",
    summary: "Run the broker, or setup if there is no config yet",
    details: "With no config and no terminal it runs the demo. `npm start` runs this.",
    params: {},
    run: () => Effect.flatMap(Paths, (paths) => (existsSync(configFile(paths)) ? runDaemon() : welcome())),
  }),
  command({
    name: "start",
    summary: "Start the broker in the background",
    details: "Opening an agent that c3 is installed in does this too.",
    params: {},
    run: () => Effect.zipRight(ensureRunning, print("c3 is running.")),
  }),
  command({
    name: "stop",
    summary: "Stop the broker",
    details: "Open sessions do not start it again, but a new one does.",
    params: {},
    run: Effect.fnUntraced(function* () {
      if (!(yield* stopBroker)) return yield* print("c3 is not running.")
      const file = yield* Effect.orElseSucceed(loadConfig(configFile(yield* Paths), []), () => ({}))
      yield* valueAt(file, ["channels", "telegram", "bot_token"])
        ? print("c3 has stopped. Telegram keeps new messages for 24 hours; `c3 start` picks them up.")
        : print("c3 has stopped. To start it again, run: c3 start")
    }),
  }),
  command({
    name: "restart",
    summary: "Restart the broker; sessions keep their topics",
    details: "It first waits up to 60 seconds for work that a restart would cut off.",
    params: {},
    run: Effect.fnUntraced(function* () {
      yield* Effect.catchTag(restartBroker, "NotRunning", () => ensureRunning)
      yield* print("c3 has restarted.")
    }),
  }),
  command({
    name: "daemon",
    summary: "Run the broker in the foreground",
    params: { check: toggle("check", "Only check that it could start") },
    runsUntilStopped: true,
    run: ({ check }) => (check ? checkDaemon() : runDaemon()),
  }),
  command({
    name: "validate",
    summary: "Check a config file",
    params: { file: optionalWord("FILE") },
    run: Effect.fnUntraced(function* ({ file }) {
      const path = file === undefined ? configFile(yield* Paths) : resolve(file)
      if (!existsSync(path)) return yield* refuse(`There is no file ${path}. To make a config, run: c3 setup`)
      yield* refuseConflict(path, yield* loadConfig(path, yield* allSections))
      yield* print(`${path} is valid.`)
    }),
  }),
  command({
    name: "adapter",
    summary: "The MCP server that a host starts",
    details: "It speaks MCP on standard input and output, and starts the broker if none runs.",
    params: {},
    run: () => refuse("Start it as exactly: c3 adapter"),
  }),
]

export const brokerCommands = feature({ title: "The broker", localCommands })
