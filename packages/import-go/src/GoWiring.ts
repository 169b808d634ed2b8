// Finds what the Go C3 put in hosts and on PATH, and removes it.
import { Paths } from "@c3/core/runtime/Paths"
import { marketplaceFolder } from "@c3/hosts/claude/install/Marketplace"
import { configFolder } from "@c3/hosts/claude/protocol/ConfigFolder"
import { desktopConfig } from "@c3/hosts/desktop/Installer"
import { rewriteFile, tryFiles } from "@c3/util/Files"
import { editJson } from "@c3/util/JsonEdits"
import { type JsonObject, parseJsonObject, readText } from "@c3/util/JsonFile"
import type { Refusal } from "@c3/util/Refusal"
import { homeOf } from "@c3/util/system/Platform"
import { readToml, updateToml } from "@c3/util/TomlFile"
import { valueAt } from "@c3/util/Values"
import { Effect, Predicate } from "effect"
import { existsSync, mkdirSync, readFileSync, realpathSync, renameSync, statSync } from "node:fs"
import { basename, delimiter, dirname, isAbsolute, join } from "node:path"

export interface GoEntry {
  readonly kind: "shim" | "entry" | "plugin"
  readonly path: string
  readonly what: string
  readonly remove: Effect.Effect<unknown, Refusal>
}

type Search = Effect.Effect<ReadonlyArray<GoEntry>, Refusal>

const GO_PROGRAM = Buffer.from("\xff Go buildinf:", "latin1")
const GO_MODULE = /andrometiq\/c3(?![\w-])/i
/** The real CLIs are far larger. */
const MAX_SHIM_BYTES = 64 * 1024 * 1024

const isGoAdapter = (server: unknown): boolean =>
  /(^|[/\\])c3-[a-z]+-adapter(\.exe)?$/.test(String(valueAt(server, ["command"])))

const goServers = (file: unknown, key: string): ReadonlyArray<string> => {
  const servers = valueAt(file, [key])
  return Predicate.isRecord(servers) ? Object.keys(servers).filter((name) => isGoAdapter(servers[name])) : []
}

/** Renames, so that a person can put it back. */
const moveTo = (path: string, target: string): Effect.Effect<void, Refusal> =>
  tryFiles(`move ${path} away`, () => {
    mkdirSync(dirname(target), { recursive: true })
    renameSync(path, existsSync(target) ? `${target}.${Date.now()}` : target)
  })

/** A Go program that knows the variable by which the Go C3's shim finds the real CLI. It is read, never run. */
const isShim = (path: string): boolean => {
  try {
    const stats = statSync(path)
    if (!stats.isFile() || stats.size > MAX_SHIM_BYTES) return false
    const bytes = readFileSync(path)
    return bytes.includes(GO_PROGRAM) && bytes.includes(`C3_${basename(path).toUpperCase()}_REAL`)
  } catch {
    return false
  }
}

const shims = (env: NodeJS.ProcessEnv): ReadonlyArray<GoEntry> => {
  const usual = [".local/bin", "go/bin"].map((folder) => join(homeOf(env), folder))
  const folders = [...(env.PATH ?? "").split(delimiter), ...usual].filter(
    (it) => isAbsolute(it) && existsSync(it),
  )
  return [...new Set(folders.map((folder) => realpathSync(folder)))]
    .flatMap((folder) => [join(folder, "codex"), join(folder, "claude")])
    .filter(isShim)
    .map((path) => ({
      kind: "shim",
      path,
      what: `the ${basename(path)} shim`,
      remove: moveTo(path, `${path}.go-c3`),
    }))
}

const readJson = (path: string): Effect.Effect<JsonObject, Refusal> =>
  Effect.flatMap(readText(path), (text) => parseJsonObject(path, text ?? ""))

const removeKeys = Effect.fnUntraced(function* (path: string, ...keys: Array<Array<string>>) {
  const text = (yield* readText(path)) ?? ""
  const file = yield* parseJsonObject(path, text)
  const edits = keys.filter((key) => valueAt(file, key) !== undefined).map((key) => [key, undefined] as const)
  if (edits.length > 0) yield* rewriteFile(path, editJson(text, edits))
})

