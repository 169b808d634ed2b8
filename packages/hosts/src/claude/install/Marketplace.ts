// Writes c3's Claude Code plugin into a local marketplace.
import { controlSocket, type Folders, nodeOf, type Paths, pinnedEnvironment } from "@c3/core/runtime/Paths"
import { VERSION } from "@c3/core/runtime/Version"
import { removePath } from "@c3/util/Files"
import { parseJsonObject, readText, writeText } from "@c3/util/JsonFile"
import { shellWord } from "@c3/util/Programs"
import { refuse } from "@c3/util/Refusal"
import { listenAddress } from "@c3/util/system/Platform"
import { Effect } from "effect"
import { createHash, randomUUID } from "node:crypto"
import { existsSync, readdirSync, statSync } from "node:fs"
import { dirname, join, relative } from "node:path"
import { PLUGIN_MARK } from "../attached/Launch.ts"

/** A marketplace of one plugin. Claude Code loads it in place. */
export const marketplaceFolder = (folders: Folders): string => join(folders.state, "claude-plugin")

/** The mod cannot see who owns a socket, so the broker proves itself with this secret in each job. */
export const keyFile = (folders: Folders): string => join(marketplaceFolder(folders), "key")

const json = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`

const filesIn = (folder: string): ReadonlyArray<string> =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => statSync(join(folder, name), { throwIfNoEntry: false })?.isFile())
    .map((name) => join(folder, name))
    .sort()

/** Compares the folder with the built plugin. The plugin gets c3's absolute paths, as c3 may not be on PATH. */
export const planMarketplace = Effect.fnUntraced(function* (paths: Paths["Type"]) {
  const source = join(paths.dist, "claude-plugin")
  const folder = marketplaceFolder(paths)
  const plugin = join(folder, "c3")
  const env = pinnedEnvironment(paths)
  const cli = [nodeOf(paths), paths.launcher]
  const script = join(plugin, "scripts", "c3")
  const manifest = join(plugin, ".claude-plugin", "plugin.json")

  const built = yield* Effect.try({
    try: () => filesIn(source),
    catch: () => refuse(`${source} is missing. Build or reinstall c3.`),
  })
  const key = (yield* readText(keyFile(paths))) || randomUUID()
  const files = new Map([[keyFile(paths), key]])
  for (const path of built) files.set(join(plugin, relative(source, path)), (yield* readText(path)) ?? "")

  const server = {
    command: nodeOf(paths),
    args: [join(plugin, "scripts", "adapter.cjs"), paths.launcher, "adapter"],
    env: { ...env, [PLUGIN_MARK]: "1" },
    // Otherwise the tools are deferred, and a turn that c3 starts does not know of them.
    alwaysLoad: true,
  }
  const variables = Object.entries(env).map(([name, value]) => `${name}=${shellWord(value)}`)
  files.set(join(plugin, ".mcp.json"), json({ mcpServers: { c3: server } }))
  files.set(
    join(plugin, "hooks", "installed.js"),
    `export default ${json({ socket: listenAddress(controlSocket(paths)), key, cli, env })}`,
  )
  files.set(script, `#!/bin/sh\n${variables.join(" ")} exec ${cli.map(shellWord).join(" ")} "$@"\n`)
  files.set(
    join(folder, ".claude-plugin", "marketplace.json"),
    json({
      name: "c3",
      description: "The plugin of the c3 installed on this machine",
      owner: { name: "c3" },
      plugins: [{ name: "c3", source: "./c3" }],
    }),
  )
  // Claude Code keeps its copy of a plugin by version, so the version differs whenever the files do.
  const hash = createHash("sha256").update(json([...files]))
  const version = `${VERSION}+${hash.digest("hex").slice(0, 12)}`
  files.set(manifest, json({ ...(yield* parseJsonObject(manifest, files.get(manifest) ?? "")), version }))

  // A running Claude Code reloads the mod when its files change, so only those that differ are written.
  const changed = yield* Effect.filter(files, ([path, text]) =>
    Effect.map(readText(path), (old) => old !== text),
  )
  // Claude Code may put files of its own beside the manifest.
  const dropped = (existsSync(plugin) ? filesIn(plugin) : []).filter(
    (path) => !files.has(path) && !path.startsWith(dirname(manifest)),
  )
  return {
    version,
    current: changed.length + dropped.length === 0,
    write: Effect.gen(function* () {
      for (const [path, text] of changed) yield* writeText(path, text, path === script ? 0o700 : undefined)
      yield* Effect.forEach(dropped, removePath)
    }),
  }
})
