// Finds a team's agents on other machines. Only the hub leads such a team, so no member starts work on another machine.
import { Agents } from "@c3/agents/Agents"
import { Members } from "@c3/machines/hub/Members"
import { Membership } from "@c3/machines/member/Membership"
import { refuse } from "@c3/util/Refusal"
import { foldName, preview } from "@c3/util/Text"
import { Effect } from "effect"
import { splitMember } from "../teams/RemoteParts.ts"
import { type Resolver, TeamRepo } from "../teams/TeamRepo.ts"
import { Inventories, sayWhich } from "./Inventories.ts"

const hubLeads = (hub: string): string => `A team that spans machines needs a lead on ${hub}, the hub.`

export const resolveTeamMembers = Effect.gen(function* () {
  const [members, membership, inventories] = yield* Effect.all([Members, Membership, Inventories])
  const [agents, teams] = yield* Effect.all([Agents, TeamRepo])

  const onHub: Resolver = Effect.fnUntraced(function* (given, role) {
    const { name, machine: named } = inventories.split(foldName(given))
    const [machines, hub] = [inventories.withAgent(name), members.ownName()]
    const [machine = hub, ...others] = named ? [named] : machines.includes(hub) ? [hub] : machines
    if (machine === hub) return (yield* agents.get(name)).name
    if (role === "lead")
      return yield* refuse(`${hubLeads(hub)} For a team on ${machine} alone, create it there.`)
    if (others.length > 0)
      return yield* refuse(`More than one machine has ${name}. Say which: ${sayWhich(name, machines)}`)
    if (!machines.includes(machine)) return yield* refuse(`${machine} has no agent named "${preview(name)}".`)
    return `${name}@${machine}`
  })

  teams.setResolver((given, role) => {
    const directory = membership.directory()
    if (!directory) return members.all().length > 0 ? onHub(given, role) : Effect.succeed(undefined)
    const { agent, machine = directory.you } = splitMember(foldName(given))
    const found = machine === directory.you ? agents.find(agent) : undefined
    return found
      ? Effect.succeed(found.name)
      : refuse(`"${preview(given)}" is not an agent on ${directory.you}. ${hubLeads(directory.hub)}`)
  })
})
