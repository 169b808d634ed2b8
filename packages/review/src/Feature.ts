// Seeing a checkout's work, and shipping it, with no model turn.
import { feature } from "@c3/core/runtime/Feature"
import { Effect, Layer } from "effect"
import { diff } from "./chat/DiffCommand.ts"
import { file } from "./chat/FileCommand.ts"
import { commit, pr, rewordShortcut } from "./chat/ShipCommands.ts"
import { Runs } from "./Runs.ts"
import { runSubject, sh, shellSection } from "./shell/ShellCommand.ts"
import { reviewTables } from "./Tables.ts"
import { ViewRepo } from "./ViewRepo.ts"
import { webOperations } from "./web/Operations.ts"

export const review = feature({
  title: "Reviewing and shipping",
  sections: [shellSection],
  tables: [reviewTables],
  layer: Layer.merge(ViewRepo.layer, Runs.layer),
  operations: [diff, file, sh, commit, pr, rewordShortcut, runSubject, ...webOperations],
  start: Effect.flatMap(Runs, ({ recover }) => recover),
})
