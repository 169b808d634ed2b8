// What a vendor's folder exports for sessions that a person starts: one `attachedHost(...)`.
import type { HostDriver } from "@c3/core/ports/HostDriver"
import type { HostLink } from "@c3/core/ports/HostLink"
import type { Config } from "@c3/core/runtime/Config"
import type { Feature } from "@c3/core/runtime/Feature"
import type { Hooks } from "@c3/core/runtime/Hooks"
import { HostDrivers } from "@c3/core/runtime/HostDrivers"
import type { Lifecycle } from "@c3/core/runtime/Lifecycle"
import type { Paths } from "@c3/core/runtime/Paths"
import type { Tools } from "@c3/core/runtime/Tools"
import type { Store } from "@c3/core/store/Store"
import { Effect, Layer, type Scope } from "effect"

/** All of core that a host may use. The store is for its own tables. */
export type HostServices = HostLink | Config | Hooks | Lifecycle | Paths | Store | Tools

type Parts<Out, In> = Pick<Feature<Out, In>, "sections" | "tables" | "layer" | "operations" | "start">

/** The parts of a feature, and a driver. `Own` is the services that its layer provides to the other parts. */
export interface AttachedHost<Own = never> extends Partial<Parts<Own, HostServices>> {
  readonly driver: Effect.Effect<HostDriver, never, HostServices | Own | Scope.Scope>
}

/** Checks that a host's layer provides what its other parts need, and hides those services from the list. */
export const attachedHost = <Own = never>(host: AttachedHost<Own>): AttachedHost =>
  host as unknown as AttachedHost

/** An adapter is served by the first driver in the list that recognises it. */
export const combineHosts = (all: ReadonlyArray<AttachedHost>): Parts<never, HostServices | HostDrivers> => {
  const drivers = Effect.forEach(all, ({ driver }) => driver)
  const register = Effect.flatMap(HostDrivers, (it) => Effect.flatMap(drivers, it.register))
  return {
    sections: all.flatMap(({ sections = [] }) => sections),
    tables: all.flatMap(({ tables = [] }) => tables),
    layer: all.reduce(
      (above, { layer = Layer.empty }) => Layer.provideMerge(above, layer),
      Layer.scopedDiscard(register),
    ),
    operations: all.flatMap(({ operations = [] }) => operations),
    start: Effect.forEach(all, ({ start = Effect.void }) => start),
  }
}
