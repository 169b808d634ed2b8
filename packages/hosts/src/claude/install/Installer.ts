import { downloadFolder, type Folders, Paths } from "@c3/core/runtime/Paths"
import { peekJson, removePath, rewriteFile } from "@c3/util/Files"
import { editJson, type JsonEdit } from "@c3/util/JsonEdits"
import { type JsonObject, parseJsonObject, readText } from "@c3/util/JsonFile"
import { runProgram } from "@c3/util/Processes"
import { findProgram } from "@c3/util/Programs"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { valueAt } from "@c3/util/Values"
import { Effect, Either, Predicate } from "effect"
import { existsSync } from "node:fs"
import { join } from "node:path"
import { type Installer, runsStale } from "../../shared/Installer.ts"
import { configFolder } from "../attached/Launch.ts"
import { OWN_TOOLS } from "../protocol/HookInput.ts"
import { marketplaceFolder, planMarketplace } from "./Marketplace.ts"

const PLUGIN = "c3@c3"

interface Settings {
  readonly path: string
  readonly text: string
  readonly value: JsonObject
  readonly allow: ReadonlyArray<unknown>
}

const readSettings = Effect.fnUntraced(function* (
  env: NodeJS.ProcessEnv,
): Effect.fn.Return<Settings, Refusal> {
  const path = join(configFolder(env), "settings.json")
  const text = (yield* readText(path)) ?? ""
  const value = yield* parseJsonObject(path, text)
  if (text.trim() !== "" && Either.isLeft(Either.try(() => JSON.parse(text) as unknown)))
    return yield* refuse(`${path} has a comment or a trailing comma, which Claude Code rejects. Remove it.`)
  const allow = valueAt(value, ["permissions", "allow"]) ?? []
  if (!Predicate.isRecord(value.permissions ?? {}) || !Array.isArray(allow))
    return yield* refuse(
      `In ${path}, permissions must be an object and permissions.allow a list. Correct it.`,
    )
  return { path, text, value, allow }
})

const editSettings = (
  { path, text }: Settings,
  edits: ReadonlyArray<JsonEdit>,
): Effect.Effect<void, Refusal> =>
  edits.length === 0 ? Effect.void : rewriteFile(path, editJson(text, edits))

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
const runPlugin = (
  claude: string,
  env: NodeJS.ProcessEnv,
  ...args: Array<string>
): Effect.Effect<void, Refusal> =>
  Effect.asVoid(runProgram([claude, "plugin", ...args], { env, timeout: 60_000 }))

const registeredFolder = ({ value }: Settings): unknown =>
  valueAt(value, ["extraKnownMarketplaces", "c3", "source", "path"])

/** The version in Claude Code's own record of the plugin. */
const installedVersion = (env: NodeJS.ProcessEnv): Effect.Effect<unknown> =>
  Effect.map(peekJson(join(configFolder(env), "plugins", "installed_plugins.json")), (file) => {
    const all = valueAt(file, ["plugins", PLUGIN])
    return valueAt(Array.isArray(all) && all.find((it) => valueAt(it, ["scope"]) === "user"), ["version"])
  })

