// Moves a route from one machine to another, with its waiting messages.
import { Outbox } from "@c3/core/outbound/Outbox"
import { bold, say } from "@c3/core/ports/Content"
import type { RouteId } from "@c3/core/ports/Route"
import { Prompts } from "@c3/core/prompts/Prompts"
import { Routes } from "@c3/core/routes/Routes"
import { Store } from "@c3/core/store/Store"
import { randomId } from "@c3/util/RandomId"
import { refuse } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { Context, Duration, Effect, Layer } from "effect"
import { whereOf } from "../link/Wire.ts"
import { makeRouteUse } from "../RouteUse.ts"
import { makeAllowance } from "./Allowance.ts"
import { makeLocks } from "./Locks.ts"
import { Members } from "./Members.ts"
import { Outgoing } from "./Outgoing.ts"

const RELEASE_DEADLINE = Duration.seconds(10)
/** Each posts a notice or a card. */
const MOVES_AN_HOUR = 120

const make = Effect.gen(function* () {
  const { transaction } = yield* Store
  const members = yield* Members
  const outgoing = yield* Outgoing
  const routes = yield* Routes
  const outbox = yield* Outbox
  const prompts = yield* Prompts
  const here = yield* makeRouteUse
  const oneAtATime = makeLocks<RouteId>()
  const spendMove = makeAllowance(MOVES_AN_HOUR)
  /** Routes with a card that asks whether to move them. */
  const asking = new Set<RouteId>()
  const nameOf = (machine: string | undefined): string => machine ?? members.ownName()

  /** Returns why the holder keeps the route, and whether it has answered at all. */
  const release = Effect.fnUntraced(function* (route: RouteId, force: boolean) {
    const holder = members.holderOf(route)
    if (holder === undefined) return { inUse: yield* here.release(route, force), hasAnswered: true }
    const call = members.linkTo(holder)?.client.Release({ to: whereOf(routes.get(route)), force })
    const answer = call && (yield* Effect.exit(Effect.timeout(Effect.interruptible(call), RELEASE_DEADLINE)))
    if (answer?._tag === "Success")
      return { inUse: answer.value === null ? undefined : preview(answer.value, 200), hasAnswered: true }
    return { inUse: force ? undefined : outgoing.awaySince(holder), hasAnswered: false }
  })

  /** Returns what stands in the way, if anything. */
  const move = (
    route: RouteId,
    to: string | undefined,
    force: boolean,
  ): Effect.Effect<string | undefined> => {
    const moving = Effect.gen(function* () {
      const from = members.holderOf(route)
      if (from === to || (to !== undefined && !members.get(to))) return undefined
      const { inUse, hasAnswered } = yield* release(route, force)
      if (inUse !== undefined) return `On ${nameOf(from)}: ${inUse}`
      yield* transaction(
        Effect.gen(function* () {
          if (from !== undefined) yield* outgoing.recall(from, route)
          // The answer to a turn that is running there still belongs in this topic.
          if (from !== undefined && hasAnswered && force) yield* members.noteAsked(route, from)
          yield* members.setHolder(route, to)
          const content = say("🖥 This topic is now on ", bold(nameOf(to)), ".")
          yield* outbox.post(route, content, { priority: "card", alert: false })
        }),
      )
      // A session here may have claimed it before that commit.
      if (from === undefined) yield* here.release(route, true)
      return undefined
    })
    return oneAtATime(route, outgoing.whilePaused(route, Effect.uninterruptible(moving)))
  }

  const ownerOf = (machine: string | undefined): string => `machine:${nameOf(machine)}`

  return {
    /** Closes the cards that the last run left open, since nothing waits for their answers. */
    recover: Effect.suspend(() => {
      const names = members.all().map(({ name }) => name)
      return Effect.forEach(names.length > 0 ? [undefined, ...names] : [], (name) =>
        prompts.settle(ownerOf(name), ({ route }) => !asking.has(route), "cancelled"),
      )
    }),
    /** The hub takes it, in use or not. */
    seize: (route: RouteId) => Effect.asVoid(move(route, undefined, true)),
    /** With no machine, the hub takes it. One that is in use moves only after an operator's tap, and never with `ifFree`. */
    acquire: Effect.fnUntraced(function* (route: RouteId, to: string | undefined, ifFree = false) {
      if (to !== undefined && members.holderOf(route) !== to && !(yield* spendMove(to)))
        return yield* refuse(`A machine can take ${MOVES_AN_HOUR} topics an hour. Try again later.`)
      const obstacle = yield* move(route, to, false)
      if (obstacle === undefined) return
      if (ifFree) return yield* refuse(obstacle)
      const { name } = routes.get(route)
      if (asking.has(route))
        return yield* refuse(`A card in ${name} already asks whether to move it. Answer that first.`)
      const owner = { id: ownerOf(to), label: nameOf(to), cwd: "" }
      const key = randomId()
      asking.add(route)
      yield* prompts
        .confirm(
          { session: { info: owner }, key },
          {
            route,
            title: `Move ${name} to ${nameOf(to)}?`,
            detail: obstacle,
            otherwise: `No operator allowed moving ${name}. ${obstacle}`,
          },
        )
        .pipe(
          Effect.onInterrupt(() => prompts.settle(owner.id, (it) => it.key === key, "cancelled")),
          Effect.ensuring(Effect.sync(() => asking.delete(route))),
        )
      yield* move(route, to, true)
    }),
  }
})

export class Moves extends Context.Tag("c3/machines/Moves")<Moves, Effect.Effect.Success<typeof make>>() {
  static readonly layer = Layer.effect(Moves, make)
}
