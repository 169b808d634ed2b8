import { ensureRunning, restartBroker, stopBroker } from "@c3/client/BrokerProcess"
import { callBroker } from "@c3/client/ControlClient"
import { print } from "@c3/client/Output"
import { type LocalCommand, command, optionalWord, toggle } from "@c3/core/runtime/CliCommand"
import { loadConfig, refuseConflict } from "@c3/core/runtime/Config"
import { allSections } from "@c3/core/runtime/Feature"
import { configFile, Paths } from "@c3/core/runtime/Paths"
import { ReloadConfig } from "@c3/core/status/Api"
import { refuse } from "@c3/util/Refusal"
import { valueAt } from "@c3/util/Values"
import { Effect } from "effect"
import { existsSync } from "node:fs"
import { resolve } from "node:path"

/** The daemon's code is a chunk of its own, so that short commands do not load it. */
const loadDaemon = Effect.promise(() => import("./Daemon.ts"))
export const daemon = Effect.flatMap(loadDaemon, ({ runDaemon }) => runDaemon)

const stoppedNotice = Effect.gen(function* () {
  const file = yield* Effect.orElseSucceed(loadConfig(configFile(yield* Paths), []), () => ({}))
  return valueAt(file, ["channels", "telegram", "bot_token"])
    ? "c3 has stopped. Telegram keeps new messages for 24 hours; `c3 start` picks them up."
    : "c3 has stopped. To start it again, run: c3 start"
})

export const brokerCommands: ReadonlyArray<LocalCommand> = [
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
    run: () =>
      Effect.flatMap(stopBroker, (wasRunning) =>
        wasRunning ? Effect.flatMap(stoppedNotice, (line) => print(line)) : print("c3 is not running."),
      ),
  }),
  command({
    name: "restart",
    summary: "Restart the broker; sessions keep their topics",
    details: "It first waits up to 60 seconds for work that a restart would cut off.",
    params: {},
    run: () =>
      Effect.zipRight(
        Effect.catchTag(restartBroker, "NotRunning", () => ensureRunning),
        print("c3 has restarted."),
      ),
  }),
  command({
    name: "daemon",
    summary: "Run the broker in the foreground",
    params: { check: toggle("check", "Only check that it could start") },
    run: ({ check }) => (check ? Effect.flatMap(loadDaemon, ({ checkDaemon }) => checkDaemon) : daemon),
  }),
  command({
    name: "reload",
    synonyms: ["reload-config"],
    summary: "Read the config again; claims stay",
    details: "The broker also does this by itself when the file changes, and on SIGHUP.",
    params: {},
    run: () => Effect.zipRight(callBroker(ReloadConfig, {}), print("The config is reloaded.")),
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
