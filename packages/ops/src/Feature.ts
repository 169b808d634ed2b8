import { Effect, Layer } from "effect"
import { runHealth } from "./health/Health.ts"
import { opsSection } from "./Settings.ts"
import { watchForUpdates } from "./update/Watch.ts"

/** What keeps an unattended broker well: reports, backups and updates. */
export const ops = {
  sections: [opsSection],
  tables: [],
  layer: Layer.scopedDiscard(Effect.all([runHealth, watchForUpdates])),
}
