import { feature } from "@c3/core/runtime/Feature"
import { operation } from "@c3/core/runtime/Operation"
import { Import } from "./Api.ts"
import { applyImport } from "./Apply.ts"
import { importCommand } from "./Command.ts"

export const importGo = feature({
  title: "Coming from the Go C3",
  // A running broker does the import itself, since only one process may write the database.
  operations: [operation({ ...Import, run: applyImport })],
  localCommands: [importCommand],
})
