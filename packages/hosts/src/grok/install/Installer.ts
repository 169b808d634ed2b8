import { nodeOf, Paths, pinnedEnvironment } from "@c3/core/runtime/Paths"
import { readText, writeText } from "@c3/util/JsonFile"
import { findProgram } from "@c3/util/Programs"
import { refuse } from "@c3/util/Refusal"
import { editToml, readToml, type TomlEdit, updateToml } from "@c3/util/TomlFile"
import { valueAt } from "@c3/util/Values"
import { Effect } from "effect"
import { existsSync, rmSync } from "node:fs"
import { join } from "node:path"
import { type Installer, type InstallOptions, runsStale } from "../../shared/Installer.ts"
import { OWN_ENTRY } from "../attached/Restarts.ts"
import { grokHome } from "../protocol/Home.ts"

const SERVER = ["mcp_servers", "c3"]
const LEADER = ["cli", "use_leader"]
const ALLOWED = ["permission", "allow"]
const RULE = "MCPTool(c3__*)"

/** What the person did not have before, so that uninstalling takes only that. */
type Added = "file" | "leader" | "rule"

const survey = Effect.fnUntraced(function* (env: NodeJS.ProcessEnv) {
  const paths = yield* Paths
  const file = yield* readToml(join(grokHome(env), "config.toml"))
  const record = join(paths.state, "installed", "grok")
  const entries = ((yield* readText(record)) ?? "").split("\n").filter(Boolean)
  // One c3 may be installed in several of Grok's homes.
  const entry = (what: Added): string => `${what} ${file.path}`
  const others = entries.filter((line) => !line.endsWith(` ${file.path}`))
  const server = valueAt(file.value, SERVER)
  return {
    paths,
    file,
    server,
    isOurs: /[/\\]c3\.cjs\b/.test(String(valueAt(server, ["args"]))),
    added: (what: Added): boolean => entries.includes(entry(what)),
    remember: (added: ReadonlyArray<Added>) => writeText(record, [...others, ...added.map(entry)].join("\n")),
  }
})

/** Not an `env` table: see Restarts.ts. */
const adapterEntry = (paths: Paths["Type"]) => {
  const variables = Object.entries(pinnedEnvironment(paths)).map(([name, value]) => `${name}=${value}`)
  return {
    command: "/usr/bin/env",
    args: [...variables, nodeOf(paths), paths.launcher, "adapter", ...OWN_ENTRY],
  }
}

const install = Effect.fnUntraced(function* ({ dryRun, env }: InstallOptions) {
  const { paths, file, server, isOurs, added, remember } = yield* survey(env)
  if (server !== undefined && !isOurs)
    return yield* refuse(
      `${file.path} already has another mcp_servers.c3, perhaps from the Go C3. Remove it with \`grok mcp remove c3\`, and try again.`,
    )
  const choice = valueAt(file.value, LEADER)
  const edits: ReadonlyArray<TomlEdit> = [
    { set: LEADER, to: choice ?? true },
    { addTo: ALLOWED, item: RULE },
    { set: SERVER, to: adapterEntry(paths) },
  ]
  const lacked: Record<Added, boolean> = {
    file: !existsSync(file.path),
    leader: choice === undefined,
    rule: ![valueAt(file.value, ALLOWED)].flat().includes(RULE),
  }
  const changes = (yield* editToml(file, edits)) !== file.text
  if (changes && !dryRun)
    yield* remember((["file", "leader", "rule"] as const).filter((what) => lacked[what] || added(what)))
  yield* updateToml(file, edits, { dryRun })
  const lines = [
    !changes && "c3 is already installed in Grok Build.",
    changes && `${dryRun ? "Would add" : "Added"} c3 and the permission to use its tools to ${file.path}.`,
    lacked.leader && `${dryRun ? "Would turn" : "Turned"} leader mode on, so that c3 can push messages.`,
    choice === false &&
      "You have leader mode off (use_leader = false), so Grok gets messages only when it calls fetch_queue.",
    changes && !dryRun && 'Restart Grok, then tell it: "attach to c3".',
  ]
  return lines.filter((line) => line !== false)
})

const uninstall = Effect.fnUntraced(function* ({ dryRun, env }: InstallOptions) {
  const { file, isOurs, added, remember } = yield* survey(env)
  const edits: Array<TomlEdit> = []
  if (isOurs) edits.push({ remove: SERVER })
  if (added("rule")) edits.push({ removeFrom: ALLOWED, item: RULE })
  if (added("leader") && valueAt(file.value, LEADER) === true) edits.push({ remove: LEADER })
  if (!(yield* updateToml(file, edits, { dryRun }))) return ["c3 is not installed in Grok Build."]
  if (dryRun) return [`Would remove c3 from ${file.path}.`]
  if (added("file") && (yield* readText(file.path))?.trim() === "")
    yield* Effect.ignore(Effect.try(() => rmSync(file.path)))
  yield* remember([])
  return [`Removed c3 from ${file.path}.`]
})

export const grokInstaller: Installer = {
  host: "grok",
  label: "Grok Build",
  detect: (env) => Effect.sync(() => findProgram("grok", env) !== undefined || existsSync(grokHome(env))),
  install,
  uninstall,
  repoint: Effect.fnUntraced(function* (env, isStale) {
    const { paths, file, server } = yield* survey(env)
    const words = [valueAt(server, ["args"])].flat()
    if (!words.includes(`C3_STATE_DIR=${paths.state}`) || !runsStale(words, isStale)) return false
    return yield* updateToml(file, [{ set: SERVER, to: adapterEntry(paths) }], { dryRun: false })
  }),
}
