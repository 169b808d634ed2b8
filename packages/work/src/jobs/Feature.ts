import { Agents } from "@c3/agents/Agents"
import { Bindings } from "@c3/agents/Bindings"
import { Channels } from "@c3/core/outbound/Channels"
import { findByName } from "@c3/core/routes/RouteLookup"
import { Routes } from "@c3/core/routes/Routes"
import type { Section } from "@c3/core/runtime/Config"
import { Endpoints } from "@c3/core/runtime/Endpoints"
import { refuse } from "@c3/util/Refusal"
import { Effect, Layer } from "effect"
import * as Api from "./Api.ts"
import { registerJobCommands } from "./Chat.ts"
import { Jobs } from "./Jobs.ts"
import { registerJobTools } from "./JobTools.ts"
import { makeSecretary, type SetSecretary } from "./Secretary.ts"
import { jobsSection } from "./Settings.ts"
import { jobTables } from "./Tables.ts"
import { readRequest } from "./When.ts"

const serveJobApi = Effect.fnUntraced(function* (setSecretary: SetSecretary) {
  const { serve } = yield* Endpoints
  const channels = yield* Channels
  const routes = yield* Routes
  const agents = yield* Agents
  const bindings = yield* Bindings
  const jobs = yield* Jobs

  const routeNamed = Effect.fnUntraced(function* (topic: string | undefined) {
    const dm = yield* channels.operatorRoute()
    if (topic !== undefined) return yield* findByName(routes.all(), topic)
    return dm ?? (yield* refuse("No operator is paired yet. Run: c3 setup"))
  })

  yield* serve(
    Api.AddJob,
    Effect.fnUntraced(function* ({ kind, request, topic }) {
      const { id: route } = yield* routeNamed(topic)
      return yield* jobs.add({ route, kind, ...(yield* readRequest(request, yield* jobs.setting)) })
    }),
  )
  yield* serve(Api.ListJobs, () => jobs.list(() => true))
  yield* serve(Api.RemoveJob, ({ id }) => jobs.remove(id, () => true))
  yield* serve(
    Api.SetSecretary,
    Effect.fnUntraced(function* ({ agent: name, setting, topic }) {
      const agent = yield* agents.get(name)
      const own = bindings.routesOf(agent.name)
      const route = Effect.gen(function* () {
        if (!own[0]) return yield* refuse(`Give ${agent.name} a topic first: c3 bind ${agent.name} dm`)
        return (topic === undefined ? own[0] : yield* findByName(own, topic)).id
      })
      return { summary: yield* setSecretary(agent, setting, route) }
    }),
  )
})

const registrations = Effect.flatMap(makeSecretary, (setSecretary) =>
  Effect.all([registerJobCommands(setSecretary), registerJobTools, serveJobApi(setSecretary)]),
)

/** Reminders and scheduled prompts. It goes on top of `messaging`, whose hourly limit it shares. */
export const jobs = {
  sections: [jobsSection] as ReadonlyArray<Section<unknown>>,
  tables: [jobTables],
  layer: Layer.provideMerge(Layer.effectDiscard(registrations), Jobs.layer),
}
