// The commands and tools for teams.
import { option, optionalWord, phrase, word } from "@c3/core/runtime/CliCommand"
import { optional, required } from "@c3/core/runtime/Fields"
import { type Caller, operation, Report } from "@c3/core/runtime/Operation"
import { Effect, Schema } from "effect"
import { flag, parseAddressed, unquote } from "../tasks/Grammar.ts"
import {
  agentArg,
  goalArg,
  inPlace,
  starting,
  startingInChat,
  startingInCli,
  TAP,
} from "../tasks/Operations.ts"
import { TaskRepo } from "../tasks/TaskRepo.ts"
import { hiddenFrom, newTask, originOf, TaskRequest } from "../tasks/TaskRequest.ts"
import { foreignLineOf, jsonOf, lineOf, lines, paragraphs } from "../tasks/TaskText.ts"
import { remoteLineOf } from "./RemoteParts.ts"
import { CREATE_EXAMPLE, Roster, TeamRepo } from "./TeamRepo.ts"

const section = "tasks"
const teamArg = required(Schema.String, "The team's name")
const ROLE = new RegExp(`(?:^|\\s)(?:${flag("(lead|members?)")})(?:=|\\s|$)`, "i")

const splitNames = (text: string): ReadonlyArray<string> => text.split(/[\s,"“”'‘’]+/).filter(Boolean)

export const parseRoster = (args: string): Roster => {
  const [name = "", ...pairs] = args.split(ROLE)
  const given = (role: RegExp): ReadonlyArray<string> =>
    pairs.flatMap((text, at) => (at % 2 === 1 && role.test(pairs[at - 1] ?? "") ? splitNames(text) : []))
  return { name: unquote(name), lead: given(/lead/i).join(" "), members: given(/member/i) }
}

const describeRoster = ({ name, lead, members }: Roster): string =>
  `${name}: led by ${lead}, with ${members.join(", ")}`

const create = operation({
  name: "teams/create",
  summary: "Make a team of agents",
  input: Roster,
  output: Roster,
  prepare: (given: Roster) => Effect.flatMap(TeamRepo, (teams) => teams.check(given)),
  tap: (team) => Effect.succeed({ title: `Create the team ${team.name}?`, detail: describeRoster(team) }),
  run: (team) => Effect.flatMap(TeamRepo, (teams) => Effect.as(teams.create(team), team)),
  show: (team) => `👥 Created the team ${describeRoster(team)}.`,
})
  .chat({
    name: "create_team",
    usage: "NAME --lead AGENT --members AGENT,AGENT",
    section,
    details: `For example: ${CREATE_EXAMPLE}`,
    parse: ({ args }) => Effect.succeed(parseRoster(args)),
  })
  .cli({
    name: "create-team",
    details: "For example: c3 create-team fullstack --lead backend --members frontend,docs",
    params: {
      name: word("NAME"),
      lead: option("lead", "AGENT", "Splits each job, and sums up"),
      members: option("members", "AGENT,AGENT", "The others"),
    },
    parse: ({ name, lead = "", members = "" }) =>
      Effect.succeed({ name, lead, members: splitNames(members) }),
  })
  .tool({
    name: "create_team",
    description: `Save a team of agents. ${TAP}.`,
    args: Schema.Struct({
      name: teamArg,
      lead: agentArg,
      members: required(Schema.Array(Schema.String), "The other agents"),
    }),
    parse: Effect.succeed,
  })

const TeamRequest = Schema.Struct({ ...TaskRequest.omit("agent").fields, team: Schema.String })

const newTeamTask = Effect.fnUntraced(function* (request: typeof TeamRequest.Type, caller: Caller) {
  const { name, lead, members } = yield* (yield* TeamRepo).get(request.team)
  const example = (): string => `/team_dispatch ${name} build the profile page`
  const task = yield* newTask({ ...request, agent: lead }, yield* originOf(caller), example)
  return { ...task, team: { name, members, stage: "plan" as const } }
})

const dispatch = operation({
  ...starting,
  name: "teams/dispatch",
  summary: "Have a team's lead split a job among its members",
  input: TeamRequest,
  prepare: newTeamTask,
})
  .chat({
    ...startingInChat,
    name: "team_dispatch",
    usage: "TEAM TASK",
    section,
    parse: ({ args }) => {
      const { name, rest, ...flags } = parseAddressed(args)
      return Effect.succeed({ ...flags, team: name, goal: unquote(rest) })
    },
  })
  .cli({
    ...startingInCli,
    name: "team-dispatch",
    params: { team: word("TEAM"), goal: phrase("TASK"), inPlace },
  })
  .tool({
    name: "team_dispatch",
    description: `Give a team a job, which its lead splits among the members. ${TAP}.`,
    args: Schema.Struct({ team: teamArg, task: goalArg }),
    parse: ({ team, task }) => Effect.succeed({ team, goal: task }),
  })

const status = operation({
  name: "teams/status",
  summary: "List teams, and how their latest job stands",
  input: Schema.Struct({ team: optional(Schema.String, "Only this team") }),
  output: Report,
  run: Effect.fnUntraced(function* ({ team: name }, caller) {
    const [teams, repo, isHidden] = yield* Effect.all([TeamRepo, TaskRepo, hiddenFrom(caller)])
    const pages: Array<string> = []
    const data: Array<object> = []
    for (const team of name ? [yield* teams.get(name)] : yield* teams.all) {
      const [latest] = yield* repo.list({ team: team.name, limit: 1 })
      const tasks = latest ? [latest, ...(yield* repo.partsOf(latest.id))] : []
      const listed = tasks.map((task) => (isHidden(task) ? foreignLineOf(task) : lineOf(task)))
      const remote =
        latest && !isHidden(latest) ? latest.remoteParts?.map((it) => remoteLineOf(latest, it)) : []
      pages.push(lines(`👥 ${describeRoster(team)}`, ...listed, ...(remote ?? [])))
      data.push({ ...team, tasks: tasks.map(jsonOf) })
    }
    return { data, text: paragraphs(...pages) || `There are no teams. Create one with: ${CREATE_EXAMPLE}` }
  }),
  show: ({ text }) => text,
})
  .chat({
    name: "team_status",
    synonyms: ["teams", "list_teams"],
    usage: "[TEAM]",
    section,
    parse: ({ args }) => Effect.succeed({ team: unquote(args) }),
  })
  .cli({
    name: "team-status",
    synonyms: ["teams", "list-teams"],
    params: { team: optionalWord("TEAM") },
    parse: ({ team = "" }) => Effect.succeed({ team }),
    json: ({ data }) => data,
  })
  .tool({
    name: "team_status",
    description: "List teams, and how each one's latest job stands.",
    readOnly: true,
    repeatable: true,
  })

const remove = operation({
  name: "teams/delete",
  summary: "Delete a team, and keep its agents",
  input: Schema.Struct({ name: Schema.String }),
  output: Roster,
  run: ({ name }) => Effect.flatMap(TeamRepo, (teams) => teams.remove(name)),
  show: ({ name }) => `Deleted the team ${name}. Its agents and tasks stay.`,
})
  .chat({
    name: "delete_team",
    usage: "TEAM",
    section,
    parse: ({ args }) => Effect.succeed({ name: unquote(args) }),
  })
  .cli({ name: "delete-team", params: { name: word("TEAM") } })

export const teamOperations = [create, dispatch, status, remove]
