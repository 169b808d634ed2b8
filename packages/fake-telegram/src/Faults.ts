import type { Call } from "./Call.ts"

export type Fault =
  /** The call takes effect, then the connection drops with no answer. */
  | "lost-response"
  /** The connection drops, and the call has no effect. */
  | "dropped"
  /** No effect and no answer, until the client gives up. */
  | "hang"
  /** 409, as when another program polls with the same token. */
  | "conflict"
  /** 500 in Telegram's envelope. */
  | "server-error"
  /** A proxy's 502 page. */
  | "not-json"
  | { readonly retryAfter: number }
  | { readonly code: number; readonly description: string }
  /** The call works, this much later on the stand-in's clock. */
  | { readonly delayMs: number }

export interface Gate {
  readonly stage: "before" | "after"
  /** Called when a call arrives at the gate; settles when it may go on. */
  readonly pass: (call: Call) => Promise<void>
}

export interface Scope {
  /** How many calls are affected. */
  readonly times?: number
  readonly when?: (call: Call) => boolean
}

export interface ActiveFault {
  /** The calls it has affected so far. */
  readonly calls: ReadonlyArray<Call>
  readonly clear: () => void
}

interface Rule extends Scope {
  readonly method: string
  readonly effect: Fault | Gate
  readonly calls: Array<Call>
}

export class Faults {
  readonly #rules = new Set<Rule>()

  add(method: string, effect: Fault | Gate, scope: Scope): ActiveFault {
    const rule: Rule = { ...scope, method: method.toLowerCase(), effect, calls: [] }
    this.#rules.add(rule)
    return { calls: rule.calls, clear: () => void this.#rules.delete(rule) }
  }

  /** The oldest rule that fits the call. */
  take(call: Call): Fault | Gate | undefined {
    for (const rule of this.#rules) {
      if (rule.method !== "*" && rule.method !== call.method.toLowerCase()) continue
      if (rule.calls.length === rule.times || rule.when?.(call) === false) continue
      rule.calls.push(call)
      return rule.effect
    }
    return undefined
  }
}
