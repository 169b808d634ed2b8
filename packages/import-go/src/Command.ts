import { type LocalCommand, command, json, option, optionalWord, toggle } from "@c3/core/runtime/CliCommand"
import { Effect } from "effect"

export const importCommand: LocalCommand = command({
  name: "import",
  summary: "Bring over the Go C3's topics, backlog and resume records",
  details:
    "STATE_DIR is the Go C3's state folder, by default ~/.local/state/c3. Its files stay as they are, and a second run is harmless.",
  params: {
    stateDir: optionalWord("STATE_DIR"),
    config: option("config", "FILE", "The Go C3's mappings.json, if it is not in its usual place"),
    dryRun: toggle("dry-run", "Say what would change, and change nothing"),
    removeOld: toggle("remove-old", "Remove the Go C3's shims, host entries and plugins without asking"),
    json,
  },
  run: (options) =>
    Effect.flatMap(
      Effect.promise(() => import("./Run.ts")),
      ({ runImport }) => runImport(options),
    ),
})
