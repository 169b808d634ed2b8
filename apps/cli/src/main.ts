// The entry of the `c3` program.
import { resolveFolders } from "@c3/adapter/folders"
import { lastingLauncher, lastingNode } from "@c3/adapter/lastingPaths"
import { fail, redact } from "@c3/client/Output"
import { Features } from "@c3/core/runtime/Feature"
import { Paths } from "@c3/core/runtime/Paths"
import { NodeFileSystem, NodePath, NodeRuntime, NodeTerminal } from "@effect/platform-node"
import { Effect } from "effect"
import { readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { fileURLToPath } from "node:url"
import { runCli } from "./Cli.ts"
import type { CommandGroup } from "./CommandList.ts"
import { loadFeatures } from "./Features.ts"

const dist = dirname(fileURLToPath(import.meta.url))
const folders = resolveFolders(process.env)
const launcher = lastingLauncher(join(dist, "..", "bin", "c3.cjs"), process.env)
const node = lastingNode(folders, process.execPath, launcher, process.env)

// A reader such as `head` may leave early.
process.stdout.on("error", () => {})

const groups = JSON.parse(readFileSync(join(dist, "commands.json"), "utf8")) as ReadonlyArray<CommandGroup>

runCli(groups, process.argv.slice(2)).pipe(
  Effect.catchAllDefect((defect) => {
    const detail = defect instanceof Error ? (defect.stack ?? defect.message) : String(defect)
    return fail(1, `c3 failed because of a fault of its own. ${redact(detail)}`)
  }),
  Effect.provideService(Paths, { ...folders, dist, launcher, node }),
  Effect.provideService(Features, loadFeatures),
  Effect.provide([NodeFileSystem.layer, NodePath.layer, NodeTerminal.layer]),
  NodeRuntime.runMain({ disablePrettyLogger: true }),
)
