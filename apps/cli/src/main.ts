import { resolveFolders } from "@c3/adapter/folders"
import { lastingLauncher, lastingNode } from "@c3/adapter/lastingPaths"
import { redact } from "@c3/client/Redact"
import { Features } from "@c3/core/runtime/Feature"
import { Paths } from "@c3/core/runtime/Paths"
import { NodeContext, NodeRuntime } from "@effect/platform-node"
import { Effect } from "effect"
import { readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { fileURLToPath } from "node:url"
import { runCli } from "./Cli.ts"
import { type CommandGroup } from "./CommandList.ts"
import { loadFeatures } from "./Features.ts"

const dist = dirname(fileURLToPath(import.meta.url))
const folders = resolveFolders(process.env)
const launcher = lastingLauncher(join(dist, "..", "bin", "c3.cjs"), process.env)
const paths = {
  ...folders,
  dist,
  launcher,
  node: lastingNode(folders, process.execPath, launcher, process.env),
}

// A reader such as `head` may leave early.
process.stdout.on("error", () => {})

const groups = JSON.parse(readFileSync(join(dist, "commands.json"), "utf8")) as ReadonlyArray<CommandGroup>

runCli(groups, process.argv.slice(2)).pipe(
  Effect.catchAllDefect((defect) =>
    Effect.sync(() => {
      process.exitCode = 1
      console.error(
        `c3 failed because of a fault of its own. ${redact(defect instanceof Error ? (defect.stack ?? defect.message) : String(defect))}`,
      )
    }),
  ),
  Effect.provideService(Paths, paths),
  Effect.provideService(Features, loadFeatures),
  Effect.provide(NodeContext.layer),
  NodeRuntime.runMain({ disablePrettyLogger: true }),
)
