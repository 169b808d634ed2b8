// Commits what the hub relays to a member, in order, and once however often it is sent.
import { Intake } from "@c3/core/inbound/Intake"
import { markSeen, seenRepo } from "@c3/core/inbound/SeenRepo"
import type { Arrival, MessageArrived } from "@c3/core/ports/Channel"
import { Routes } from "@c3/core/routes/Routes"
import { Store } from "@c3/core/store/Store"
import { Array as Arrays, Clock, Effect, Option, Schema } from "effect"
import { Addressed, CHANNEL, whereOf } from "../link/Wire.ts"
import { makeRepeats } from "../Repeats.ts"

const decodeItem = Schema.decodeUnknownOption(Addressed)

const arrivalOf = ({ place, item }: Addressed): Arrival => {
  const { chat, thread } = place
  if (item._tag === "Message") return { kind: "message", place: { ...place, channel: CHANNEL }, ...item }
  return item._tag === "Tap"
    ? { kind: "tap", channel: CHANNEL, chat, thread, ...item }
    : { kind: "event", channel: CHANNEL, chat, ...item }
}

export const makeIncoming = Effect.gen(function* () {
  const [store, routes, intake, repeats] = yield* Effect.all([Store, Routes, Intake, makeRepeats])
  const seen = seenRepo(store.sql)
  /** What each arrival was made from, while intake stores it. */
  const sources = new WeakMap<Arrival, Addressed>()

  /** It has been through the hub's intake, so it is no command, and answers no card. */
  const storeMarked = Effect.fnUntraced(function* ({ place, message, key }: MessageArrived) {
    const route = yield* routes.ensure(place)
    const storing = Effect.gen(function* () {
      if (!(yield* seen.addKey(`relay:${key}`, route.id, yield* Clock.currentTimeMillis))) return
      yield* Effect.provideService(markSeen(route, message), Store, store)
      yield* repeats.add(route.id, [message])
    })
    yield* store.transaction(storing)
  })

  return {
    /** Returns the indexes of the items that this release cannot read. */
    receive: Effect.fnUntraced(function* (items: ReadonlyArray<unknown>) {
      const decoded = items.map((it) => decodeItem(it))
      const run: Array<Arrival> = []
      const flush = Effect.suspend(() => (run.length > 0 ? intake.accept(run.splice(0)) : Effect.void))
      for (const source of Arrays.getSomes(decoded)) {
        const arrival = arrivalOf(source)
        const isMarked = source.item._tag === "Message" && source.item.possibleRepeat
        if (isMarked && arrival.kind === "message") yield* Effect.zipRight(flush, storeMarked(arrival))
        else {
          sources.set(arrival, source)
          run.push(arrival)
        }
      }
      yield* flush
      return decoded.flatMap((it, at) => (Option.isNone(it) ? at : []))
    }),
    /** For a tap or a reaction, inside intake's transaction. Intake tells a repeated message by itself. */
    isRepeat: Effect.fnUntraced(function* (arrival: Arrival) {
      const source = sources.get(arrival)
      const route = source && routes.find({ channel: CHANNEL, ...whereOf(source.place) })
      if (!source || !route) return false
      return !(yield* seen.addKey(`relay:${source.key}`, route.id, yield* Clock.currentTimeMillis))
    }),
  }
})
