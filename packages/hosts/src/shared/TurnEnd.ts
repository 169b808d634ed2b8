// For hosts that cannot be woken, but that run `c3 hook HOST` at the end of a turn and go on with its output.
import type { HostDriver } from "@c3/core/ports/HostDriver"
import { HostLink } from "@c3/core/ports/HostLink"
import type { SessionState } from "@c3/core/ports/SessionState"
import { operation } from "@c3/core/runtime/Operation"
import { nodeOf, type Paths } from "@c3/core/runtime/Paths"
import { ancestorPids } from "@c3/util/Processes"
import { shellWord } from "@c3/util/Programs"
import { Context, Effect, Layer, Schema } from "effect"
import { type AttachedHost, attachedHost } from "./AttachedHost.ts"

export const AT_TURN_END = "messages wait for the end of a turn, or for fetch_queue"

/** The command line for a host's hooks file. */
export const hookCommand = (paths: Paths["Type"], host: string, event: string): string =>
  [nodeOf(paths), paths.launcher, "hook", host, event, paths.run].map(shellWord).join(" ")

interface HookedDriver<Payload> extends HostDriver {
  /** Returns the hook's output. `pid` is the hook's own. */
  onHook(event: string, payload: Payload, pid: number): Effect.Effect<object | undefined>
}

/** Hosts run each other's hooks, so a payload of another shape gets no output. */
export const hookedHost = <Payload>(
  host: string,
  payload: Schema.Schema<Payload>,
  make: (link: HostLink["Type"]) => HookedDriver<Payload>,
): AttachedHost => {
  const driver = Context.GenericTag<HookedDriver<Payload>>(`c3/hosts/${host}`)
  const hook = operation({
    name: `hook/${host}`,
    input: Schema.Struct({ event: Schema.String, pid: Schema.Number, payload: Schema.Unknown }),
    output: Schema.Struct({ output: Schema.Unknown }),
    run: Effect.fnUntraced(function* ({ event, pid, payload: given }) {
      return {
        output: Schema.is(payload)(given) ? yield* (yield* driver).onHook(event, given, pid) : undefined,
      }
    }),
  })
  return attachedHost({ layer: Layer.effect(driver, Effect.map(HostLink, make)), driver, operations: [hook] })
}

/**
 * Returns the session that holds a topic for a hook's conversation. If none does and the conversation has a topic
 * to return to, `resume` first gets the one adapter whose host process ran the hook.
 */
export const findHolder = Effect.fnUntraced(function* <Adapter extends { readonly hostPid: number }>(
  link: HostLink["Type"],
  { host, conversation, pid }: { readonly host: string; readonly conversation: string; readonly pid: number },
  adapters: ReadonlySet<Adapter>,
  resume: (adapter: Adapter) => Effect.Effect<unknown>,
): Effect.fn.Return<SessionState | undefined> {
  const holder = (): SessionState | undefined =>
    link.sessions(host).find((it) => it.conversation === conversation && it.route !== null)
  if (holder() || !(yield* link.hasTopic(host, conversation))) return holder()
  const runBy = (yield* ancestorPids(pid)).map((it) => [...adapters].filter(({ hostPid }) => hostPid === it))
  const [adapter, rival] = runBy.find((found) => found.length > 0) ?? []
  if (adapter && !rival) yield* resume(adapter)
  return holder()
})
