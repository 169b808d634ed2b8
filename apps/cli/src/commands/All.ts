import { agentCommands } from "@c3/agents/cli/Commands"
import { installCommands } from "@c3/hosts/setup/Commands"
import { importCommand } from "@c3/import-go/Command"
import { opsCommands } from "@c3/ops/Commands"
import { brokerCommands } from "@c3/ops/daemon/Commands"
import { setupCommands } from "@c3/ops/setup/Commands"
import { trashCommands } from "@c3/ops/TrashCommands"
import { speechCommands } from "@c3/speech/cli/Commands"
import { webCommands } from "@c3/webchat/setup/Commands"
import { jobCommands } from "@c3/work/jobs/Cli"
import { taskCommands } from "@c3/work/tasks/Cli"
import type { CommandGroup } from "../Help.ts"
import { firstSteps } from "./FirstSteps.ts"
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
