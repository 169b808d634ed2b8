import { sameName } from "@c3/core/routes/Routes"
import { type Section } from "@c3/core/runtime/ConfigKeys"
import { feature } from "@c3/core/runtime/Feature"
import { configuredRunner, runners } from "@c3/hosts/Runners"
import { Effect, Either, Layer } from "effect"
import { Agents } from "./Agents.ts"
import { registerAgentTools } from "./AgentTools.ts"
import { serveAgentApi } from "./ApiHandlers.ts"
import { Audit } from "./Audit.ts"
import { Bindings } from "./Bindings.ts"
import { agentSubject, kill } from "./chat/AgentSubject.ts"
import { registerCreate } from "./chat/Create.ts"
import { registerHistoryCommands } from "./chat/HistoryCommands.ts"
import { registerMemory } from "./chat/Memory.ts"
import { registerProfileCommands } from "./chat/ProfileCommands.ts"
import { registerRecordCommands } from "./chat/RecordCommands.ts"
import { registerTurnCommands } from "./chat/TurnCommands.ts"
import { registerUndo } from "./chat/Undo.ts"
import { agentCommands } from "./cli/Commands.ts"
import { Costs } from "./Costs.ts"
import { FolderTrust } from "./FolderTrust.ts"
import { gatewayLayer } from "./Gateway.ts"
import { Grants } from "./Grants.ts"
import { Managed } from "./Managed.ts"
import { Runners } from "./Runners.ts"
import { agentsSection } from "./Settings.ts"
import { agentsSetup } from "./setup/Setup.ts"
import { withSshAgent } from "./SshAgent.ts"
import { AgentSupervisor } from "./supervisor/AgentSupervisor.ts"
import { registerHandoff } from "./supervisor/Handoff.ts"
import { agentTables } from "./Tables.ts"
import { Checkpoints } from "./undo/Checkpoints.ts"

const registrations = Layer.scopedDiscard(
  Effect.all([
    registerCreate,
    registerProfileCommands,
    registerTurnCommands,
    registerUndo,
    registerHandoff,
    registerHistoryCommands,
    registerRecordCommands,
    registerMemory,
    registerAgentTools,
    serveAgentApi,
  ]),
)

/** All but the runners and the MCP gateway, so that a test can bring a scripted runner. */
export const agentServices = registrations.pipe(
  Layer.provideMerge(AgentSupervisor.layer),
  Layer.provideMerge(Layer.mergeAll(Managed.layer, Bindings.layer, Checkpoints.layer)),
  Layer.provideMerge(Layer.mergeAll(Agents.layer, Costs.layer, Audit.layer, Grants.layer, FolderTrust.layer)),
)

const defaultRunnerSection: Section<unknown> = (file) =>
  Either.flatMap(agentsSection(file), ({ runner, runners: configured }) => {
    const names = [...new Set([...runners.map(({ name }) => name), ...Object.keys(configured)])]
    const known = [...names, ...runners.map(({ label }) => label)]
    return runner === undefined || known.some((name) => sameName(name, runner))
      ? Either.right(runner)
      : Either.left(`agents.runner: there is no runner "${runner}". Choose from: ${names.join(", ")}.`)
  })

/** Agents that c3 starts itself. */
export const agents = feature({
  title: "Agents that c3 starts",
  sections: [agentsSection, defaultRunnerSection],
  tables: [agentTables],
  layer: gatewayLayer.pipe(
    Layer.provideMerge(agentServices),
    Layer.provideMerge(
      Runners.layer(runners.map(withSshAgent), (name) => withSshAgent(configuredRunner(name))),
    ),
  ),
  operations: [agentSubject, kill],
  ...agentsSetup,
  localCommands: agentCommands,
})
