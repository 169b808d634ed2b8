import { feature } from "@c3/core/runtime/Feature"
import { Effect, Layer } from "effect"
import { opsCommands } from "./Commands.ts"
import { runHealth } from "./health/Health.ts"
import { opsSection } from "./Settings.ts"
import { setupCommands } from "./setup/Commands.ts"
import { trashCommands } from "./TrashCommands.ts"
import { watchForUpdates } from "./update/Watch.ts"

/** What keeps an unattended broker well: reports, backups and updates. */
export const ops = feature({
  title: "Upkeep",
  sections: [opsSection],
  layer: Layer.scopedDiscard(Effect.all([runHealth, watchForUpdates])),
  localCommands: [...setupCommands, ...opsCommands, ...trashCommands],
})
