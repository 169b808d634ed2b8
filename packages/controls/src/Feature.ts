// The controls that attached and managed sessions share in chat.
import { feature } from "@c3/core/runtime/Feature"
import { subject } from "@c3/core/runtime/Operation"
import { Effect, Layer } from "effect"
import { hostCommands } from "./HostCommands.ts"
import { autoInTerminal, mode, ModeWatchers } from "./ModeCommand.ts"
import { model } from "./ModelCommand.ts"
import { panel, queuePreference } from "./Panel.ts"
import { offerPlanButtons } from "./PlanButtons.ts"
import { steeringOperations } from "./Steering.ts"
import { checklistTables } from "./todos/ChecklistRepo.ts"
import { Checklists } from "./todos/Checklists.ts"
import { offerWaysOut } from "./usage/Overflow.ts"
import { PlanLimits } from "./usage/PlanLimits.ts"
import { usage } from "./usage/UsageCommand.ts"

export const controls = feature({
  title: "Steering a session",
  tables: [checklistTables],
  layer: Layer.mergeAll(
    PlanLimits.layer,
    Checklists.layer,
    ModeWatchers.layer,
    Layer.effectDiscard(offerWaysOut),
    Layer.effectDiscard(offerPlanButtons),
  ),
  start: Effect.flatMap(Checklists, ({ recover }) => recover),
  operations: [
    panel,
    mode,
    model,
    hostCommands,
    usage,
    subject({ commands: [autoInTerminal, queuePreference] }),
    ...steeringOperations,
  ],
})
