// The controls that attached and managed sessions share in chat.
import { feature } from "@c3/core/runtime/Feature"
import { subject } from "@c3/core/runtime/Operation"
import { hostCommands } from "./HostCommands.ts"
import { autoInTerminal, mode } from "./ModeCommand.ts"
import { model } from "./ModelCommand.ts"
import { panel, queuePreference } from "./Panel.ts"
import { steeringOperations } from "./Steering.ts"

export const controls = feature({
  title: "Steering a session",
  operations: [
    panel,
    mode,
    model,
    hostCommands,
    subject({ commands: [autoInTerminal, queuePreference] }),
    ...steeringOperations,
  ],
})
