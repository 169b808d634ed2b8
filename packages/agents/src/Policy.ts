// The one approval policy of every runner: which calls pass, which need a card, and which are refused.
import type { Mode } from "@c3/core/ports/Facts"
import type { Action, ToolUse } from "@c3/core/ports/Runner"
import type { Folders } from "@c3/core/runtime/Paths"
import { namesC3 } from "@c3/guard/Grants"
import { dangerIn } from "@c3/guard/Guard"
import { isCoveredBy, isSafePrefix } from "@c3/guard/Prefixes"
import type { Reading } from "@c3/guard/Readers"
import { scriptOf } from "@c3/guard/Scripts"
import { withinTimeLimit } from "@c3/guard/TimeLimit"
import { isInside, namesBelow } from "@c3/util/Containment"
import { followLinks, isDirectory, realPath } from "@c3/util/Folders"
import { dirname } from "node:path"
import type { PrivatePaths } from "./PrivatePaths.ts"
import type { AlwaysRule } from "./repos/AlwaysRepo.ts"
import { isHidden, isHostSetting, namesSensitive } from "./SensitivePaths.ts"

export interface Workspace {
  readonly cwd: string
  /** c3's own folders. */
  readonly folders: Folders
  readonly secrets: PrivatePaths
  readonly patterns: ReadonlyArray<RegExp>
}

interface Circumstances extends Workspace {
  readonly mode: Mode
  /** The host is in its plan mode, whatever `mode` is. */
  readonly isPlanning: boolean
  /** The session's own to edit, as a task's worktree is. `cwd` lies in it. */
  readonly ownFolder: string | undefined
  readonly alwaysRules: ReadonlyArray<AlwaysRule>
}

type Ruling =
  | { readonly allowed: string }
  | { readonly refused: string }
  /** A card is needed. `always` is what it may offer to remember. */
  | { readonly danger?: string; readonly always?: ReadonlyArray<AlwaysRule> }

const OWN_FILES = "it touches c3's own files"
const LEAVES_SANDBOX = "it runs outside the sandbox, with all your rights"
const TOO_SLOW = "c3 could not check it in time"

const dangerAt = (secrets: PrivatePaths, path: string, deep: boolean): string | undefined => {
  if (secrets.isC3s(path)) return OWN_FILES
  if (secrets.isKey(path)) return "it touches your keys or logins"
  return deep && secrets.liesBelow(path) ? "it reads a folder that holds keys or c3's own files" : undefined
}

/** What holds whatever the mode, the Always rules and the host's own rules say. */
export const guardOf = (
  { action, askRule }: ToolUse,
  workspace: Workspace,
): { readonly refused: string } | { readonly danger: string } | undefined => {
  const { cwd, secrets } = workspace
  let danger: string | undefined
  if (action.kind === "shell") {
    const dangerInReading = ({ path, deep }: Reading): string | undefined => {
      const real = action.sandboxed ? undefined : followLinks(cwd, path)
      return real && dangerAt(secrets, real, deep)
    }
    danger = dangerIn(action.command, { ...workspace, dangerInReading })
  } else if ("paths" in action)
    for (const given of action.paths) {
      const path = followLinks(cwd, given)
      if (path !== undefined && secrets.isC3s(path)) return { refused: OWN_FILES }
      danger ??= path
        ? dangerAt(secrets, path, action.kind === "read")
        : "c3 cannot tell where its path leads"
    }
  danger ??= askRule
  return danger === undefined ? undefined : { danger }
}

/** Whether a path is ordinary work in `root`. Where that holds keys it is HOME or above, and its dotfiles are not. */
const isOrdinary = (root: string, path: string, secrets: PrivatePaths, isEdit = false): boolean => {
  const names = namesBelow(root, path)
  if (!names || (names.some(isHidden) && secrets.liesBelow(root))) return false
  return !(isEdit && isHostSetting(names))
}

/** The one folder that Always may open for reading. A hidden one may hold logins, and /proc holds environments. */
const folderToRead = ([path, other]: ReadonlyArray<string>, secrets: PrivatePaths): string | undefined => {
  if (path === undefined || other !== undefined || /[/\\]\.|^\/(proc|dev)(\/|$)/.test(path)) return undefined
  const folder = isDirectory(path) ? path : dirname(path)
  return secrets.liesBelow(folder) ? undefined : folder
}

const BY_ALWAYS: Ruling = { allowed: "by an earlier Always" }

const unlessGranted = (wanted: AlwaysRule, { alwaysRules }: Circumstances): Ruling =>
  alwaysRules.some(({ kind, value }) => kind === wanted.kind && value === wanted.value)
    ? BY_ALWAYS
    : { always: [wanted] }

