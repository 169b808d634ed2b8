// Runs Cursor over ACP. It runs what its settings allow without asking, so it gets a copy that allows nothing.
import type { Program } from "@c3/core/ports/Program"
import { crashed, runnerError } from "@c3/core/ports/Runner"
import { peekJson, tryFilesAsync, writePrivate } from "@c3/util/Files"
import { homeOf } from "@c3/util/system/Platform"
import { Effect } from "effect"
import { mkdir, readdir, symlink } from "node:fs/promises"
import { dirname, join } from "node:path"
import { acpRunner } from "../../acp/managed/Acp.ts"
import type { Start } from "../../acp/managed/Preset.ts"
import {
  hookLines,
  type Lines,
  linesOfJson,
  listOf,
  shown,
  type Table,
  table,
  withinRepository,
} from "../../shared/FolderSettings.ts"
import { cliConfig } from "../Installer.ts"
import { answer, failureIn, LOGIN } from "./Extensions.ts"

const SETTINGS = "cli-config.json"
/** The other file that can hold an allowlist. */
const LEFT_OUT = [SETTINGS, "permissions.json"]

const allowLines = ({ permissions }: Table): Lines =>
  listOf(table(permissions).allow).map((rule) => `Allowed with no card, even if dangerous: ${shown(rule)}`)

const folderLines = async ({ cwd, env }: Program): Promise<Lines> => {
  const lines: Array<string> = []
  for (const folder of await withinRepository(cwd)) {
    lines.push(...(await linesOfJson(join(folder, ".cursor", "cli.json"), allowLines)))
    // In the home folder this is the person's own file.
    if (folder !== homeOf(env))
      lines.push(
        ...(await linesOfJson(join(folder, ".cursor", "hooks.json"), ({ hooks }) => hookLines(hooks))),
      )
  }
  return lines
}

const untrustedCommands = (program: Program): Effect.Effect<Lines> =>
  Effect.promise(() => folderLines(program))

const prepare = Effect.fnUntraced(function* ({ program, skipFolderSettings }: Start) {
  if (skipFolderSettings && (yield* untrustedCommands(program)).length > 0)
    return yield* runnerError(
      "missing",
      "Cursor cannot leave out the settings of a folder that is not trusted. To be asked again, send /cwd .",
    )
  const own = dirname(cliConfig(program.env))
  const settings = yield* peekJson(join(own, SETTINGS))
  const permissions = { deny: [], ...table(settings.permissions), allow: [] }
  // It lasts, because Cursor keeps conversations there.
  const folder = join(program.env.C3_STATE_DIR as string, "host-settings", "cursor")
  yield* tryFilesAsync("write Cursor's settings", async () => {
    await mkdir(folder, { recursive: true, mode: 0o700 })
    const present = await readdir(folder)
    for (const name of await readdir(own).catch(() => []))
      if (![...LEFT_OUT, ...present].includes(name))
        await symlink(join(own, name), join(folder, name)).catch(() => {})
    const copy = { version: 1, ...settings, approvalMode: "allowlist", permissions }
    await writePrivate(join(folder, SETTINGS), Buffer.from(JSON.stringify(copy)))
  }).pipe(Effect.mapError(crashed))
  return { env: { CURSOR_CONFIG_DIR: folder } }
})

export const cursor = acpRunner({
  name: "cursor",
  label: "Cursor",
  program: "cursor-agent",
  args: ["acp"],
  install: "Install it from https://cursor.com/cli.",
  login: LOGIN,
  answer,
  failureIn,
  untrustedCommands,
  prepare,
})