export const claudeInstaller: Installer = {
  host: "claude",
  label: "Claude Code",
  detect: (env) => Effect.sync(() => findProgram("claude", env) !== undefined),

  install: Effect.fn("Claude.install")(function* ({ dryRun, env }) {
    const paths = yield* Paths
    const claude = yield* findClaude(env)
    const before = yield* readSettings(env)
    const folder = marketplaceFolder(paths)
    if (
      valueAt(before.value, ["extraKnownMarketplaces", "c3"]) !== undefined &&
      registeredFolder(before) !== folder
    )
      return yield* refuse(
        "Claude Code already has another plugin marketplace named c3, perhaps from an earlier C3. " +
          "Remove it with `claude plugin marketplace remove c3`, and try again.",
      )
    const missing = rulesFor(paths).filter((rule) => !before.allow.includes(rule))
    const say = (done: string, planned: string): string => (dryRun ? `Would ${planned}` : done)
    const plan = yield* planMarketplace(paths)
    const installed = yield* installedVersion(env)
    const enabled =
      installed !== undefined &&
      registeredFolder(before) === folder &&
      valueAt(before.value, ["enabledPlugins", PLUGIN]) === true
    const outdated = installed !== undefined && installed !== plan.version
    const lines = [
      ...(plan.current ? [] : [`${say("Wrote", "write")} the plugin to ${folder}.`]),
      ...(enabled ? [] : [`${say("Enabled", "enable")} ${PLUGIN} in Claude Code.`]),
      ...(outdated ? [`${say("Updated", "update")} ${PLUGIN} in Claude Code to ${plan.version}.`] : []),
      ...missing.map((rule) => `${say("Allowed", "allow")} ${rule} in ${before.path}.`),
    ]
    if (lines.length === 0) lines.push("c3 is already installed in Claude Code.")
    if (dryRun) return lines

    yield* plan.write
    yield* runPlugin(claude, env, "marketplace", "add", folder)
    yield* runPlugin(claude, env, "install", PLUGIN)
    // `install` leaves an installed plugin at its old version.
    if (outdated) yield* runPlugin(claude, env, "update", PLUGIN)
    const settings = yield* readSettings(env)
    const edits: Array<JsonEdit> = []
    if (missing.length > 0)
      edits.push([
        ["permissions", "allow"],
        [...settings.allow, ...missing],
      ])
    if (valueAt(settings.value, ["enabledPlugins", PLUGIN]) !== true)
      edits.push([["enabledPlugins", PLUGIN], true])
    yield* editSettings(settings, edits)
    return [
      ...lines,
      ...(settings.value.disableAllHooks === true
        ? [
            "disableAllHooks is set, so messages will wait for /c3:fetch-queue and prompts stay at the terminal.",
          ]
        : []),
      "Start Claude Code, or type /reload-plugins in a running one. Then type /c3:attach.",
    ]
  }),

  repoint: Effect.fnUntraced(function* (env, isStale) {
    const paths = yield* Paths
    const server = valueAt(yield* peekJson(join(marketplaceFolder(paths), "c3", ".mcp.json")), [
      "mcpServers",
      "c3",
    ])
    if (!runsStale([valueAt(server, ["command"]), valueAt(server, ["args", "1"])], isStale)) return false
    const isInstalled =
      registeredFolder(yield* readSettings(env)) === marketplaceFolder(paths) &&
      (yield* installedVersion(env)) !== undefined
    const claude = isInstalled ? yield* findClaude(env) : undefined
    yield* (yield* planMarketplace(paths)).write
    if (claude) yield* runPlugin(claude, env, "update", PLUGIN)
    return true
  }),

  uninstall: Effect.fn("Claude.uninstall")(function* ({ dryRun, env }) {
    const paths = yield* Paths
    const before = yield* readSettings(env)
    const folder = marketplaceFolder(paths)
    const registered = registeredFolder(before) === folder
    const rules = rulesFor(paths).filter((rule) => before.allow.includes(rule))
    const removed = [
      ...(registered ? [`${PLUGIN} from Claude Code`] : []),
      ...rules.map((rule) => `${rule} from ${before.path}`),
      ...(existsSync(folder) ? [folder] : []),
    ]
    if (removed.length === 0) return ["c3 is not installed in Claude Code."]
    if (dryRun) return removed.map((what) => `Would remove ${what}.`)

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
    const allowed: Array<JsonEdit> =
      kept.length > 0 ? [[["permissions", "allow"], kept]] : drop("permissions", "allow")
    yield* editSettings(settings, [
      ...(rules.length > 0 ? allowed : []),
      ...(registered ? [...drop("enabledPlugins", PLUGIN), ...drop("extraKnownMarketplaces", "c3")] : []),
    ])
    yield* removePath(folder)
    return removed.map((what) => `Removed ${what}.`)
  }),
}