const ruleOnCommand = (
  { command, confinement, prefixes = [] }: Extract<Action, { kind: "shell" }>,
  circumstances: Circumstances,
): Ruling => {
  // Always does not reach this far: the command may run what the agent has written unasked.
  if (confinement === "leaving") return { danger: LEAVES_SANDBOX }
  if (confinement === "inside" && circumstances.mode === "sandbox") return { allowed: "inside its sandbox" }
  // Rules that were saved for Codex have its shell around the command.
  if (
    circumstances.alwaysRules.some(
      ({ kind, value }) => kind === "shell" && [value, scriptOf(value)].includes(command),
    )
  )
    return BY_ALWAYS
  const exact: Ruling = { always: [{ kind: "shell", value: command }] }
  if (namesC3(command) || namesSensitive(command, circumstances)) return exact
  const granted = circumstances.alwaysRules.flatMap(({ kind, value }) => (kind === "prefix" ? value : []))
  if (isCoveredBy(granted, command)) return BY_ALWAYS
  const offered = [...new Set(prefixes)].filter((it) => isSafePrefix(it) && !granted.includes(it))
  return isCoveredBy([...granted, ...offered], command)
    ? { always: offered.map((value) => ({ kind: "prefix", value })) }
    : exact
}

const HOST_NAME = /^[a-z\d]([a-z\d.-]{0,251}[a-z\d])?$/

const ruleOn = (use: ToolUse, circumstances: Circumstances): Ruling => {
  const { action } = use
  const { mode, ownFolder, alwaysRules, secrets } = circumstances
  const guard = guardOf(use, circumstances)
  const isLeaving = action.kind === "shell" && action.confinement === "leaving"
  if (guard && isLeaving && "danger" in guard) return { danger: `it leaves the sandbox, and ${guard.danger}` }
  if (guard) return guard
  if (action.kind === "c3") return { allowed: "as c3's own tool" }
  const root = realPath(ownFolder ?? circumstances.cwd)
  const paths =
    "paths" in action ? action.paths.map((path) => followLinks(circumstances.cwd, path) ?? path) : []
  const isNearby = (path: string): boolean => isOrdinary(root, path, secrets) || secrets.isWorkingFile(path)
  if (action.kind === "read" && paths.every(isNearby)) return { allowed: "as read-only" }
  if (action.kind === "edit" && circumstances.isPlanning) return { danger: "it changes a file in plan mode" }
  if (mode === "auto") return { allowed: "in auto mode" }

  switch (action.kind) {
    case "shell":
      return ruleOnCommand(action, circumstances)
    case "network": {
      const value = action.host.toLowerCase()
      return HOST_NAME.test(value) ? unlessGranted({ kind: "host", value }, circumstances) : {}
    }
    case "other":
      return action.lasting ? unlessGranted({ kind: "tool", value: use.tool }, circumstances) : {}
    case "read": {
      const folder = folderToRead(paths, secrets)
      if (folder === undefined) return {}
      return alwaysRules.some(({ kind, value }) => kind === "read" && isInside(value, folder))
        ? BY_ALWAYS
        : { always: [{ kind: "read", value: folder }] }
    }
    case "edit":
      if (paths.length === 0 || !paths.every((path) => isOrdinary(root, path, secrets, true))) return {}
      if (ownFolder !== undefined) return { allowed: "inside its own directory" }
      if (mode === "edits" || mode === "sandbox") return { allowed: `in ${mode} mode` }
      return unlessGranted({ kind: "edit", value: root }, circumstances)
  }
}

export const rule = (use: ToolUse, circumstances: Circumstances): Ruling => {
  const hint =
    circumstances.patterns.length > 0 && use.action.kind === "shell"
      ? ". One of your danger_patterns may be slow"
      : ""
  return withinTimeLimit(() => ruleOn(use, circumstances), { danger: TOO_SLOW + hint })
}

/** A host reads its own directory unasked, with tools and with commands. In HOME that includes every login. */
const mayReadLogins = ({ action }: ToolUse, { cwd, secrets }: Workspace): boolean => {
  const root = realPath(cwd)
  if (!secrets.liesBelow(root)) return false
  if (action.kind === "shell") return !action.sandboxed
  return (
    action.kind === "read" &&
    action.paths.some((path) => namesBelow(root, followLinks(cwd, path) ?? path)?.some(isHidden))
  )
}

/** Whether a call has to come before `rule` although the host would run it by itself. */
export const needsRuling = (use: ToolUse, workspace: Workspace): boolean =>
  withinTimeLimit(() => mayReadLogins(use, workspace) || guardOf(use, workspace) !== undefined, true)
