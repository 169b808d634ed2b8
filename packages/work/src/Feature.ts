import { feature } from "@c3/core/runtime/Feature"
import { Effect, Layer } from "effect"
import { registerLoopCommands } from "./loops/Chat.ts"
import { serveTaskApi } from "./tasks/ApiHandlers.ts"
import { registerTaskCommands } from "./tasks/Chat.ts"
import { taskCommands } from "./tasks/Cli.ts"
import { tasksSection } from "./tasks/Settings.ts"
import { linkClosedCards, taskShortcuts } from "./tasks/Shortcuts.ts"
import { taskTables } from "./tasks/Tables.ts"
import { Tasks } from "./tasks/Tasks.ts"
import { taskSubject } from "./tasks/TaskSubject.ts"
import { registerTaskTools } from "./tasks/Tools.ts"
import { registerTeamCommands } from "./teams/Chat.ts"

const registrations = Effect.all([
  registerTaskCommands,
  registerLoopCommands,
  registerTeamCommands,
  linkClosedCards,
  registerTaskTools,
  serveTaskApi,
])

/** Tasks, and the loops and teams that are made of them. */
export const work = feature({
  title: "Tasks, loops and teams",
  sections: [tasksSection],
  tables: [taskTables],
  layer: Layer.provideMerge(Layer.scopedDiscard(registrations), Tasks.layer),
  operations: [taskSubject, taskShortcuts],
  localCommands: taskCommands,
})
