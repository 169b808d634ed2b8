import type { ModelRequest, ModelStep, Script, ServiceError } from "./Script.ts"

export type PlannedStep = ModelStep | Script

/** A script that a test writes as it goes: "once the model is told this, it does these things in turn". */
export class Plans {
  readonly #steps = new Map<string, Array<PlannedStep>>()
  #outage: ServiceError | undefined

  /** Refuses every request, however often the host retries, until the returned function is called. Plans wait. */
  outage(error: ServiceError): () => void {
    this.#outage = error
    return () => void (this.#outage = undefined)
  }

  /** Gives the cue back, for the test to say. */
  on(cue: string, ...steps: Array<PlannedStep>): string {
    this.#steps.set(cue, steps)
    return cue
  }

  /** Follows the unfinished plan whose cue came last in the conversation, so a subagent can have its own. */
  readonly script: Script = (request: ModelRequest, hangUp) => {
    if (this.#outage) return this.#outage
    const position = (cue: string): number => request.transcript.lastIndexOf(cue)
    const [cue] = [...this.#steps]
      .flatMap(([it, steps]) => (steps.length > 0 ? [it] : []))
      .sort((left, right) => position(right) - position(left))
    // A request with no tools is the host's own, such as for a title.
    const planned = cue !== undefined && position(cue) >= 0 && request.tools.length > 0
    const step = (planned ? this.#steps.get(cue)?.shift() : undefined) ?? { text: "Nothing was planned." }
    return typeof step === "function" ? step(request, hangUp) : step
  }
}
