// A broker for jobs and for messages between agents.
import { work } from "@c3/work/Feature"
import { jobs } from "@c3/work/jobs/Feature"
import { messaging } from "@c3/work/messaging/Feature"
import { Effect, TestClock } from "effect"
import { agentsOn } from "./AgentBroker.ts"
import { makeBrokerWith } from "./CoreBroker.ts"
import { makeScriptedRunner } from "./ScriptedRunner.ts"

/** Core, agents, messaging and jobs at the given time. Its runner answers every turn with "Done." */
export const makeJobsBroker = Effect.fnUntraced(function* (start: string, config: object = {}) {
  yield* TestClock.setTime(Date.parse(start))
  const { script, runner } = makeScriptedRunner()
  script.answer = "Done."
  const broker = yield* makeBrokerWith([agentsOn(runner), { tables: work.tables }, messaging, jobs], config)
  return { ...broker, root: broker.folder, script }
})
