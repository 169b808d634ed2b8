// A team's step: the lead splits the job, waits while the members work, and then sums up.
import { Agents } from "@c3/agents/Agents"
import { describeUsage } from "@c3/agents/Costs"
import { addUsage } from "@c3/core/ports/Usage"
import { randomId } from "@c3/util/RandomId"
import { foldName, preview, shorten } from "@c3/util/Text"
import { Effect, Option, Schema } from "effect"
import { Spending } from "../tasks/Spending.ts"
import { type RemotePart, type Task, type Team, titleOf } from "../tasks/Task.ts"
import { TaskRepo } from "../tasks/TaskRepo.ts"
import { MAX_GOAL, newTask } from "../tasks/TaskRequest.ts"
import { TaskRunner } from "../tasks/TaskRunner.ts"
import { lineOf, lines } from "../tasks/TaskText.ts"
import { remoteLineOf, splitMember } from "./RemoteParts.ts"

const MAX_PARTS = 12
export const RESULT_KEPT = 6000

const Plan = Schema.NonEmptyArray(
  Schema.Struct({
    agent: Schema.String,
    task: Schema.Trim.pipe(Schema.nonEmptyString(), Schema.maxLength(MAX_GOAL)),
  }),
).pipe(Schema.maxItems(MAX_PARTS))
type Plan = ReadonlyArray<(typeof Plan.Type)[number]>

/** Finds the JSON list in the lead's answer, with or without a fence or words around it. */
const readPlan = (answer: string): Plan | undefined => {
  const start = answer.search(/\[\s*\{/)
  const ends = [...answer.matchAll(/\}\s*\]/g)].slice(-20).map((match) => match.index + match[0].length)
  const decode = Schema.decodeUnknownOption(Schema.parseJson(Plan))
  return Option.getOrUndefined(Option.firstSomeOf(ends.map((end) => decode(answer.slice(start, end)))))
}

export const partGoal = (part: string, { goal }: Task): string =>
  `${part}\n\nThat is your part of a team's job. Others do the rest of it:\n${goal}`

/** The lead may leave out a member's machine, where that leaves no doubt. */
const findMember = (given: string, names: ReadonlyArray<string>): string | undefined => {
  const name = foldName(given)
  const found = names.includes(name) ? [name] : names.filter((it) => splitMember(it).agent === name)
  return found.length === 1 ? found[0] : undefined
}

