// For hosts that run `c3 hook HOST EVENT`: the command, and the endpoint that serves it.
import type { HostDriver } from "@c3/core/ports/HostDriver"
import { HostLink } from "@c3/core/ports/HostLink"
import { operation } from "@c3/core/runtime/Operation"
import { nodeOf, type Paths } from "@c3/core/runtime/Paths"
import { commandForHost } from "@c3/util/Programs"
import { ancestorPids } from "@c3/util/system/System"
import { Context, Effect, Layer, Schema, type Scope } from "effect"
import { type AttachedHost, attachedHost, type HostServices } from "./AttachedHost.ts"

/** A host's time limits for c3's hooks. Each is above the limit that the hook sets itself. */
export const HOOK_SECONDS = 10
export const CARD_HOOK_SECONDS = 660

export const hookWords = (paths: Paths["Type"], host: string, event: string): ReadonlyArray<string> => [
  nodeOf(paths),
  paths.launcher,
  "hook",
  host,
  event,
  paths.run,
]

/** The command line for a host's hooks file. */
export const hookCommand = (paths: Paths["Type"], host: string, event: string): string =>
  commandForHost(hookWords(paths, host, event))

const HookCall = Schema.Struct({
  event: Schema.String,
  /** The hook's own. */
  pid: Schema.Number,
  parentPid: Schema.optional(Schema.Number),
  env: Schema.optional(Schema.Record({ key: Schema.String, value: Schema.String })),
  /** Set once the hook is ready to wait for a card, which it names. It stays the same across a restart. */
  key: Schema.optional(Schema.String),
  payload: Schema.Unknown,
})
type HookCall = Omit<typeof HookCall.Type, "payload">

export interface HookedDriver<Payload> extends HostDriver {
  /** The event in which the hook may wait for a card. Its calls always have a `key`. */
  readonly cardEvent?: string
  /** Returns the hook's output. In `cardEvent`, "later" has the hook ask again shortly. */
  onHook(call: HookCall, payload: Payload): Effect.Effect<object | "later" | undefined>
  /** Runs when the broker starts. */
  readonly recover?: Effect.Effect<void>
}

/** A payload that c3 cannot read shows a change only if it came from one of this host's own terminals. */
const noteChange = Effect.fnUntraced(function* <Payload>(driver: HookedDriver<Payload>, call: HookCall) {
  const { host, label, cardEvent } = driver
  const ancestors = yield* ancestorPids(call.pid)
  const link = yield* HostLink
  const session = link.sessions(host).find(({ info }) => ancestors.includes(info.pid))
  if (!session) return
  const part = call.event === cardEvent ? "cards" : "answers"
  link.unreadable({ host, label, part, name: "hook input", conversation: session.conversation ?? undefined })
})

/** Hosts run each other's hooks, so a payload of another shape gets no output. */
export const hookedHost = <Payload>(
  host: string,
  payload: Schema.Schema<Payload>,
  make: Effect.Effect<HookedDriver<Payload>, never, HostServices | Scope.Scope>,
): AttachedHost => {
  const driver = Context.GenericTag<HookedDriver<Payload>>(`c3/hosts/${host}`)
  const hook = operation({
    name: `hook/${host}`,
    input: HookCall,
    output: Schema.Struct({ output: Schema.Unknown, pending: Schema.optional(Schema.Boolean) }),
    run: Effect.fnUntraced(function* ({ payload: given, ...call }) {
      const hooked = yield* driver
      if (!Schema.is(payload)(given)) return yield* Effect.as(noteChange(hooked, call), { output: undefined })
      // A hook waits for long only on a broker that has just answered it.
      if (call.event === hooked.cardEvent && call.key === undefined)
        return { output: undefined, pending: true }
      // What a hook has told c3 counts, even if the hook gives up meanwhile.
      const output = yield* Effect.uninterruptible(hooked.onHook(call, given))
      return output === "later" ? { output: undefined, pending: true } : { output }
    }),
  })
  return attachedHost({
    layer: Layer.scoped(driver, make),
    driver,
    operations: [hook],
    start: Effect.flatMap(driver, ({ recover }) => recover ?? Effect.void),
  })
}
