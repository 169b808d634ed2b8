import { nodeOf, Paths, pinnedEnvironment } from "@c3/core/runtime/Paths"
import { findProgram } from "@c3/util/Programs"
import { refuse } from "@c3/util/Refusal"
import { readToml, updateToml } from "@c3/util/TomlFile"
import { valueAt } from "@c3/util/Values"
import { Effect } from "effect"
import { existsSync } from "node:fs"
import { join } from "node:path"
import { type Installer, runsStale } from "../../shared/Installer.ts"
import { codexHome, HOME_VARIABLE, SERVER_NAME, TOOL_TIMEOUT_SECONDS } from "../protocol/Home.ts"

const TABLE = ["mcp_servers", SERVER_NAME]

const readConfig = (env: NodeJS.ProcessEnv) => readToml(join(codexHome(env), "config.toml"))

export const codexInstaller: Installer = {
  host: "codex",
  label: "Codex",
  detect: (env) => Effect.sync(() => findProgram("codex", env) !== undefined || existsSync(codexHome(env))),

  install: Effect.fn("Codex.install")(function* (options) {
    const paths = yield* Paths
    const file = yield* readConfig(options.env)
    const existing = (key: string): unknown => valueAt(file.value, [...TABLE, key])
    if (existing("command") !== undefined || existing("url") !== undefined)
      if (valueAt(existing("env"), [HOME_VARIABLE]) === undefined)
        return yield* refuse(
          `${file.path} already has another MCP server named c3, perhaps from an earlier C3. ` +
            "Remove it with `codex mcp remove c3`, and try again.",
        )
    const server = {
      command: nodeOf(paths),
      args: [paths.launcher, "adapter"],
      default_tools_approval_mode: existing("default_tools_approval_mode") ?? "approve",
      tool_timeout_sec: existing("tool_timeout_sec") ?? TOOL_TIMEOUT_SECONDS,
      env: { ...pinnedEnvironment(paths), [HOME_VARIABLE]: codexHome(options.env) },
    }
    const changed = yield* updateToml(file, [{ set: TABLE, to: server }], options)
    const what = `c3's MCP server to ${file.path}, with its tools approved.`
    if (options.dryRun && changed) return [`Would write ${what}`]
    return [
      changed ? `Wrote ${what}` : `c3 is already in ${file.path}.`,
      existing("enabled") === false
        ? "It is turned off there. Remove `enabled = false` from [mcp_servers.c3] to use it."
        : 'Start a new Codex conversation, and say "attach to c3".',
    ]
  }),

  repoint: Effect.fnUntraced(function* (env, isStale) {
    const paths = yield* Paths
    const file = yield* readConfig(env)
    const existing = (...keys: Array<string>): unknown => valueAt(file.value, [...TABLE, ...keys])
    const words = [existing("command"), existing("args")].flat()
    if (existing("env", "C3_STATE_DIR") !== paths.state || !runsStale(words, isStale)) return false
    const to = { command: nodeOf(paths), args: [paths.launcher, "adapter"] }
    return yield* updateToml(file, [{ set: TABLE, to }], { dryRun: false })
  }),

  uninstall: Effect.fn("Codex.uninstall")(function* (options) {
    const file = yield* readConfig(options.env)
    if (valueAt(file.value, [...TABLE, "env", HOME_VARIABLE]) === undefined)
      return ["c3 is not installed in Codex."]
    yield* updateToml(file, [{ remove: TABLE }], options)
    return [`${options.dryRun ? "Would remove" : "Removed"} c3's MCP server from ${file.path}.`]
  }),
}
