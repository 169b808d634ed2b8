// Ends listings such as `/agents`, and `/status` and `/stop`, with what other machines have, since each covers only one.
import { say } from "@c3/core/ports/Content"
import { Commands, type Invocation } from "@c3/core/runtime/Commands"
import type { Endpoint } from "@c3/core/runtime/Endpoints"
import { Hooks } from "@c3/core/runtime/Hooks"
import { added } from "@c3/core/runtime/Subjects"
import { makeDirectory } from "@c3/machines/hub/Directory"
import { fromMember } from "@c3/machines/hub/MemberCalls"
import { Members } from "@c3/machines/hub/Members"
import { whereOf } from "@c3/machines/link/Wire"
import { Member } from "@c3/machines/member/Member"
import { Membership } from "@c3/machines/member/Membership"
import { Duration, Effect } from "effect"
import { Inventories } from "./Inventories.ts"
import { AskWhatRuns, AskWhoHas, Listing } from "./Wire.ts"

/** It is short, since a `/stop` waits for it. */
const ANSWER_WITHIN = Duration.seconds(1)
const TASKS_SHOWN = 8
const THINGS = {
  agents: "agents",
  cost: "agents",
  history: "tasks",
  loop_list: "running loops",
  team_status: "teams",
  jobs: "jobs",
}

export const listingOperations = [
  fromMember(AskWhoHas, (_, { listing }) => Effect.flatMap(Inventories, ({ withAny }) => withAny(listing))),
  fromMember(
    AskWhatRuns,
    Effect.fnUntraced(function* (machine, where) {
      const route = (yield* makeDirectory).find(where)
      const isOwn = route && (yield* Members).holderOf(route.id) === machine
      return isOwn ? yield* (yield* Inventories).openIn(route) : []
    }),
  ),
]

export const extendListings = Effect.gen(function* () {
  const [members, member, membership] = yield* Effect.all([Members, Member, Membership])
  const [inventories, commands, hooks] = yield* Effect.all([Inventories, Commands, Hooks])
  const ownName = (): string => membership.directory()?.you ?? members.ownName()

  const askHub = <Input, Item, InputJson, OutputJson>(
    question: Endpoint<Input, ReadonlyArray<Item>, InputJson, OutputJson>,
    input: Input,
  ): Effect.Effect<ReadonlyArray<Item>> =>
    Effect.orElseSucceed(Effect.timeout(member.request(question, input), ANSWER_WITHIN), () => [])

  const listing = (name: typeof Listing.Type) => ({
    name,
    usage: "@MACHINE",
    summary: "See the same for another machine",
    run: Effect.fnUntraced(function* ({ args, message }: Invocation) {
      if (args !== "" || message.event) return undefined
      const all = yield* membership.joined()
        ? askHub(AskWhoHas, { listing: name })
        : inventories.withAny(name)
      const ways = all.filter((it) => it !== ownName()).map((it) => `\n/${name} @${it}`)
      const heading = `That is on ${ownName()}. Other machines have ${THINGS[name]}:`
      return ways[0] ? added(say(heading, ...ways)) : undefined
    }),
  })

  const withOpenTasks = (name: "status" | "stop", summary: string) => ({
    name,
    usage: "@MACHINE",
    summary,
    run: Effect.fnUntraced(function* ({ args, message, route }: Invocation) {
      if (args !== "" || message.event) return undefined
      const all = membership.joined()
        ? yield* askHub(AskWhatRuns, whereOf(route))
        : yield* inventories.openIn(route)
      const ways = all
        .filter(({ machine }) => machine !== ownName())
        .slice(0, TASKS_SHOWN)
        .map(({ id, machine }) => `\n#${id} on ${machine}: /${name === "stop" ? name : "task"} ${id}`)
      return ways[0] ? added(say("This topic has open tasks on other machines:", ...ways)) : undefined
    }),
  })

  // It is added only once there is a second machine, since /help lists it.
  let isAdded = false
  const add = (): Effect.Effect<void> => {
    if (isAdded || (members.all().length === 0 && !membership.joined())) return Effect.void
    isAdded = true
    const status = withOpenTasks("status", "See what another machine does for this topic")
    const stop = withOpenTasks("stop", "Stop what another machine does for this topic")
    return Effect.asVoid(commands.addSubject({ commands: [...Listing.literals.map(listing), status, stop] }))
  }
  yield* add()
  for (const event of ["machineChanged", "membershipChanged"] as const) yield* hooks.on(event, add)
})
