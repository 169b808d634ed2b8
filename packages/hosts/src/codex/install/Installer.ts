// Wires Codex to c3, in its config.toml.
import { pinnedEnvironment } from "@c3/core/runtime/Paths"
import { planToml, readToml, updateToml } from "@c3/util/TomlFile"
import { valueAt } from "@c3/util/Values"
import { Effect } from "effect"
import { join } from "node:path"
import { adapterCommand, makeInstaller, nameTaken, type Plan, runsStale } from "../../shared/Installer.ts"
import { codexHome, HOME_VARIABLE, SERVER_NAME, TOOL_TIMEOUT_SECONDS } from "../protocol/Home.ts"

const TABLE = ["mcp_servers", SERVER_NAME]

const readConfig = Effect.fnUntraced(function* (env: NodeJS.ProcessEnv) {
  const file = yield* readToml(join(codexHome(env), "config.toml"))
  const existing = (...keys: Array<string>): unknown => valueAt(file.value, [...TABLE, ...keys])
  return { file, existing, isOurs: existing("env", HOME_VARIABLE) !== undefined }
})

export const codexInstaller = makeInstaller({
  host: "codex",
  label: "Codex",
  program: "codex",
  tested: "0.177.4",
  folder: codexHome,

  install: Effect.fnUntraced(function* (paths, env) {
    const { file, existing, isOurs } = yield* readConfig(env)
    if (!isOurs && (existing("command") ?? existing("url")) !== undefined)
      return yield* nameTaken(file.path, "MCP server named c3", "Remove it with `codex mcp remove c3`")
    const server = {
      ...adapterCommand(paths),
      default_tools_approval_mode: existing("default_tools_approval_mode") ?? "approve",
      tool_timeout_sec: existing("tool_timeout_sec") ?? TOOL_TIMEOUT_SECONDS,
      env: { ...pinnedEnvironment(paths), [HOME_VARIABLE]: codexHome(env) },
    }
    const { changed, write } = yield* planToml(file, [{ set: TABLE, to: server }])
    const isOff = existing("enabled") === false
    return {
      changes: [changed && ["write", `c3's MCP server to ${file.path}, with its tools approved`]],
      notes: [isOff && "It is turned off there. Remove `enabled = false` from [mcp_servers.c3] to use it."],
      apply: Effect.as(
        write,
        isOff ? [] : ['Send /attach in chat to pick a Codex terminal, or say "attach to c3" in a new one.'],
      ),
    } satisfies Plan
  }),

  uninstall: Effect.fnUntraced(function* (_, env) {
    const { file, isOurs } = yield* readConfig(env)
    const { changed, write } = yield* planToml(file, isOurs ? [{ remove: TABLE }] : [])
    return {
      changes: [changed && ["remove", `c3's MCP server from ${file.path}`]],
      apply: write,
    } satisfies Plan
  }),

  repoint: Effect.fnUntraced(function* (paths, env, isStale) {
    const { file, existing } = yield* readConfig(env)
    const words = [existing("command"), existing("args")].flat()
    if (existing("env", "C3_STATE_DIR") !== paths.state || !runsStale(words, isStale)) return false
    return yield* updateToml(file, [{ set: TABLE, to: adapterCommand(paths) }])
  }),
})
