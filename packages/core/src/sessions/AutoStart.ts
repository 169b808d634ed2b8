// Where c3 can start a session itself, as plain data that the agents feature keeps current.
import { isAlive } from "@c3/util/Processes"
import { Context, Effect, Layer } from "effect"
import type { Button } from "../ports/Content.ts"
import { Sessions } from "./Sessions.ts"

declare module "../runtime/Hooks.ts" {
  interface HookEvents {
    /** Messages wait in a route that `expectsSession`. It comes again whenever delivery finds them waiting. */
    readonly sessionWanted: { readonly route: number }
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

export class AutoStart extends Context.Tag("c3/core/AutoStart")<
  AutoStart,
  {
    readonly setOptions: (route: number, options: ReadonlyArray<StartOption>) => void
    /** While a terminal is about to take the route, its messages wait with no Held notice. */
    readonly setHandingOver: (route: number, handingOver: boolean) => void
    /** Whether a message would start a session here now. */
    readonly willStart: (route: number) => boolean
    /** It will start, or a terminal is about to come. */
    readonly expectsSession: (route: number) => boolean
    readonly buttons: (route: number) => ReadonlyArray<Button>
    /** Whether c3 would resume this conversation, and so must hear of a terminal that opens it. */
    readonly wouldResume: (conversation: string) => boolean
  }
>() {
  static readonly layer = Layer.effect(
    AutoStart,
    Effect.map(Sessions, (sessions) => {
      const options = new Map<number, ReadonlyArray<StartOption>>()
      const handingOver = new Set<number>()
      const available = (route: number): ReadonlyArray<StartOption> =>
        (options.get(route) ?? []).filter(
          ({ conversation, lentTo = 0 }) => !isAlive(lentTo) && !sessions.isOpenInTerminal(conversation),
        )
      const willStart = (route: number): boolean => available(route).some(({ automatic }) => automatic)
      return AutoStart.of({
        setOptions: (route, given) => void options.set(route, given),
        setHandingOver: (route, is) => void handingOver[is ? "add" : "delete"](route),
        willStart,
        expectsSession: (route) => handingOver.has(route) || willStart(route),
        buttons: (route) => available(route).flatMap(({ button }) => button ?? []),
        wouldResume: (conversation) =>
          [...options.values()].flat().some((it) => it.automatic && it.conversation === conversation),
      })
    }),
  )
}
