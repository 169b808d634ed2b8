// Wires Claude Code to c3, as a plugin and two permission rules.
import { downloadFolder, type Folders } from "@c3/core/runtime/Paths"
import { peekJson, removePath, rewriteFile } from "@c3/util/Files"
import { editJson, type JsonEdit } from "@c3/util/JsonEdits"
import { parseJsonObject, readText } from "@c3/util/JsonFile"
import { runProgram } from "@c3/util/Processes"
import { findProgram } from "@c3/util/Programs"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { valueAt } from "@c3/util/Values"
import { Effect, Either, Predicate } from "effect"
import { existsSync } from "node:fs"
import { join } from "node:path"
import { makeInstaller, nameTaken, type Plan, runsStale } from "../../shared/Installer.ts"
import { configFolder } from "../protocol/ConfigFolder.ts"
import { OWN_TOOLS } from "../protocol/HookInput.ts"
import { marketplaceFolder, planMarketplace } from "./Marketplace.ts"

const PLUGIN = "c3@c3"
const ALLOWED = ["permissions", "allow"]

const readSettings = Effect.fnUntraced(function* (env: NodeJS.ProcessEnv) {
  const path = join(configFolder(env), "settings.json")
  const text = (yield* readText(path)) ?? ""
  const value = yield* parseJsonObject(path, text)
  if (text.trim() !== "" && Either.isLeft(Either.try(() => JSON.parse(text) as unknown)))
    return yield* refuse(`${path} has a comment or a trailing comma, which Claude Code rejects. Remove it.`)
  const allow = valueAt(value, ALLOWED) ?? []
  if (!Predicate.isRecord(value.permissions ?? {}) || !Array.isArray(allow))
    return yield* refuse(
      `In ${path}, permissions must be an object and permissions.allow a list. Correct it.`,
    )
  const marketplace = valueAt(value, ["extraKnownMarketplaces", "c3"])
  return {
    path,
    value,
    allow: allow as ReadonlyArray<unknown>,
    marketplace,
    registeredFolder: valueAt(marketplace, ["source", "path"]),
    isEnabled: valueAt(value, ["enabledPlugins", PLUGIN]) === true,
    edit: (edits: ReadonlyArray<JsonEdit>) =>
      edits.length === 0 ? Effect.void : rewriteFile(path, editJson(text, edits)),
  }
})

/** In a rule, a path from the root starts with two slashes, and is a gitignore pattern. */
const rulesFor = (folders: Folders): ReadonlyArray<string> => [
  OWN_TOOLS,
  `Read(/${downloadFolder(folders).replace(/[\\*?[\]]/g, "\\$&")}/**)`,
]

const findClaude = (env: NodeJS.ProcessEnv): Effect.Effect<string, Refusal> =>
  Effect.mapError(Effect.fromNullable(findProgram("claude", env)), () =>
    refuse("`claude` is not on PATH. Install Claude Code, or add its folder to PATH, and try again."),
  )

/** Claude Code keeps its plugin records in files of its own, so its CLI changes them. */
const runPlugin = (claude: string, env: NodeJS.ProcessEnv, ...args: Array<string>) =>
  runProgram([claude, "plugin", ...args], { env, timeout: 60_000 })

/** The version in Claude Code's own record of the plugin. */
const installedVersion = (env: NodeJS.ProcessEnv): Effect.Effect<unknown> =>
  Effect.map(peekJson(join(configFolder(env), "plugins", "installed_plugins.json")), (file) => {
    const all = valueAt(file, ["plugins", PLUGIN])
    return valueAt(Array.isArray(all) && all.find((it) => valueAt(it, ["scope"]) === "user"), ["version"])
  })

