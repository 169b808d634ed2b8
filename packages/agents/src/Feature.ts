// Agents that c3 starts itself.
import { sameName } from "@c3/core/routes/Routes"
import type { Section } from "@c3/core/runtime/ConfigKeys"
import { feature } from "@c3/core/runtime/Feature"
import { configuredRunner, runners } from "@c3/hosts/Hosts"
import { Effect, Either, Layer } from "effect"
import { agentSubject, kill } from "./chat/AgentSubject.ts"
import { clearQueue } from "./chat/ClearQueue.ts"
import { FolderOffers } from "./chat/FolderPicker.ts"
import { HistoryLists, historyOperations } from "./chat/History.ts"
import { memory } from "./chat/Memory.ts"
import { undo } from "./chat/Undo.ts"
import { resume } from "./cli/Resume.ts"
import { FolderTrust } from "./FolderTrust.ts"
import { gatewayLayer } from "./Gateway.ts"
import { bind } from "./operations/Bind.ts"
import { createOperations } from "./operations/Create.ts"
import { profileOperations } from "./operations/Profiles.ts"
import { recordOperations } from "./operations/Records.ts"
import { Runners } from "./Runners.ts"
import { sessionServices } from "./Services.ts"
import { agentsSection } from "./Settings.ts"
import { sandboxes } from "./setup/Sandboxes.ts"
import { agentsSetup } from "./setup/Setup.ts"
import { withSshAgent } from "./SshAgent.ts"
import { handoffOperations } from "./supervisor/Handoff.ts"
import { agentTables } from "./Tables.ts"
import { recordTerminalEdits } from "./undo/TerminalEdits.ts"

/** All but the runners and the MCP gateway, so that a test can bring a scripted runner. */
export const agentServices = Layer.mergeAll(
  FolderOffers.layer,
  HistoryLists.layer,
  Layer.effectDiscard(recordTerminalEdits),
).pipe(Layer.provideMerge(sessionServices))

const defaultRunnerSection: Section<unknown> = (file) =>
  Either.flatMap(agentsSection(file), ({ runner, runners: configured }) => {
    const names = [...new Set([...runners.map(({ name }) => name), ...Object.keys(configured)])]
    const known = [...names, ...runners.map(({ label }) => label)]
    return runner === undefined || known.some((name) => sameName(name, runner))
      ? Either.right(runner)
      : Either.left(`agents.runner: there is no runner "${runner}". Choose from: ${names.join(", ")}.`)
  })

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
  operations: [
    ...createOperations,
    bind,
    ...profileOperations,
    clearQueue,
    undo,
    ...handoffOperations,
    ...historyOperations,
    ...recordOperations,
    memory,
    agentSubject,
    kill,
    sandboxes,
  ],
  start: Effect.flatMap(FolderTrust, ({ recover }) => recover),
  ...agentsSetup,
  localCommands: [resume, ...agentsSetup.localCommands],
})
