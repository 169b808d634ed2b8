import { agents, agentServices } from "@c3/agents/Feature"
import { Runners } from "@c3/agents/Runners"
import { controls } from "@c3/controls/Feature"
import type { Runner } from "@c3/core/ports/Runner"
import type { Feature } from "@c3/core/runtime/Feature"
import { Effect, Layer } from "effect"
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { makeBrokerWith } from "./CoreBroker.ts"
import { makeScriptedRunner } from "./ScriptedRunner.ts"

/** The agents feature with this runner alone, and with no MCP gateway. */
export const agentsOn = (runner: Runner): Partial<Feature> => ({
  ...agents,
  layer: Layer.provideMerge(
    agentServices,
    Runners.layer([runner], () => undefined),
  ),
})

/**
 * Core, agents and their controls on a scripted runner. `settings` is the config's `agents` key. `features` go on
 * top, with their `keys` in the config.
 */
export const makeAgentBroker = Effect.fnUntraced(function* (
  settings: object = {},
  features: ReadonlyArray<Partial<Feature>> = [],
  keys: object = {},
) {
  const root = yield* Effect.acquireRelease(
    Effect.sync(() => realpathSync(mkdtempSync(join(tmpdir(), "c3-agents-")))),
    (path) => Effect.sync(() => rmSync(path, { recursive: true })),
  )
  const project = join(root, "project")
  mkdirSync(project)
  const { script, runner } = makeScriptedRunner()
  const broker = yield* makeBrokerWith(
    [agentsOn(runner), controls, ...features.filter((it) => it !== controls)],
    { agents: settings, ...keys },
    { config: join(root, "config"), state: join(root, "state"), run: join(root, "run") },
  )
  return { ...broker, script, project, root }
})

/** The same, with the agent `pear` bound to the topic `api`. */
export const makeBound = (settings = {}) =>
  Effect.tap(makeAgentBroker(settings), ({ command, project }) => command(`/create pear ${project}`))
