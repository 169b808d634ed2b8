// The drivers that can serve an MCP client.
import { Context, Effect, Layer } from "effect"
import type { Hello } from "../ports/Hello.ts"
import type { HostDriver } from "../ports/HostDriver.ts"

export class HostDrivers extends Context.Tag("c3/core/HostDrivers")<
  HostDrivers,
  {
    /** These are asked before any that were registered earlier. */
    readonly register: (drivers: ReadonlyArray<HostDriver>) => Effect.Effect<void>
    /** The first that recognises this client. */
    readonly find: (hello: Hello) => HostDriver | undefined
  }
>() {
  static readonly layer = Layer.sync(HostDrivers, () => {
    const all: Array<HostDriver> = []
    return HostDrivers.of({
      register: (drivers) => Effect.sync(() => void all.unshift(...drivers)),
      find: (hello) => all.find((it) => it.recognises(hello)),
    })
  })
}
