// A hub and its members in the test's own process, each the real core on its own database, linked in memory.
import { Outbox } from "@c3/core/outbound/Outbox"
import type { Content } from "@c3/core/ports/Content"
import type { Place } from "@c3/core/ports/Route"
import type { Feature } from "@c3/core/runtime/Feature"
import { machines } from "@c3/machines/Feature"
import { Hub } from "@c3/machines/hub/Hub"
import { Member } from "@c3/machines/member/Member"
import { Membership } from "@c3/machines/member/Membership"
import { Effect, Fiber } from "effect"
import { Duplex } from "node:stream"
import { settle } from "../Idle.ts"
import { makeBrokerWith, PLACES } from "./CoreBroker.ts"

/** Two ends of a connection. While `silence` is set, what they write is lost, as when a laptop sleeps. */
export const streamPair = () => {
  const faults = { silence: false, lose: (_line: string) => false, rewrite: (line: string) => line }
  const end = (other: () => Duplex) =>
    new Duplex({
      read: () => {},
      write: (chunk: Buffer, _, done) => {
        const line = chunk.toString()
        if (!faults.silence && !faults.lose(line)) setImmediate(() => other().push(faults.rewrite(line)))
        done()
      },
      destroy: (_, done) => {
        if (!faults.silence) setImmediate(() => other().push(null))
        done(null)
      },
    })
  const ends: [Duplex, Duplex] = [end(() => ends[1]), end(() => ends[0])]
  return { ends, faults }
}

type MakeBroker<B> = (features: ReadonlyArray<Partial<Feature>>) => B
type Broker = Effect.Effect.Success<ReturnType<typeof makeBrokerWith>>

/** The hub has the fake channel. `make` builds each broker, with the given features among its own. */
export const makeHub = Effect.fnUntraced(function* <B extends Broker = Broker, E = never, R = never>(
  make: MakeBroker<Effect.Effect<B, E, R>> = makeBrokerWith as never,
) {
  const hub = yield* make([machines])

  const addMember = Effect.fnUntraced(function* (name: string) {
    const broker = yield* make([machines])
    yield* hub.get(Hub).add(name)
    yield* broker.get(Membership).setJoined({ id: `id of ${name}`, name })
    let pair = streamPair()
    let serving: Array<Fiber.RuntimeFiber<unknown, unknown>> = []
    const connect = Effect.gen(function* () {
      pair = streamPair()
      serving = [
        yield* Effect.forkScoped(hub.get(Hub).serve(pair.ends[0])),
        yield* Effect.forkScoped(broker.get(Member).serve(pair.ends[1])),
      ]
      yield* settle
    })
    const cut = Effect.suspend(() => {
      for (const end of pair.ends) end.destroy()
      return Effect.zipRight(Fiber.awaitAll(serving), settle)
    })
    yield* connect
    /** A place of the hub's, as this member knows it. */
    const here = (place: Place): Place => ({ ...place, channel: "hub" })
    return { ...broker, connect, cut, here, faults: () => pair.faults }
  })

  return { hub, addMember }
})

/** A terminal on the member devbox holds the topic api. */
export const makeAttachedMember = Effect.gen(function* () {
  const { hub, addMember } = yield* makeHub()
  const devbox = yield* addMember("devbox")
  const agent = yield* devbox.session("one")
  yield* agent.attach("api")
  const post = (content: Content, place: Place = PLACES.api, options = {}) =>
    Effect.zipLeft(
      devbox
        .get(Outbox)
        .post(devbox.routeId(devbox.here(place)), content, { priority: "answer", ...options }),
      settle,
    )
  return { hub, addMember, devbox, agent, post }
})