const server = (path: string, name: string, remove: GoEntry["remove"]): GoEntry => ({
  kind: "entry",
  path,
  what: `the MCP server ${name}`,
  remove,
})

const jsonEntries = (path: string): Search =>
  Effect.map(readJson(path), (file) =>
    goServers(file, "mcpServers").map((name) => server(path, name, removeKeys(path, ["mcpServers", name]))),
  )

const tomlEntries = (path: string): Search => {
  const remove = (name: string) =>
    Effect.flatMap(readToml(path), (file) => updateToml(file, [{ remove: ["mcp_servers", name] }]))
  return Effect.map(readToml(path), ({ value }) =>
    goServers(value, "mcp_servers").map((name) => server(path, name, remove(name))),
  )
}

const startsGoAdapter = (path: string) => Effect.map(jsonEntries(path), (found) => found.length > 0)

/** It moves out of the plugins folder, where a host would load it under any name. */
const antigravityPlugin = (path: string): Search => {
  const remove = moveTo(path, join(path, "../../c3-plugin.go-c3"))
  return Effect.map(startsGoAdapter(join(path, "mcp_config.json")), (isGo) =>
    isGo ? [{ kind: "plugin", path, what: "the Antigravity plugin", remove }] : [],
  )
}

/** Both plugins are `c3@c3`, so the Go C3's is known by where it came from or by what it starts. */
const claudePlugin = Effect.fnUntraced(function* (folder: string, own: string) {
  const path = join(folder, "settings.json")
  const known = join(folder, "plugins", "known_marketplaces.json")
  const installed = join(folder, "plugins", "installed_plugins.json")
  const sources = [
    valueAt(yield* readJson(path), ["extraKnownMarketplaces", "c3", "source"]),
    valueAt(yield* readJson(known), ["c3", "source"]),
  ]
  if (sources.some((source) => valueAt(source, ["path"]) === own)) return []
  const copies = [valueAt(yield* readJson(installed), ["plugins", "c3@c3"])]
    .flat()
    .map((it) => valueAt(it, ["installPath"]))
  const startsAdapter = yield* Effect.exists(copies.filter(Predicate.isString), (copy) =>
    startsGoAdapter(join(copy, ".mcp.json")),
  )
  if (!startsAdapter && !GO_MODULE.test(JSON.stringify(sources))) return []
  const remove = Effect.all([
    removeKeys(path, ["enabledPlugins", "c3@c3"], ["extraKnownMarketplaces", "c3"]),
    removeKeys(known, ["c3"]),
    removeKeys(installed, ["plugins", "c3@c3"]),
  ])
  return [{ kind: "plugin" as const, path, what: "the Claude Code plugin c3@c3", remove }]
})

/** Looks without running anything. `problems` are the hosts' files that could not be checked. */
export const findGoWiring = Effect.fnUntraced(function* (env: NodeJS.ProcessEnv) {
  const home = homeOf(env)
  const [problems, found] = yield* Effect.partition(
    [
      claudePlugin(configFolder(env), marketplaceFolder(yield* Paths)),
      jsonEntries(join(env.CLAUDE_CONFIG_DIR || home, ".claude.json")),
      tomlEntries(join(env.CODEX_HOME || join(home, ".codex"), "config.toml")),
      tomlEntries(join(env.GROK_HOME || join(home, ".grok"), "config.toml")),
      jsonEntries(join(home, ".cursor/mcp.json")),
      jsonEntries(join(home, ".deepagents/.mcp.json")),
      jsonEntries(join(home, ".gemini/config/mcp_config.json")),
      antigravityPlugin(join(home, ".gemini/antigravity-cli/plugins/c3")),
      jsonEntries(desktopConfig(env)),
    ],
    (search): Search => search,
  )
  return { entries: [...shims(env), ...found.flat()], problems: problems.map(({ message }) => message) }
})
