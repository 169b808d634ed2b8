// Wires Grok Build to c3, in its config.toml.
import { nodeOf, type Paths, pinnedEnvironment } from "@c3/core/runtime/Paths"
import { removePath } from "@c3/util/Files"
import { readText, writeText } from "@c3/util/JsonFile"
import { ON_WINDOWS } from "@c3/util/system/Platform"
import { planToml, readToml, type TomlEdit, updateToml } from "@c3/util/TomlFile"
import { valueAt } from "@c3/util/Values"
import { Effect, Struct } from "effect"
import { existsSync } from "node:fs"
import { join } from "node:path"
import {
  makeInstaller,
  nameTaken,
  NO_CHANGES,
  type Plan,
  recordFile,
  runsStale,
} from "../../shared/Installer.ts"
import { OWN_ENTRY } from "../attached/Restarts.ts"
import { grokHome } from "../protocol/Home.ts"

const SERVER = ["mcp_servers", "c3"]
const LEADER = ["cli", "use_leader"]
const ALLOWED = ["permission", "allow"]
const RULE = "MCPTool(c3__*)"

/** What the person did not have before, so that uninstalling removes only that. */
type Added = "file" | "leader" | "rule"

const readConfig = Effect.fnUntraced(function* (paths: Paths["Type"], env: NodeJS.ProcessEnv) {
  const file = yield* readToml(join(grokHome(env), "config.toml"))
  const record = recordFile(paths, "grok")
  const entries = ((yield* readText(record)) ?? "").split("\n").filter(Boolean)
  // One c3 may be installed in several of Grok's homes.
  const entry = (what: Added): string => `${what} ${file.path}`
  const others = entries.filter((line) => !line.endsWith(` ${file.path}`))
  const server = valueAt(file.value, SERVER)
  return {
    file,
    server,
    isOurs: /[/\\]c3\.cjs\b/.test(String(valueAt(server, ["args"]))),
    added: (what: Added): boolean => entries.includes(entry(what)),
    remember: (added: ReadonlyArray<Added>) => writeText(record, [...others, ...added.map(entry)].join("\n")),
  }
})

/** The variables are arguments of `env`, not an `env` table; Restarts.ts says why. */
const adapterEntry = (paths: Paths["Type"]) => {
  const variables = Object.entries(pinnedEnvironment(paths)).map(([name, value]) => `${name}=${value}`)
  const adapter = [paths.launcher, "adapter", ...OWN_ENTRY]
  // Windows has no `env`, so there the adapter reads them itself.
  return ON_WINDOWS
    ? { command: nodeOf(paths), args: [...adapter, ...variables] }
    : { command: "/usr/bin/env", args: [...variables, nodeOf(paths), ...adapter] }
}

export const grokInstaller = makeInstaller({
  host: "grok",
  label: "Grok Build",
  program: "grok",
  tested: "1.0.41",
  folder: grokHome,

  install: Effect.fnUntraced(function* (paths, env) {
    const { file, server, isOurs, added, remember } = yield* readConfig(paths, env)
    if (server !== undefined && !isOurs)
      return yield* nameTaken(file.path, "mcp_servers.c3", "Remove it with `grok mcp remove c3`")
    const leader = valueAt(file.value, LEADER)
    const { changed, write } = yield* planToml(file, [
      { set: LEADER, to: leader ?? true },
      { addTo: ALLOWED, item: RULE },
      { set: SERVER, to: adapterEntry(paths) },
    ])
    const notes = [
      leader === false &&
        "You have leader mode off (use_leader = false), so Grok gets messages only when it calls fetch_queue.",
    ]
    if (!changed) return { ...NO_CHANGES, notes }
    const lacked: Record<Added, boolean> = {
      file: !existsSync(file.path),
      leader: leader === undefined,
      rule: ![valueAt(file.value, ALLOWED)].flat().includes(RULE),
    }
    const record = remember(Struct.keys(lacked).filter((what) => lacked[what] || added(what)))
    return {
      changes: [
        ["add", `c3 and the permission to use its tools to ${file.path}`],
        lacked.leader && ["turn", "leader mode on, so that c3 can push messages"],
      ],
      notes,
      apply: Effect.as(Effect.all([record, write]), ['Restart Grok, then tell it: "attach to c3".']),
    } satisfies Plan
  }),

  uninstall: Effect.fnUntraced(function* (paths, env) {
    const { file, isOurs, added, remember } = yield* readConfig(paths, env)
    const edits: Array<TomlEdit> = []
    if (isOurs) edits.push({ remove: SERVER })
    if (added("rule")) edits.push({ removeFrom: ALLOWED, item: RULE })
    if (added("leader") && valueAt(file.value, LEADER) === true) edits.push({ remove: LEADER })
    const { text, changed, write } = yield* planToml(file, edits)
    if (!changed) return NO_CHANGES
    const tidy = added("file") && text.trim() === "" ? Effect.ignore(removePath(file.path)) : Effect.void
    const apply = Effect.all([write, tidy, remember([])], { discard: true })
    return { changes: [["remove", `c3 from ${file.path}`]], apply } satisfies Plan
  }),

  repoint: Effect.fnUntraced(function* (paths, env, isStale) {
    const { file, server } = yield* readConfig(paths, env)
    const words = [valueAt(server, ["command"]), valueAt(server, ["args"])].flat()
    if (!words.includes(`C3_STATE_DIR=${paths.state}`) || !runsStale(words, isStale)) return false
    return yield* updateToml(file, [{ set: SERVER, to: adapterEntry(paths) }])
  }),
})
