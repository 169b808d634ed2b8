import { Agents, checkName } from "@c3/agents/Agents"
import { Store } from "@c3/core/store/Store"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { Effect } from "effect"
import type { Roster } from "../tasks/Api.ts"
import type { Task } from "../tasks/Task.ts"
import { makeLedger } from "../tasks/TaskRepo.ts"
import { type Asked, makeOrders, type Order } from "../tasks/TaskRequest.ts"
import { foreignLineOf, lineOf } from "../tasks/Wording.ts"

export const CREATE_EXAMPLE = "/create_team fullstack --lead backend --members frontend,docs"
const MAX_MEMBERS = 11
const MAX_TEAMS = 100

export const describeRoster = ({ name, lead, members }: Roster): string =>
  `${name}: led by ${lead}, with ${members.join(", ")}`

/** Saved teams. */
export const makeTeams = Effect.gen(function* () {
  const { sql, transaction } = yield* Store
  const agents = yield* Agents
  const ledger = yield* makeLedger
  const orderTask = yield* makeOrders

  const all: Effect.Effect<ReadonlyArray<Roster>> = Effect.map(
    sql<Record<keyof Roster, string>>`select * from teams order by name`,
    (rows) => rows.map((row) => ({ ...row, members: JSON.parse(row.members) as Array<string> })),
  )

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
      const lead = (yield* agents.get(given.lead)).name
      const named = yield* Effect.forEach(given.members, agents.get)
      const members = [...new Set(named.map((it) => it.name))].filter((it) => it !== lead)
      if (members.length === 0 || members.length > MAX_MEMBERS)
        return yield* refuse(`A team has 1 to ${MAX_MEMBERS} members besides its lead.`)
      return { name, lead, members }
    },
    Effect.mapError(({ message }) => refuse(`${message}\nFor example: ${CREATE_EXAMPLE}`)),
  )

  return {
    all,
    check,
    create: Effect.fnUntraced(function* (given: Roster) {
      const team = yield* check(given)
      yield* sql`insert into teams values (${team.name}, ${team.lead}, ${JSON.stringify(team.members)})`
      return `👥 Created the team ${describeRoster(team)}.`
    }, transaction),
    remove: Effect.fnUntraced(function* (given: string) {
      const { name } = yield* get(given)
      yield* sql`delete from teams where name = ${name}`
      return `Deleted the team ${name}. Its agents and tasks stay.`
    }),
    order: Effect.fnUntraced(function* (
      given: string,
      asked: Omit<Asked, "agent">,
    ): Effect.fn.Return<Order, Refusal> {
      const { name, lead, members } = yield* get(given)
      const order = yield* orderTask(
        { ...asked, agent: lead },
        () => `/team_dispatch ${name} build the profile page`,
      )
      return { ...order, team: { name, members, stage: "plan" } }
    }),
    /** Each team with its latest task and that task's parts. With no name, every team. `onlyIn` hides other routes' tasks. */
    status: Effect.fnUntraced(function* (given: string | undefined, onlyIn?: number) {
      const teams = given ? [yield* get(given)] : yield* all
      const found = yield* Effect.forEach(
        teams,
        Effect.fnUntraced(function* (team) {
          const [latest] = yield* ledger.list({ team: team.name, limit: 1 })
          return { ...team, tasks: latest ? [latest, ...(yield* ledger.partsOf(latest.id))] : [] }
        }),
      )
      const line = (task: Task): string =>
        task.route === (onlyIn ?? task.route) ? lineOf(task) : foreignLineOf(task)
      const pages = found.map((it) => [`👥 ${describeRoster(it)}`, ...it.tasks.map(line)].join("\n"))
      return {
        teams: found,
        text: pages.join("\n\n") || `There are no teams. Create one with: ${CREATE_EXAMPLE}`,
      }
    }),
  }
})
