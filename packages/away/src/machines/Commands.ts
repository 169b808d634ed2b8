// Sends the commands about terminals to the machine that has the terminal, and `/away` and `/notices` to all.
import type { Route } from "@c3/core/ports/Route"
import { visibleFrom } from "@c3/core/routes/RouteLookup"
import { Routes, sameName } from "@c3/core/routes/Routes"
import { Empty, type Endpoint, endpoint } from "@c3/core/runtime/Endpoints"
import { Hooks } from "@c3/core/runtime/Hooks"
import { operation } from "@c3/core/runtime/Operation"
import { OtherMachines } from "@c3/core/sessions/OtherMachines"
import { Sessions } from "@c3/core/sessions/Sessions"
import { everyTerminal } from "@c3/core/sessions/Terminals"
import { Members } from "@c3/machines/hub/Members"
import { Routing } from "@c3/machines/hub/Routing"
import { CHANNEL, Where, whereOf } from "@c3/machines/link/Wire"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { joinWords, splitWords } from "@c3/util/Words"
import { Effect, Schema } from "effect"
import { setAway } from "../AwayCommand.ts"
import { parseLast } from "../LastCommand.ts"
import { setEverywhere } from "../notices/Muting.ts"

const ANSWER_WITHIN = "5 seconds"

const SetAway = endpoint("away/set", Schema.Struct({ direct: Schema.optional(Where) }), Empty)
const SetNotices = endpoint("away/notices", Schema.Struct({ isOn: Schema.Boolean }), Empty)

export const memberOperations = [
  operation({
    ...SetAway,
    run: Effect.fnUntraced(function* ({ direct }: typeof SetAway.input.Type) {
      yield* setAway(direct && (yield* Routes).find({ channel: CHANNEL, ...direct }))
      return {}
    }),
  }),
  operation({ ...SetNotices, run: ({ isOn }) => Effect.as(setEverywhere(isOn), {}) }),
]

export const routeCommands = Effect.gen(function* () {
  const [members, routing, others, hooks] = yield* Effect.all([Members, Routing, OtherMachines, Hooks])
  const [sessions, routes] = yield* Effect.all([Sessions, Routes])

  const tellAll = <Input, Json>(
    target: Endpoint<Input, object, Json, object>,
    input: Input,
  ): Effect.Effect<void> =>
    Effect.forEach(
      members.all().filter(({ name }) => members.linkTo(name)),
      ({ name }) => Effect.ignoreLogged(Effect.timeout(members.call(name, target, input), ANSWER_WITHIN)),
      { concurrency: "unbounded", discard: true },
    )
  yield* hooks.on("awayChosen", ({ direct }) => tellAll(SetAway, { direct: direct && whereOf(direct) }))
  yield* hooks.on("noticesChosen", ({ isOn }) => tellAll(SetNotices, { isOn }))

  /** The hub's own come first, so that no member can pose as one of them. */
  const machineOf = (wanted: string): Effect.Effect<string | undefined, Refusal> => {
    const all = everyTerminal(sessions, others).toSorted(
      (left, right) => Number(!!left.remote) - Number(!!right.remote),
    )
    const byKey = all.find(({ key }) => key === wanted)
    const named = byKey
      ? [byKey]
      : all.filter(({ name }) => sameName(name.slice(0, name.lastIndexOf("@")), wanted))
    if (named.length > 1) return refuse(`Say which one: ${named.map(({ name }) => name).join(" or ")}.`)
    return Effect.succeed(named[0] && (named[0].remote?.machine ?? members.ownName()))
  }

  const topicHolder = (name: string, here: Route): string | undefined => {
    const route = visibleFrom(here, routes.all()).find((it) => sameName(it.name, name))
    const holder = route && members.holderOf(route.id)
    return route && (holder !== undefined && members.linkTo(holder) ? holder : members.ownName())
  }

  yield* routing.addLocator(({ name }, args, here) => {
    const hub = Effect.succeed(members.ownName())
    const isTopic = here.kind === "topic"
    const words = splitWords(args)
    switch (name) {
      case "away":
      case "board":
        return hub
      case "notices":
        return isTopic ? Effect.succeed(undefined) : hub
      case "status":
        if (/^all$/i.test(args) || (args === "" && !isTopic)) return hub
        return Effect.succeed(topicHolder(joinWords(words), here))
      case "attach": {
        const wanted = joinWords(words.filter(({ text }, at) => at > 0 || !/^here\.?$/i.test(text)))
        return wanted === "" ? hub : machineOf(wanted)
      }
      case "last":
        return machineOf(parseLast(args).wanted)
      default:
        return Effect.succeed(undefined)
    }
  })
})
