import { agentCommands } from "../agents/Commands.ts"
import type { CommandGroup } from "../Help.ts"
import { importCommand } from "../import/Command.ts"
import { jobCommands } from "../jobs/Commands.ts"
import { opsCommands } from "../ops/Commands.ts"
import { setupCommands } from "../setup/Commands.ts"
import { speechCommands } from "../speech/Commands.ts"
import { taskCommands } from "../work/TaskCommands.ts"
import { trashCommands } from "../work/TrashCommands.ts"
import { webCommands } from "../web/Commands.ts"
import { brokerCommands } from "./BrokerCommands.ts"
import { firstSteps } from "./FirstSteps.ts"
import { installCommands } from "./InstallCommands.ts"
import { queueCommands } from "./QueueCommands.ts"
import { statusCommands } from "./StatusCommands.ts"

export const commandGroups: ReadonlyArray<CommandGroup> = [
  {
    title: "Getting started",
    commands: [...firstSteps, ...setupCommands, ...installCommands, importCommand],
  },
  { title: "Looking", commands: [...statusCommands, ...queueCommands] },
  { title: "Agents that c3 starts", commands: agentCommands },
  { title: "Tasks, loops and teams", commands: taskCommands },
  { title: "The web chat", commands: webCommands },
  { title: "Schedules and messages between agents", commands: jobCommands },
  { title: "Voice", commands: speechCommands },
  { title: "The broker", commands: brokerCommands },
  { title: "Upkeep", commands: [...opsCommands, ...trashCommands] },
]
