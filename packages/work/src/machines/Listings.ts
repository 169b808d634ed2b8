// Ends `/agents` and `/history` with the other machines that have some.
import { say } from "@c3/core/ports/Content"
import { Commands, type Invocation } from "@c3/core/runtime/Commands"
import { Hooks } from "@c3/core/runtime/Hooks"
import { added } from "@c3/core/runtime/Subjects"
import { Members } from "@c3/machines/hub/Members"
import { Member } from "@c3/machines/member/Member"
import { Membership } from "@c3/machines/member/Membership"
import { Duration, Effect } from "effect"
import { Inventories } from "./Inventories.ts"
import { AskWhoHas, fromMember, Listing } from "./Wire.ts"

const ANSWER_WITHIN = Duration.seconds(3)
const THINGS = { agents: "agents", history: "tasks" }

export const answerWhoHas = fromMember(AskWhoHas, (_, { listing }) =>
  Effect.flatMap(Inventories, ({ withAny }) => withAny(listing)),
)

export const extendListings = Effect.gen(function* () {
  const [members, member, membership] = yield* Effect.all([Members, Member, Membership])
  const [inventories, commands, hooks] = yield* Effect.all([Inventories, Commands, Hooks])

  const askHub = (listing: typeof Listing.Type): Effect.Effect<ReadonlyArray<string>> =>
    member.request(AskWhoHas, { listing }).pipe(
      Effect.timeout(ANSWER_WITHIN),
      Effect.orElseSucceed(() => []),
    )

  const extension = (listing: typeof Listing.Type) => ({
    name: listing,
    usage: "@MACHINE",
    summary: `List another machine's ${THINGS[listing]}`,
    run: Effect.fnUntraced(function* ({ args, message }: Invocation) {
      if (args !== "" || message.event) return undefined
      const you = membership.directory()?.you
      const own = you ?? members.ownName()
      const all = yield* you === undefined ? inventories.withAny(listing) : askHub(listing)
      const ways = all.filter((it) => it !== own).map((it) => `\n/${listing} @${it}`)
      return ways[0]
        ? added(say(`That is on ${own}. Other machines have ${THINGS[listing]}:`, ...ways))
        : undefined
    }),
  })

  // It is added only once there is a second machine, since /help lists it.
  let isAdded = false
  const add = (): Effect.Effect<void> => {
    if (isAdded || (members.all().length === 0 && !membership.joined())) return Effect.void
    isAdded = true
    return Effect.asVoid(commands.addSubject({ commands: Listing.literals.map(extension) }))
  }
  yield* add()
  for (const event of ["machineChanged", "membershipChanged"] as const) yield* hooks.on(event, add)
})
