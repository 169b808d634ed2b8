// Runs OpenCode over ACP.
import type { Program } from "@c3/core/ports/Program"
import { Effect, Schema } from "effect"
import { readdir } from "node:fs/promises"
import { join } from "node:path"
import { acpRunner } from "../../acp/managed/Acp.ts"
import { commandFrom } from "../../shared/CallCards.ts"
import {
  type Lines,
  linesOfJson,
  listOf,
  serverLines,
  shown,
  type Table,
  withinRepository,
} from "../../shared/FolderSettings.ts"

/** By itself it asks for next to nothing. The plugin is built beside this bundle, from `apps/adapter`. */
const ASKING = {
  OPENCODE_PERMISSION: JSON.stringify({ "**": "ask" }),
  OPENCODE_CONFIG_CONTENT: JSON.stringify({ plugin: [new URL("opencode.mjs", import.meta.url).href] }),
}

const runsElsewhere = Schema.is(Schema.Struct({ command: Schema.String, workdir: Schema.String }))

const settingsLines = ({ mcp, plugin, formatter, lsp }: Table): Lines => [
  ...serverLines(mcp),
  ...serverLines(formatter, "Formatter"),
  ...serverLines(lsp, "Language server"),
  ...listOf(plugin).map((it) => `Plugin: ${shown(it)}`),
]

/** OpenCode keeps no list of trusted folders, so a folder that would run anything gets a card. */
const untrustedCommands = ({ cwd }: Program): Effect.Effect<Lines> =>
  Effect.promise(async () => {
    const lines: Array<string> = []
    for (const folder of await withinRepository(cwd)) {
      for (const parent of [folder, join(folder, ".opencode")])
        for (const name of ["opencode.json", "opencode.jsonc"])
          lines.push(...(await linesOfJson(join(parent, name), settingsLines)))
      for (const kind of ["plugin", "plugins", "tool", "tools"])
        for (const name of await readdir(join(folder, ".opencode", kind)).catch(() => []))
          lines.push(`Code in .opencode/${kind}/${name}`)
    }
    return lines
  })

export const openCode = acpRunner({
  name: "opencode",
  label: "OpenCode",
  program: "opencode",
  args: ["acp"],
  install: "Install it with: npm install -g opencode-ai",
  login: "At the desk, run: opencode auth login",
  deskArguments: (conversation) => ["--session", conversation],
  untrustedCommands,
  prepare: ({ skipFolderSettings }) =>
    Effect.succeed({
      env: { ...ASKING, ...(skipFolderSettings && { OPENCODE_DISABLE_PROJECT_CONFIG: "1" }) },
    }),
  complete: (started, asked) => ({
    ...started,
    // Only the request lists the files of a patch.
    ...(asked.kind === "edit" && { locations: asked.locations }),
    ...(runsElsewhere(started.rawInput) && {
      rawInput: { command: commandFrom(undefined, started.rawInput.workdir, started.rawInput.command) },
    }),
  }),
})
