// How a team's parts on other machines read, and what they take of its cost cap.
import { preview } from "@c3/util/Text"
import { isOpenPart, type RemotePart, type Task, TaskId } from "../tasks/Task.ts"
import { lineOf } from "../tasks/TaskText.ts"

/** A team keeps a member on another machine as `web@devbox`. No agent's own name has an @. */
export const splitMember = (
  member: string,
): { readonly agent: string; readonly machine: string | undefined } => {
  const [agent = "", machine] = member.split("@")
  return { agent, machine }
}

/** The same line as for a part on this machine. */
export const remoteLineOf = (team: Task, { agent, machine, goal, report }: RemotePart): string => {
  const name = `${agent}@${machine}`
  if (report?.id === undefined)
    return `${report ? "❌" : "⏳"} ${name} ${report ? "did not run" : "is not known to have started"}: ${preview(goal)}`
  const { id, state, spentMs = 0, usage = {}, changes, work } = report
  const { directory, route, createdAt, maxMinutes, since } = team
  const common = { directory, route, createdAt, maxMinutes, since, notes: [], summary: "", restarts: 0 }
  const size = changes && { ...changes, ignored: [] }
  return lineOf({
    ...common,
    id: TaskId.make(id),
    agent: name,
    goal,
    state,
    spentMs,
    usage,
    changes: size,
    work,
  })
}

/** A part that is still open counts with its whole share, since its machine may be out of reach. */
export const setAsideBy = ({ remoteParts = [], round = 0 }: Task, tokensPerUsd: number): number =>
  remoteParts
    .filter(({ teamRound }) => teamRound === round)
    .reduce((sum, part) => {
      const { costUsd, inputTokens = 0, outputTokens = 0 } = part.report?.usage ?? {}
      return (
        sum + (isOpenPart(part) ? part.maxCostUsd : (costUsd ?? (inputTokens + outputTokens) / tokensPerUsd))
      )
    }, 0)
