// The services that run managed sessions, each built on those below it.
import { Layer } from "effect"
import { Agents } from "./Agents.ts"
import { Bindings } from "./Bindings.ts"
import { Costs } from "./Costs.ts"
import { FolderTrust } from "./FolderTrust.ts"
import { Managed } from "./Managed.ts"
import { AlwaysRepo } from "./repos/AlwaysRepo.ts"
import { AuditRepo } from "./repos/AuditRepo.ts"
import { CheckpointRepo } from "./repos/CheckpointRepo.ts"
import { NoteRepo } from "./repos/NoteRepo.ts"
import { routineCallsLayer } from "./RoutineCalls.ts"
import { AgentSupervisor } from "./supervisor/AgentSupervisor.ts"
import { Handoff } from "./supervisor/Handoff.ts"
import { TopicModes } from "./TopicModes.ts"

export const sessionServices = Handoff.layer.pipe(
  Layer.provideMerge(AgentSupervisor.layer),
  Layer.provideMerge(TopicModes.layer),
  Layer.provideMerge(Layer.mergeAll(Managed.layer, Bindings.layer, routineCallsLayer)),
  Layer.provideMerge(Layer.mergeAll(Agents.layer, Costs.layer, FolderTrust.layer)),
  Layer.provideMerge(Layer.mergeAll(AuditRepo.layer, AlwaysRepo.layer, NoteRepo.layer, CheckpointRepo.layer)),
)
