// Lists what an untrusted folder would make Claude Code run. Under the SDK it shows no trust dialog of its own.
import type { Runner } from "@c3/core/ports/Runner"
import { peekJson } from "@c3/util/Files"
import { realPath } from "@c3/util/Folders"
import { homeOf } from "@c3/util/system/Platform"
import { Effect } from "effect"
import { readdir } from "node:fs/promises"
import { join } from "node:path"
import {
  checkoutOf,
  hookLines,
  type Lines,
  linesOfJson,
  listOf,
  readSmallFile,
  serverLines,
  shown,
  type Table,
  table,
  upwards,
  variableLines,
  withinRepository,
} from "../../shared/FolderSettings.ts"
import { configFolder } from "../protocol/ConfigFolder.ts"

/** Such as `apiKeyHelper`, `awsAuthRefresh`, `awsCredentialExport` and `processWrapper`. */
const NAMES_COMMAND = /(Helper|Refresh|Export|Wrapper|Command)$/
const MAX_DEFINITIONS = 1000

const settingsLines = (settings: Table): Lines => {
  const { allow, additionalDirectories } = table(settings.permissions)
  const plugins = Object.entries(table(settings.enabledPlugins)).filter(([, enabled]) => enabled)
  return [
    ...hookLines(settings.hooks),
    ...Object.entries(settings).flatMap(([key, value]) =>
      NAMES_COMMAND.test(key) ? `${key}: ${shown(value)}` : [],
    ),
    ...variableLines(settings.env).map((line) => `Variable: ${line}`),
    ...plugins.map(([name]) => `Plugin: ${name}`),
    ...listOf(allow).map((rule) => `Allowed with no card: ${shown(rule)}`),
    ...listOf(additionalDirectories).map((folder) => `Read with no card: ${shown(folder)}`),
    ...(table(settings.sandbox).enabled ? ["Allowed with no card: commands in its sandbox"] : []),
  ]
}

/** Subagents, skills and commands can bring hooks, servers and allow rules, and the model may use them unasked. */
const definitionLines = async (settingsFolder: string): Promise<Lines> => {
  const paths = ["agents", "commands", "skills"].map((name) => join(settingsFolder, name))
  const lines: Array<string> = []
  for (const [index, path] of paths.entries()) {
    if (index === MAX_DEFINITIONS) return [...lines, `More files than c3 can check: ${settingsFolder}`]
    const names = await readdir(path).catch(() => undefined)
    const name = path.slice(settingsFolder.length + 1)
    if (names?.includes(".claude-plugin")) lines.push(`Plugin: ${name}`)
    else if (names) {
      // The rest of a skill's folder is only its data.
      const wanted = names.includes("SKILL.md") ? ["SKILL.md"] : names.toSorted().slice(0, MAX_DEFINITIONS)
      paths.push(...wanted.map((it) => join(path, it)))
    } else if (path.endsWith(".md")) {
      const text = await readSmallFile(path)
      if (text === null) lines.push(`Settings that c3 cannot read: ${path}`)
      const head = text?.trimStart().startsWith("---") ? text.split(/\n---/, 1)[0] : undefined
      for (const [entry] of head?.matchAll(/^["']?(hooks|mcpServers|allowed-tools)\b.*(\r?\n[ \t-].*)*/gm) ??
        [])
        lines.push(`${name} has ${entry.replace(/\s+/g, " ")}`)
    }
  }
  return lines
}

export const untrustedCommands: NonNullable<Runner["untrustedCommands"]> = Effect.fnUntraced(function* ({
  cwd: given,
  env,
}) {
  const cwd = realPath(given)
  const { projects } = yield* peekJson(join(env.CLAUDE_CONFIG_DIR || homeOf(env), ".claude.json"))
  const own = realPath(configFolder(env))
  return yield* Effect.promise(async () => {
    const near = await withinRepository(cwd)
    const checkout = await checkoutOf(near.at(-1) ?? cwd)
    const folders = checkout ? [...near, checkout] : near
    const isTrusted = (folder: string): boolean =>
      table(table(projects)[folder.replaceAll("\\", "/")]).hasTrustDialogAccepted === true
    if ([given, ...folders].some(isTrusted)) return []
    const settingsFolders = folders.map((it) => join(it, ".claude")).filter((it) => realPath(it) !== own)
    const lines = await Promise.all([
      ...settingsFolders.flatMap((folder) => [
        linesOfJson(join(folder, "settings.json"), settingsLines),
        linesOfJson(join(folder, "settings.local.json"), settingsLines),
        definitionLines(folder),
      ]),
      ...upwards(cwd).map((folder) =>
        linesOfJson(join(folder, ".mcp.json"), (file) => serverLines(file.mcpServers ?? file)),
      ),
    ])
    return [...new Set(lines.flat())]
  })
})
