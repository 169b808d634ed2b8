// The table of saved teams.
import { Agents, checkName } from "@c3/agents/Agents"
import { Hooks } from "@c3/core/runtime/Hooks"
import { JsonColumn, rowsOf } from "@c3/core/store/Rows"
import { Store } from "@c3/core/store/Store"
import { type Refusal, refuse } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { Context, Effect, Layer, Schema } from "effect"

declare module "@c3/core/runtime/Hooks" {
  interface HookEvents {
    readonly teamsChanged: void
  }
}

export const CREATE_EXAMPLE = "/create_team fullstack --lead backend --members frontend,docs"
const MAX_MEMBERS = 11
const MAX_TEAMS = 100

export const Roster = Schema.Struct({
  name: Schema.String,
  lead: Schema.String,
  members: Schema.Array(Schema.String),
})
export type Roster = typeof Roster.Type

/** Returns the name that a team keeps for an agent, or undefined to look for it on this machine. */
export type Resolver = (given: string, role: "lead" | "member") => Effect.Effect<string | undefined, Refusal>

const teamRows = rowsOf(
  "teams",
  Schema.Struct({ ...Roster.fields, members: JsonColumn(Roster.fields.members) }),
)

const make = Effect.gen(function* () {
  const { sql, transaction, afterCommit } = yield* Store
  const changed = afterCommit((yield* Hooks).emit("teamsChanged", undefined))
  const agents = yield* Agents
  const all = teamRows.all(sql`select name, lead, members from teams order by name`)

  let resolve: Resolver = () => Effect.succeed(undefined)
  const nameOf = Effect.fnUntraced(function* (given: string, role: "lead" | "member") {
    return (yield* resolve(given, role)) ?? (yield* agents.get(given)).name
  })

  const get = Effect.fnUntraced(function* (given: string) {
    const teams = yield* all
    const name = yield* Effect.orElseSucceed(checkName(given), () => "")
    const hint = teams[0]
      ? `There are: ${teams.map((it) => it.name).join(", ")}.\nFor example: /team_dispatch ${teams[0].name} build the profile page`
      : `Create one with: ${CREATE_EXAMPLE}`
    return (
      teams.find((it) => it.name === name) ?? (yield* refuse(`No team is named "${preview(given)}". ${hint}`))
    )
  })

  /** What `create` would save. */
  const check = Effect.fnUntraced(
    function* (given: Roster) {
      const name = yield* Effect.mapError(checkName(given.name), () =>
        refuse("A team's name is one short word of letters, digits, - or _."),
      )
      const teams = yield* all
      if (teams.some((it) => it.name === name))
        return yield* refuse(
          `A team is already named ${name}. Choose another name, or send /delete_team ${name}`,
        )
      if (teams.length >= MAX_TEAMS) return yield* refuse(`There are ${MAX_TEAMS} teams already. Delete one.`)
      if (given.lead === "") return yield* refuse("A team needs a lead.")
      const lead = yield* nameOf(given.lead, "lead")
      const named = yield* Effect.forEach(given.members, (it) => nameOf(it, "member"))
      const members = [...new Set(named)].filter((it) => it !== lead)
      if (members.length === 0 || members.length > MAX_MEMBERS)
        return yield* refuse(`A team has 1 to ${MAX_MEMBERS} members besides its lead.`)
      return { name, lead, members }
    },
    Effect.mapError(({ message }) => refuse(`${message}\nFor example: ${CREATE_EXAMPLE}`)),
  )

  yield* agents.beforeRemove(
    Effect.fnUntraced(function* ({ name }) {
      const team = (yield* all).find(({ lead, members }) => [lead, ...members].includes(name))
      if (team)
        return yield* refuse(`${name} is in the team ${team.name}. Send /delete_team ${team.name} first.`)
    }),
  )

  return {
    all,
    get,
    check,
    setResolver: (given: Resolver): void => void (resolve = given),
    create: Effect.fnUntraced(function* (given: Roster) {
      const { name, lead, members } = yield* check(given)
      yield* sql`insert into teams (name, lead, members) values (${name}, ${lead}, ${JSON.stringify(members)})`
      yield* changed
    }, transaction),
    remove: (given: string) =>
      Effect.tap(get(given), ({ name }) =>
        Effect.zipRight(sql`delete from teams where name = ${name}`, changed),
      ),
  }
})

export class TeamRepo extends Context.Tag("c3/work/TeamRepo")<
  TeamRepo,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(TeamRepo, make)
}
