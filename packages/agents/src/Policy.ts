// The one approval policy of every runner: which calls pass, which need a card, and which are refused.
import type { ToolUse } from "@c3/core/ports/Runner"
import type { Folders } from "@c3/core/runtime/Paths"
import { dangerIn } from "@c3/guard/Guard"
import type { Reading } from "@c3/guard/Readers"
import { withinTimeLimit } from "@c3/guard/TimeLimit"
import { isInside, namesBelow } from "@c3/util/Containment"
import { followLinks, isDirectory, realPath } from "@c3/util/Folders"
import { dirname } from "node:path"
import type { PrivatePaths } from "./PrivatePaths.ts"
import type { AlwaysRule } from "./repos/AlwaysRepo.ts"

export interface Workspace {
  readonly cwd: string
  /** c3's own folders. */
  readonly folders: Folders
  readonly secrets: PrivatePaths
  readonly patterns: ReadonlyArray<RegExp>
}

interface Circumstances extends Workspace {
  readonly auto: boolean
  /** The session's own to edit, as a task's worktree is. `cwd` lies in it. */
  readonly ownFolder: string | undefined
  readonly alwaysRules: ReadonlyArray<AlwaysRule>
}

type Ruling =
  | { readonly allowed: string }
  | { readonly refused: string }
  /** A card is needed. `always` is what it may offer to remember. */
  | { readonly danger?: string; readonly always?: AlwaysRule }

/** Editing these changes what may run without asking, so only `/auto on` or a tap allows it. */
const POWERFUL = /^\.(git|claude|codex|gemini|grok|cursor|opencode|mcp\.json)$|^opencode\.jsonc?$/i

const OWN_FILES = "it touches c3's own files"
const TOO_SLOW = "c3 could not check it in time"

const isHidden = (name: string): boolean => name.startsWith(".")

const dangerAt = (secrets: PrivatePaths, path: string, deep: boolean): string | undefined => {
  if (secrets.isC3s(path)) return OWN_FILES
  if (secrets.isKey(path)) return "it touches your keys or logins"
  return deep && secrets.liesBelow(path) ? "it reads a folder that holds keys or c3's own files" : undefined
}

/** What holds whatever the mode, the Always rules and the host's own rules say. */
const guardOf = ({ action, askRule }: ToolUse, workspace: Workspace): Ruling | undefined => {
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
const isOrdinary = (root: string, path: string, secrets: PrivatePaths, special?: RegExp): boolean => {
  const names = namesBelow(root, path)
  if (!names || (names.some(isHidden) && secrets.liesBelow(root))) return false
  return !special || !names.some((name) => special.test(name))
}

/** The one folder that Always may open for reading. A hidden one may hold logins, and /proc holds environments. */
const folderToRead = ([path, other]: ReadonlyArray<string>, secrets: PrivatePaths): string | undefined => {
  if (path === undefined || other !== undefined || /[/\\]\.|^\/(proc|dev)(\/|$)/.test(path)) return undefined
  const folder = isDirectory(path) ? path : dirname(path)
  return secrets.liesBelow(folder) ? undefined : folder
}

const ruleOn = (use: ToolUse, circumstances: Circumstances): Ruling => {
  const guard = guardOf(use, circumstances)
  if (guard) return guard
  const { action } = use
  if (action.kind === "c3") return { allowed: "as c3's own tool" }
  const { auto, ownFolder, alwaysRules, secrets } = circumstances
  const root = realPath(ownFolder ?? circumstances.cwd)
  const paths =
    "paths" in action ? action.paths.map((path) => followLinks(circumstances.cwd, path) ?? path) : []
  const isNearby = (path: string): boolean => isOrdinary(root, path, secrets) || secrets.isWorkingFile(path)
  if (action.kind === "read" && paths.every(isNearby)) return { allowed: "as read-only" }
  if (auto) return { allowed: "by /auto on" }

  let always: AlwaysRule | undefined
  if (action.kind === "shell") always = { kind: "shell", value: action.command }
  else if (action.kind === "other" && action.lasting) always = { kind: "tool", value: use.tool }
  else if (action.kind === "read") {
    const folder = folderToRead(paths, secrets)
    const granted = alwaysRules.find(
      ({ kind, value }) => kind === "read" && folder && isInside(value, folder),
    )
    always = granted ?? (folder === undefined ? undefined : { kind: "read", value: folder })
  } else if (action.kind === "edit" && paths.length > 0) {
    const ordinary = paths.every((path) => isOrdinary(root, path, secrets, POWERFUL))
    if (ordinary && ownFolder !== undefined) return { allowed: "inside its own directory" }
    if (ordinary) always = { kind: "edit", value: root }
  }
  if (!always) return {}
  const { kind, value } = always
  return alwaysRules.some((it) => it.kind === kind && it.value === value)
    ? { allowed: "by an earlier Always" }
    : { always }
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
