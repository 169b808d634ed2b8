// Finds out how one Claude Code process was started.
import type { Hello } from "@c3/core/ports/Hello"
import { peekJson } from "@c3/util/Files"
import { SYSTEM } from "@c3/util/system/Platform"
import { commandLineOf } from "@c3/util/system/System"
import { Effect } from "effect"
import { join } from "node:path"
import { configFolder } from "../protocol/ConfigFolder.ts"

/** Set in the plugin's `.mcp.json`. A server that someone added by hand comes without c3's hooks. */
export const PLUGIN_MARK = "C3_CLAUDE_PLUGIN"

const MANAGED_SETTINGS = {
  linux: "/etc/claude-code/managed-settings.json",
  macOS: "/Library/Application Support/ClaudeCode/managed-settings.json",
  windows: "C:\\Program Files\\ClaudeCode\\managed-settings.json",
}[SYSTEM]

export interface Launch {
  readonly project: string
  readonly interactive: boolean
  /** Why c3's hooks do not run, if they do not. */
  readonly unhooked: string | undefined
  readonly channelOptedIn: boolean
}

export const optsIntoChannel = (commandLine: string): boolean =>
  /\s--(dangerously-load-development-)?channels[=\s](?:(?!\s-).)*\b(plugin:c3@|server:c3\b)/.test(commandLine)

export const readLaunch = Effect.fnUntraced(function* (hello: Hello): Effect.fn.Return<Launch> {
  const project = hello.env.CLAUDE_PROJECT_DIR || hello.cwd
  const managed = yield* peekJson(MANAGED_SETTINGS)
  const inProject = ["settings.local.json", "settings.json"].map((name) => join(project, ".claude", name))
  const personal = yield* Effect.forEach(
    [...inProject, join(configFolder(hello.env), "settings.json")],
    peekJson,
  )
  const disabled = [managed, ...personal].map((it) => it.disableAllHooks).find((it) => it !== undefined)
  return {
    project,
    interactive: hello.env.CLAUDE_CODE_ENTRYPOINT === "cli",
    unhooked: !hello.env[PLUGIN_MARK]
      ? "the c3 plugin is not installed; run `c3 install claude`"
      : managed.allowManagedHooksOnly === true
        ? "your organisation allows only its own hooks"
        : disabled === true
          ? "disableAllHooks is set in Claude Code's settings"
          : undefined,
    channelOptedIn: optsIntoChannel(yield* commandLineOf(hello.parentPid)),
  }
})
