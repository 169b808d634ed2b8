// Tells core which calls "Allow this turn" may cover, in attached and managed sessions alike.
import type { ToolUse } from "@c3/core/ports/Runner"
import { CallJudge, type Judgement } from "@c3/core/prompts/CallJudge"
import { namesC3 } from "@c3/guard/Grants"
import { withinTimeLimit } from "@c3/guard/TimeLimit"
import { Effect, Layer } from "effect"
import { makeWorkspaces } from "./Approvals.ts"
import { guardOf, type Workspace } from "./Policy.ts"
import { isSensitive, namesSensitive } from "./SensitivePaths.ts"

const isRoutine = ({ action }: ToolUse, workspace: Workspace): boolean => {
  switch (action.kind) {
    case "shell":
      return (
        action.confinement !== "leaving" &&
        !namesC3(action.command) &&
        !namesSensitive(action.command, workspace)
      )
    case "read":
      return !action.paths.some((path) => isSensitive(path, workspace, false))
    case "edit":
      return action.paths.length > 0 && !action.paths.some((path) => isSensitive(path, workspace, true))
    case "network":
      return false
    case "c3":
      return true
    case "other":
      // Without an exact name it may be anything, such as a shell that c3 cannot read.
      return action.lasting === true
  }
}

export const judgeCall = (use: ToolUse, workspace: Workspace): Judgement =>
  withinTimeLimit<Judgement>(
    () => {
      const guard = guardOf(use, workspace)
      if (!guard) return { isRoutine: isRoutine(use, workspace) }
      return { isRoutine: false, warning: "refused" in guard ? guard.refused : guard.danger }
    },
    { isRoutine: false },
  )

export const routineCallsLayer = Layer.effectDiscard(
  Effect.zipWith(CallJudge, makeWorkspaces, ({ set }, workspaceAt) =>
    set((use, cwd) => judgeCall(use, workspaceAt(cwd))),
  ),
)
