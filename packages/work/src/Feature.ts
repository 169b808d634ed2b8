// Tasks, and the loops and teams that are made of them.
import { feature } from "@c3/core/runtime/Feature"
import { Effect, Layer } from "effect"
import { loopOperations } from "./loops/Operations.ts"
import { Confinement } from "./sandbox/Confinement.ts"
import { setupOperation } from "./setup/Operations.ts"
import { SetupRepo, setupTables } from "./setup/SetupRepo.ts"
import { taskOperations } from "./tasks/Operations.ts"
import { tasksSection } from "./tasks/Settings.ts"
import { taskShortcuts } from "./tasks/Shortcuts.ts"
import { Spending } from "./tasks/Spending.ts"
import { StartNotice } from "./tasks/StartNotice.ts"
import { TaskRepo, taskTables } from "./tasks/TaskRepo.ts"
import { TaskRunner } from "./tasks/TaskRunner.ts"
import { Tasks } from "./tasks/Tasks.ts"
import { TaskStart } from "./tasks/TaskStart.ts"
import { taskSubject } from "./tasks/TaskSubject.ts"
import { WorktreeCleanup } from "./tasks/WorktreeCleanup.ts"
import { teamOperations } from "./teams/Operations.ts"
import { TeamRepo } from "./teams/TeamRepo.ts"

export const work = feature({
  title: "Tasks, loops and teams",
  sections: [tasksSection],
  tables: [taskTables, setupTables],
  layer: TeamRepo.layer.pipe(
    Layer.provideMerge(Tasks.layer),
    Layer.provide([TaskRunner.layer, TaskStart.layer]),
    Layer.provide([Spending.layer, WorktreeCleanup.layer, Confinement.layer]),
    Layer.provideMerge(Layer.merge(StartNotice.layer, SetupRepo.layer)),
    Layer.provideMerge(TaskRepo.layer),
  ),
  operations: [
    ...taskOperations,
    ...loopOperations,
    ...teamOperations,
    setupOperation,
    taskSubject,
    taskShortcuts,
  ],
  start: Effect.flatMap(Tasks, ({ start }) => start),
})