export const claudeInstaller = makeInstaller({
  host: "claude",
  label: "Claude Code",
  program: "claude",
  tested: "2.1.358",

  install: Effect.fnUntraced(function* (paths, env) {
    const claude = yield* findClaude(env)
    const before = yield* readSettings(env)
    const folder = marketplaceFolder(paths)
    if (before.marketplace !== undefined && before.registeredFolder !== folder)
      return yield* nameTaken(
        "Claude Code",
        "plugin marketplace named c3",
        "Remove it with `claude plugin marketplace remove c3`",
      )
    const missing = rulesFor(paths).filter((rule) => !before.allow.includes(rule))
    const plugin = yield* planMarketplace(paths)
    const installed = yield* installedVersion(env)
    const enabled = installed !== undefined && before.registeredFolder === folder && before.isEnabled
    const outdated = installed !== undefined && installed !== plugin.version
    const changes: Plan["changes"] = [
      !plugin.current && ["write", `the plugin to ${folder}`],
      !enabled && ["enable", `${PLUGIN} in Claude Code`],
      outdated && ["update", `${PLUGIN} in Claude Code to ${plugin.version}`],
      ...missing.map((rule) => ["allow", `${rule} in ${before.path}`] as const),
    ]
    const apply = Effect.gen(function* () {
      yield* plugin.write
      yield* runPlugin(claude, env, "marketplace", "add", folder)
      yield* runPlugin(claude, env, "install", PLUGIN)
      // `install` leaves an installed plugin at its old version.
      if (outdated) yield* runPlugin(claude, env, "update", PLUGIN)
      const { allow, isEnabled, edit } = yield* readSettings(env)
      const edits: Array<JsonEdit> = []
      if (missing.length > 0) edits.push([ALLOWED, [...allow, ...missing]])
      if (!isEnabled) edits.push([["enabledPlugins", PLUGIN], true])
      yield* edit(edits)
      return ["Start Claude Code, or type /reload-plugins in a running one. Then type /c3:attach."]
    })
    const notes = [
      before.value.disableAllHooks === true &&
        "disableAllHooks is set, so messages will wait for /c3:fetch-queue and prompts stay at the terminal.",
    ]
    return { changes, notes, apply }
  }),

  uninstall: Effect.fnUntraced(function* (paths, env) {
    const before = yield* readSettings(env)
    const folder = marketplaceFolder(paths)
    const registered = before.registeredFolder === folder
    const rules = rulesFor(paths).filter((rule) => before.allow.includes(rule))
    const changes: Plan["changes"] = [
      registered && ["remove", `${PLUGIN} from Claude Code`],
      ...rules.map((rule) => ["remove", `${rule} from ${before.path}`] as const),
      existsSync(folder) && ["remove", folder],
    ]
    const apply = Effect.gen(function* () {
      const claude = findProgram("claude", env)
      // This uninstalls the marketplace's plugins too.
      if (registered && claude) yield* runPlugin(claude, env, "marketplace", "remove", "c3")
      const settings = yield* readSettings(env)
      const kept = settings.allow.filter((rule) => !rules.some((own) => own === rule))
      /** Drops a key, or its parent if nothing else is in it. */
      const drop = (parent: string, key: string): Array<JsonEdit> => {
        const inside = settings.value[parent]
        if (!Predicate.isRecord(inside)) return []
        if (Object.keys(inside).every((other) => other === key)) return [[[parent], undefined]]
        return key in inside ? [[[parent, key], undefined]] : []
      }
      const allowed: Array<JsonEdit> = kept.length > 0 ? [[ALLOWED, kept]] : drop("permissions", "allow")
      yield* settings.edit([
        ...(rules.length > 0 ? allowed : []),
        ...(registered ? [...drop("enabledPlugins", PLUGIN), ...drop("extraKnownMarketplaces", "c3")] : []),
      ])
      yield* removePath(folder)
    })
    return { changes, apply }
  }),

  repoint: Effect.fnUntraced(function* (paths, env, isStale) {
    const folder = marketplaceFolder(paths)
    const server = valueAt(yield* peekJson(join(folder, "c3", ".mcp.json")), ["mcpServers", "c3"])
    const [, launcher] = [valueAt(server, ["args"])].flat()
    if (!runsStale([valueAt(server, ["command"]), launcher], isStale)) return false
    const isInstalled =
      (yield* readSettings(env)).registeredFolder === folder && (yield* installedVersion(env)) !== undefined
    const claude = isInstalled ? yield* findClaude(env) : undefined
    yield* (yield* planMarketplace(paths)).write
    if (claude) yield* runPlugin(claude, env, "update", PLUGIN)
    return true
  }),
})
