// A member's half: describes its work to the hub, and runs what the hub's page asks for.
import { RouteId } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { Endpoints } from "@c3/core/runtime/Endpoints"
import { Hooks } from "@c3/core/runtime/Hooks"
import { operation } from "@c3/core/runtime/Operation"
import { makeWorkers } from "@c3/core/runtime/Workers"
import { CHANNEL } from "@c3/machines/link/Wire"
import { Member } from "@c3/machines/member/Member"
import { Membership } from "@c3/machines/member/Membership"
import { refuse } from "@c3/util/Refusal"
import { Context, Effect, Layer } from "effect"
import type { Where } from "../Api.ts"
import { PageChannel } from "../Places.ts"
import { makeOverviewReader } from "../View.ts"
import { findRelayed, mapRoutes } from "./Relayed.ts"
import { MAX_CARDS, MAX_ITEMS, ReadReport, type Report, ReportChanged, RunForHub } from "./Wire.ts"

/** A longer frame would end the link. */
const MAX_ANSWER_BYTES = 3 * 2 ** 20

const fitting = <A>(answer: A) =>
  Buffer.byteLength(JSON.stringify(answer)) <= MAX_ANSWER_BYTES
    ? Effect.succeed(answer)
    : refuse("That is too large to show from another machine. In its conversation, send /file or /diff.")

const make = Effect.gen(function* () {
  const [member, membership, routes] = yield* Effect.all([Member, Membership, Routes])
  const [hooks, endpoints] = yield* Effect.all([Hooks, Endpoints])
  /** The hub has read a report, and has not yet been told of a change. */
  let isWatched = false
  const worker = yield* makeWorkers("The overview's notice to the hub", () =>
    Effect.as(Effect.ignore(member.request(ReportChanged, {})), "idle" as const),
  )
  const changed = Effect.suspend(() => (isWatched ? ((isWatched = false), worker.wake("")) : Effect.void))
  const readOverview = yield* makeOverviewReader(changed)
  yield* hooks.on("routeChanged", () => changed)
  yield* hooks.on("sessionEvent", ({ event }) => (event._tag === "TextStreamed" ? Effect.void : changed))

  /** Undefined for a topic from before this machine joined. */
  const hubIdOf = (id: number): number | undefined => membership.placeOf(routes.get(RouteId.make(id)))?.id
  const ownIdOf = (id: number): number | undefined => {
    const place = membership.directory()?.places.find((it) => it.id === id)
    return place && routes.find({ channel: CHANNEL, chat: place.chat, thread: place.thread })?.id
  }
  const translate = (value: unknown, idOf: (id: number) => number | undefined) =>
    mapRoutes(value, (id) =>
      Effect.mapError(Effect.fromNullable(idOf(id)), () => refuse("There is no such conversation.")),
    )
  const placed = <A extends { readonly where: Where }>(all: ReadonlyArray<A>, limit: number) =>
    all
      .flatMap(({ where, ...rest }) => {
        const route = hubIdOf(where.route)
        return route === undefined ? [] : [{ ...rest, route }]
      })
      .slice(0, limit)

  return {
    report: Effect.gen(function* () {
      isWatched = true
      const { cards, entries, schedules, agents, steering } = yield* readOverview
      return yield* fitting<Report>({
        cards: placed(cards, MAX_CARDS),
        entries: entries
          .toSorted((left, right) => Number(left.stage === "ready") - Number(right.stage === "ready"))
          .slice(0, MAX_ITEMS)
          .map(({ where, ...rest }) => ({ ...rest, route: where && hubIdOf(where.route) })),
        schedules: placed(schedules, MAX_ITEMS),
        agents: agents.slice(0, MAX_ITEMS),
        steering: Object.entries(steering)
          .slice(0, MAX_ITEMS)
          .map(([id, it]) => ({ route: hubIdOf(Number(id)) ?? 0, steering: it })),
      })
    }).pipe(Effect.provideService(PageChannel, CHANNEL)),
    run: Effect.fnUntraced(
      function* ({ name, input }: typeof RunForHub.input.Type) {
        yield* findRelayed(name)
        const output = yield* endpoints.call(`web/${name}`, yield* translate(input, ownIdOf))
        return yield* fitting(yield* translate(output, hubIdOf))
      },
      Effect.provideService(PageChannel, CHANNEL),
    ),
  }
})

export class MemberSide extends Context.Tag("c3/overview/MemberSide")<
  MemberSide,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.scoped(MemberSide, make)
}

export const memberOperations = [
  operation({ ...ReadReport, run: () => Effect.flatMap(MemberSide, ({ report }) => report) }),
  operation({ ...RunForHub, run: (call) => Effect.flatMap(MemberSide, ({ run }) => run(call)) }),
]
