// `c3 import`, which brings over the Go C3's state.
import { command, dryRun, json, lazy, option, optionalWord, toggle } from "@c3/core/runtime/CliCommand"
import { feature } from "@c3/core/runtime/Feature"
import { operation } from "@c3/core/runtime/Operation"
import { Import } from "./Api.ts"

export const importGo = feature({
  title: "Coming from the Go C3",
  // A running broker does the import itself, since only one process may write the database.
  operations: [operation({ ...Import, run: lazy(async () => (await import("./Apply.ts")).applyImport) })],
  localCommands: [
    command({
      name: "import",
      summary: "Bring over the Go C3's topics, backlog and resume records",
      details:
        "STATE_DIR is the Go C3's state folder, by default ~/.local/state/c3. Its files stay as they are, and a second run is harmless.",
      params: {
        stateDir: optionalWord("STATE_DIR"),
        config: option("config", "FILE", "The Go C3's mappings.json, if it is not in its usual place"),
        dryRun,
        removeOld: toggle("remove-old", "Remove the Go C3's shims, host entries and plugins without asking"),
        json,
      },
      run: lazy(async () => (await import("./Run.ts")).runImport),
    }),
  ],
  setup: { before: lazy(async () => (await import("./Run.ts")).offerImport) },
})