export const makeTeamStep = Effect.gen(function* () {
  const agents = yield* Agents
  const repo = yield* TaskRepo
  const runner = yield* TaskRunner
  const spending = yield* Spending

  const planning = (names: ReadonlyArray<string>, { stage }: Team, inPlace: boolean): string =>
    lines(
      stage === "replan" && "c3 could not read that plan, or it named an agent who is not in the team.",
      "You lead a team. Do not do the task yet, and change no file: split it into parts for these agents, yourself included.",
      ...names
        .flatMap((name) => agents.find(name) ?? [])
        .map((it) => `- ${it.name} (${it.cwd}) ${it.purpose ?? ""}`),
      ...names
        .filter((name) => splitMember(name).machine)
        .map((name) => `- ${name} (on another machine, which has none of this one's files)`),
      `They work at the same time, each in its own ${inPlace ? "directory, which others may share" : "worktree"}, and see only the task and their own part. So settle any shared interface in the parts, and keep them to different files.`,
      `Answer with a JSON list of at most ${MAX_PARTS} parts, like this: [{"agent": "NAME", "task": "what to do"}]`,
    )

  const handOut = Effect.fnUntraced(function* (task: Task, team: Team, plan: Plan, remark: string) {
    const { id, route, directory, context, mayPassBudget, round: teamRound = 0 } = task
    const listed: Array<string> = []
    const remoteParts: Array<RemotePart> = []
    const maxCostUsd = Math.max(0, (yield* spending.allowanceOf(id)).usd / plan.length)
    for (const { agent: member, task: part } of plan) {
      const { agent, machine } = splitMember(member)
      if (machine !== undefined) {
        remoteParts.push({ key: randomId(), machine, agent, goal: part, teamRound, maxCostUsd })
        listed.push(`${member}: ${preview(part, 200)}`)
        continue
      }
      const data = yield* newTask({ agent, goal: part }, { route, context })
      // A card allowed that for the lead's directory only.
      const inPlace = task.inPlace === "anywhere" || data.directory === directory ? task.inPlace : undefined
      const goal = partGoal(data.goal, task)
      const bringsChanges = data.directory === directory ? task.bringsChanges : undefined
      const added = yield* repo.add({
        ...data,
        goal,
        inPlace,
        bringsChanges,
        mayPassBudget,
        parent: id,
        teamRound,
      })
      listed.push(`#${added.id} ${added.agent}: ${preview(part, 200)}`)
    }
    yield* repo.update(id, {
      state: "waiting",
      summary: "",
      team: { ...team, stage: "sum-up" },
      ...(remoteParts[0] && { remoteParts }),
    })
    const lacksFiles =
      remoteParts[0] && context?.files[0] && "The parts on other machines do not get the attached files."
    yield* repo.notify(task, lines(`👥 ${titleOf(task)}: ${remark}`, ...listed, lacksFiles))
  }, repo.transaction)

  const plan = Effect.fnUntraced(function* (task: Task, team: Team) {
    const names = [task.agent, ...team.members]
    const turn = yield* runner.turn(task.id, planning(names, team, task.inPlace === "anywhere"))
    if (turn.outcome !== "answered") return yield* runner.concludeAs(task.id, turn, "The lead made no plan.")
    const parts = (readPlan(turn.lastText) ?? readPlan(turn.text))?.map((it) => ({
      ...it,
      agent: findMember(it.agent, names) ?? "",
    }))
    if (parts?.every(({ agent }) => agent !== ""))
      return yield* handOut(task, team, parts, `${task.agent} split the job.`)
    if (team.stage === "plan") return yield* repo.update(task.id, { team: { ...team, stage: "replan" } })
    const share = `Do the share that falls to you. The lead said:\n${shorten(turn.text, RESULT_KEPT)}`
    const everyone = team.members.map((agent) => ({ agent, task: share }))
    const remark = "c3 could not read the lead's plan, so each member gets the whole job."
    yield* handOut(task, team, everyone, remark)
  })

  /** The parts on every machine, in one shape. */
  const partsOf = Effect.fnUntraced(function* (task: Task) {
    const local = (yield* repo.partsOf(task.id)).map((it) => ({
      ...it,
      line: lineOf(it),
      place: it.work === "kept" && `Worktree: ${it.worktree?.path}`,
    }))
    const remote = (task.remoteParts ?? []).map((it) => ({
      ...it.report,
      line: remoteLineOf(task, it),
      place: `It is on the machine ${it.machine}, so you cannot read its files.`,
    }))
    return [...local, ...remote]
  })

  const sumUp = Effect.fnUntraced(function* (task: Task, team: Team) {
    const { id } = task
    const parts = yield* partsOf(task)
    // A part that never became a task has no result of its own to give the reason.
    const listed = parts.map((it) => lines(it.line, it.id === undefined && it.reason))
    const results = parts.map((it) =>
      lines(it.line, it.place, it.reason, shorten(it.summary ?? "", RESULT_KEPT)),
    )
    const allowance = yield* spending.allowanceOf(id)
    if (allowance.usd <= 0)
      return yield* runner.conclude(id, "exhausted", lines(allowance.reached.message, ...listed))
    const ask =
      "The members have finished, and these are their reports. Sum up for the user: what is done, what failed, and what is left. Change no file."
    const turn = yield* runner.turn(id, team.stage === "over" ? "" : [ask, ...results].join("\n\n"))
    const { usage } = yield* repo.update(id, { team: { ...team, stage: "over" } })
    const total = describeUsage(parts.reduce((sum, it) => addUsage(sum, it.usage ?? {}), usage))
    // c3 lists the parts itself, so that no summary can hide a failure.
    const failed = parts.filter(({ state }) => state !== "done")
    const reason = lines(
      failed.length > 0 && `${failed.length} of ${parts.length} parts did not finish.`,
      ...listed,
      total.length > 0 && `In all: ${total.join(" · ")}`,
    )
    yield* failed.length > 0 ? runner.conclude(id, "failed", reason) : runner.concludeAs(id, turn, reason)
  })

  return (task: Task, team: Team) =>
    (team.stage === "plan" || team.stage === "replan" ? plan : sumUp)(task, team)
})
