// Where c3 can start a session itself, as plain data that the agents feature keeps current.
import { isAlive } from "@c3/util/Processes"
import { Context, Effect, Layer } from "effect"
import type { Button } from "../ports/Content.ts"
import type { RouteId } from "../ports/Route.ts"
import { OtherMachines } from "./OtherMachines.ts"
import { Sessions } from "./Sessions.ts"

declare module "../runtime/Hooks.ts" {
  interface HookEvents {
    /** Messages wait in a route that `expectsSession`. It comes again whenever delivery finds them waiting. */
    readonly sessionWanted: { readonly route: RouteId }
  }
}

/** One way to start a session in a route that has none. */
export interface StartOption {
  /** The next message starts it, with no tap. */
  readonly automatic: boolean
  /** The conversation that it would write to. The option lapses while a terminal has that open. */
  readonly conversation?: string | undefined
  /** The option lapses while this process lives. */
  readonly lentTo?: number | undefined
  /** Offered with the Held notice. */
  readonly button?: Button | undefined
}

const make = Effect.map(Effect.all([Sessions, OtherMachines]), ([sessions, machines]) => {
  const options = new Map<RouteId, ReadonlyArray<StartOption>>()
  const handingOver = new Set<RouteId>()
  const available = (route: RouteId): ReadonlyArray<StartOption> =>
    ((machines.holderOf(route) === undefined && options.get(route)) || []).filter(
      (it) => !isAlive(it.lentTo ?? 0) && !sessions.isOpenInTerminal(it.conversation),
    )
  const willStart = (route: RouteId): boolean => available(route).some(({ automatic }) => automatic)
  return {
    setOptions: (route: RouteId, given: ReadonlyArray<StartOption>): void => void options.set(route, given),
    /** While a terminal is about to take the route, its messages wait with no Held notice. */
    setHandingOver: (route: RouteId, is: boolean): void => void handingOver[is ? "add" : "delete"](route),
    /** Whether a message would start a session here now. */
    willStart,
    /** It will start, or a terminal is about to come. */
    expectsSession: (route: RouteId) => handingOver.has(route) || willStart(route),
    /** An agent would answer, if its conversation were not open in a terminal. */
    isLent: (route: RouteId) => !willStart(route) && (options.get(route) ?? []).some((it) => it.automatic),
    buttons: (route: RouteId) => available(route).flatMap(({ button }) => button ?? []),
  }
})

export class AutoStart extends Context.Tag("c3/core/AutoStart")<
  AutoStart,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(AutoStart, make)
}
