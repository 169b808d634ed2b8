// The composition root: the one list of features. Each may use the services of those above it.
import type { Unmet } from "@c3/core/Broker"
import type { Feature } from "@c3/core/runtime/Feature"
import { Effect } from "effect"

/** Each is loaded on demand, so that a short command does not pay for the whole broker. */
const loaders = [
  async () => (await import("@c3/core/Feature")).core,
  async () => (await import("@c3/telegram/Feature")).telegram,
  async () => (await import("@c3/speech/Feature")).speech,
  async () => (await import("@c3/webchat/Feature")).webchat,
  async () => (await import("@c3/ipc/Feature")).ipc,
  async () => (await import("@c3/hosts/Feature")).hosts,
  async () => (await import("@c3/agents/Feature")).agents,
  async () => (await import("@c3/machines/Feature")).machines,
  async () => (await import("@c3/controls/Feature")).controls,
  async () => (await import("@c3/work/Feature")).work,
  async () => (await import("@c3/review/Feature")).review,
  async () => (await import("@c3/work/messaging/Feature")).messaging,
  async () => (await import("@c3/work/jobs/Feature")).jobs,
  async () => (await import("@c3/away/Feature")).away,
  async () => (await import("@c3/away/machines/Feature")).awayOnMachines,
  async () => (await import("@c3/work/machines/Feature")).workOnMachines,
  async () => (await import("@c3/overview/Feature")).overview,
  async () => (await import("@c3/overview/machines/Feature")).overviewOnMachines,
  async () => (await import("@c3/ops/daemon/Commands")).brokerCommands,
  async () => (await import("@c3/ops/Feature")).ops,
  async () => (await import("@c3/ops/Commands")).opsCommands,
  async () => (await import("@c3/import-go/Feature")).importGo,
  async () => (await import("@c3/demo/Feature")).demo,
] as const

type Loaded<List> = { readonly [At in keyof List]: List[At] extends () => Promise<infer F> ? F : never }
type Missing = Unmet<Loaded<typeof loaders>>

/** If a feature needs a service that nothing above it provides, this fails to compile and names the service. */
const checked: [Missing] extends [never] ? ReadonlyArray<unknown> : { missing: Missing } = loaders

export const loadFeature = (index: number): Effect.Effect<Feature> =>
  Effect.promise(checked[index] as () => Promise<Feature>)

export const loadFeatures: Effect.Effect<ReadonlyArray<Feature>> = Effect.promise(() =>
  Promise.all(loaders.map((load) => load() as Promise<Feature>)),
)
