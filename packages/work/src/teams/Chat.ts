import { Agents } from "@c3/agents/Agents"
import { say } from "@c3/core/ports/Content"
import { Commands } from "@c3/core/runtime/Commands"
import { refuse } from "@c3/util/Refusal"
import { Effect } from "effect"
import type { Roster } from "../tasks/Api.ts"
import { makeStarter, SECTION } from "../tasks/Chat.ts"
import { flag, parseAddressed, unquote } from "../tasks/Grammar.ts"
import { CREATE_EXAMPLE, makeTeams } from "./Teams.ts"

/** Names apart by commas, spaces or both. */
export const splitNames = (text: string): ReadonlyArray<string> => text.split(/[\s,"“”'‘’]+/).filter(Boolean)

const ROLE = new RegExp(`(?:^|\\s)(?:${flag("(lead|members?)")})(?:=|\\s|$)`, "i")

export const parseRoster = (args: string): Roster => {
  const [name = "", ...pairs] = args.split(ROLE)
  const given = (role: RegExp): ReadonlyArray<string> =>
    pairs.flatMap((text, at) => (at % 2 === 1 && role.test(pairs[at - 1] ?? "") ? splitNames(text) : []))
  return { name: unquote(name), lead: given(/lead/i).join(" "), members: given(/member/i) }
}

export const registerTeamCommands = Effect.gen(function* () {
  const teams = yield* makeTeams
  const start = yield* makeStarter

  yield* (yield* Agents).beforeRemove(
    Effect.fnUntraced(function* ({ name }) {
      const team = (yield* teams.all).find(({ lead, members }) => [lead, ...members].includes(name))
      if (team)
        return yield* refuse(`${name} is in the team ${team.name}. Send /delete_team ${team.name} first.`)
    }),
  )
  yield* (yield* Commands).register(
    {
      name: "create_team",
      usage: "NAME --lead AGENT --members AGENT,AGENT",
      section: SECTION,
      summary: "Make a team of agents",
      details: `For example: ${CREATE_EXAMPLE}`,
      run: ({ args }) => Effect.map(teams.create(parseRoster(args)), say),
    },
    {
      name: "team_dispatch",
      usage: "TEAM TASK",
      section: SECTION,
      summary: "Have a team's lead split a job among its members",
      takesFiles: true,
      run: (invocation) => {
        const { name, rest, inPlace, confirm } = parseAddressed(invocation.args)
        return start(
          teams.order(name, { goal: unquote(rest), route: invocation.route.id, inPlace }),
          invocation,
          confirm,
        )
      },
    },
    {
      name: "team_status",
      synonyms: ["teams", "list_teams"],
      usage: "[TEAM]",
      section: SECTION,
      summary: "See teams, and how their latest job stands",
      run: ({ args }) => Effect.map(teams.status(unquote(args)), ({ text }) => say(text)),
    },
    {
      name: "delete_team",
      usage: "TEAM",
      section: SECTION,
      summary: "Delete a team, and keep its agents",
      run: ({ args }) => Effect.map(teams.remove(unquote(args)), say),
    },
  )
})
