// Tells core which calls "Allow this turn" may cover, in attached and managed sessions alike.
import type { ToolUse } from "@c3/core/ports/Runner"
import { CallJudge, type Judgement } from "@c3/core/prompts/CallJudge"
import { namesC3 } from "@c3/guard/Grants"
import { dangerInWriting } from "@c3/guard/Rules"
import { withinTimeLimit } from "@c3/guard/TimeLimit"
import { namesBelow } from "@c3/util/Containment"
import { followLinks, realPath } from "@c3/util/Folders"
import { Effect, Layer } from "effect"
import { makeWorkspaces } from "./Approvals.ts"
import { guardOf, isHidden, POWERFUL, type Workspace } from "./Policy.ts"

/** A shell, git, an editor or the system runs what these say. */
const RUN_BY_OTHERS =
  /^\.((ba|z|k|c|tc)shrc|bash_(profile|login|logout|aliases)|profile|z(shenv|profile|login|logout)|envrc|gitconfig|githooks|husky|vscode|npmrc|agents)$|^(config\.fish|Launch(Agents|Daemons))$/i

const decidesWhatRuns = (name: string): boolean => POWERFUL.test(name) || RUN_BY_OTHERS.test(name)

/** Hidden files outside the work, or in a folder as wide as HOME, hold logins and other programs' settings. */
const isSensitive = (given: string, { cwd, secrets }: Workspace, mayChange: boolean): boolean => {
  const path = followLinks(cwd, given)
  if (path === undefined || secrets.isKey(path) || secrets.isC3s(path)) return true
  const root = realPath(cwd)
  const below = namesBelow(root, path)
  const names = below ?? path.split(/[/\\]/)
  if (mayChange && (names.some(decidesWhatRuns) || dangerInWriting(path))) return true
  if (secrets.isWorkingFile(path)) return false
  return /^\/proc\/.*\/environ$/.test(path) || ((!below || secrets.liesBelow(root)) && names.some(isHidden))
}

/** Errs towards yes: what a program does with a path that it is given is unknown, so naming one is enough. */
const namesSensitive = (command: string, workspace: Workspace): boolean => {
  const text = command.replace(/["'\\]/g, "").replace(/\$\{?HOME\}?/g, "~")
  const words = new Set(text.split(/[\s;&|()<>=@,:`]+/))
  if (words.has("git") && words.has("config")) return true
  return [...words].some((word) => /^[.~]|\//.test(word) && isSensitive(word, workspace, true))
}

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
