import { command, toggle } from "@c3/core/runtime/CliCommand"
import { feature } from "@c3/core/runtime/Feature"
import { configFile, Paths } from "@c3/core/runtime/Paths"
import { daemon } from "@c3/ops/daemon/Commands"
import { runSetup } from "@c3/ops/setup/Commands"
import { Effect } from "effect"
import { existsSync } from "node:fs"

const demo = Effect.flatMap(
  Effect.promise(() => import("@c3/demo/Demo")),
  ({ runDemo }) => runDemo,
)

const webDemo = Effect.flatMap(
  Effect.promise(() => import("@c3/demo/Web")),
  ({ runWebDemo }) => runWebDemo,
)

export const firstSteps = feature({
  title: "Getting started",
  localCommands: [
    command({
      name: "demo",
      summary: "See c3 work, with no token or account",
      details:
        "It runs the real broker against a stand-in for Telegram and a scripted agent, in a temporary folder.",
      params: { web: toggle("web", "Show the web chat in your browser instead") },
      run: ({ web }) => (web ? webDemo : demo),
    }),
    command({
      name: "up",
      summary: "Run the broker, or setup if there is no config yet",
      details: "With no config and no terminal it runs the demo. `npm start` runs this.",
      params: {},
      run: Effect.fnUntraced(function* () {
        if (existsSync(configFile(yield* Paths))) return yield* daemon
        yield* process.stdin.isTTY && process.stdout.isTTY ? runSetup : demo
      }),
    }),
  ],
})
