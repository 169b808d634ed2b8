import { makeBroker, OPERATOR, PLACES } from "@c3/testkit/rigs/CoreBroker"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { Store } from "../store/Store.ts"
import { InboxRepo } from "./InboxRepo.ts"

const batch = (word, length) =>
  Array.from({ length }, (_, id) => ({ id, sender: OPERATOR, sentAt: 0, text: `${word} ${id}` }))
const textsOf = (messages) => messages.map(({ text }) => text)

it.scoped.each([1, 30])("%i rows that get the ids of a rolled-back batch keep their own messages", (length) =>
  Effect.gen(function* () {
    const broker = yield* makeBroker
    const [inbox, route] = [broker.get(InboxRepo), broker.routeId(PLACES.api)]
    const failing = Effect.zipRight(inbox.add(route, batch("lost", 40)), Effect.fail("rolled back"))
    yield* Effect.flip(broker.get(Store).transaction(failing))
    yield* inbox.add(route, batch("kept", length))
    expect(yield* broker.queued()).toEqual(textsOf(batch("kept", length)))
  }),
)

it.scoped("an edit replaces a message of a large batch", () =>
  Effect.gen(function* () {
    const broker = yield* makeBroker
    const [inbox, route] = [broker.get(InboxRepo), broker.routeId(PLACES.api)]
    yield* inbox.add(route, batch("first", 30))
    yield* inbox.replace(route, batch("edited", 1)[0])
    expect((yield* broker.queued()).slice(0, 2)).toEqual(["edited 0", "first 1"])
  }),
)
