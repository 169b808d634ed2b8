// Tasks, and the loops and teams that are made of them.
import { feature } from "@c3/core/runtime/Feature"
import { Effect, Layer } from "effect"
import { loopOperations } from "./loops/Operations.ts"
import { taskOperations } from "./tasks/Operations.ts"
import { tasksSection } from "./tasks/Settings.ts"
import { taskShortcuts } from "./tasks/Shortcuts.ts"
import { Spending } from "./tasks/Spending.ts"
import { TaskRepo, taskTables } from "./tasks/TaskRepo.ts"
import { TaskRunner } from "./tasks/TaskRunner.ts"
import { Tasks } from "./tasks/Tasks.ts"
import { taskSubject } from "./tasks/TaskSubject.ts"
import { WorktreeCleanup } from "./tasks/WorktreeCleanup.ts"
import { teamOperations } from "./teams/Operations.ts"
import { TeamRepo } from "./teams/TeamRepo.ts"

export const work = feature({
  title: "Tasks, loops and teams",
  sections: [tasksSection],
  tables: [taskTables],
  layer: TeamRepo.layer.pipe(
    Layer.provideMerge(Tasks.layer),
    Layer.provide(TaskRunner.layer),
    Layer.provide([Spending.layer, WorktreeCleanup.layer]),
    Layer.provideMerge(TaskRepo.layer),
  ),
  operations: [...taskOperations, ...loopOperations, ...teamOperations, taskSubject, taskShortcuts],
  start: Effect.flatMap(Tasks, ({ start }) => start),
})
