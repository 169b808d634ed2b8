import type { Runner } from "@c3/core/ports/Runner"
import { shellWord } from "@c3/util/Programs"
import { Effect, Schema } from "effect"
import { readdir } from "node:fs/promises"
import { join } from "node:path"
import type { Dialect } from "../acp/managed/Dialect.ts"
import {
  type Lines,
  linesOfJson,
  listOf,
  serverLines,
  shown,
  type Table,
  withinRepository,
} from "../shared/FolderSettings.ts"

/** By itself it asks for next to nothing. The plugin is built beside this bundle, from `apps/adapter`. */
export const openCodeEnvironment = {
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
export const untrustedInOpenCode: NonNullable<Runner["untrustedCommands"]> = ({ cwd }) =>
  Effect.promise(async () => {
    const lines: Array<string> = []
    for (const folder of await withinRepository(cwd)) {
      for (const name of [
        "opencode.json",
        "opencode.jsonc",
        ".opencode/opencode.json",
        ".opencode/opencode.jsonc",
      ])
        lines.push(...(await linesOfJson(join(folder, name), settingsLines)))
      for (const kind of ["plugin", "plugins", "tool", "tools"])
        for (const name of await readdir(join(folder, ".opencode", kind)).catch(() => []))
          lines.push(`Code in .opencode/${kind}/${name}`)
    }
    return lines
  })

export const openCodeDialect: Dialect = {
  prepare: ({ skipFolderSettings }) =>
    Effect.succeed({ env: skipFolderSettings ? { OPENCODE_DISABLE_PROJECT_CONFIG: "1" } : {} }),
  complete: (started, asked) => ({
    ...started,
    // Only the request lists the files of a patch.
    ...(asked.kind === "edit" && { locations: asked.locations }),
    ...(runsElsewhere(started.rawInput) && {
      rawInput: { command: `cd ${shellWord(started.rawInput.workdir)} && ${started.rawInput.command}` },
    }),
  }),
}
