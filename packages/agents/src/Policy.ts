import { isInside } from "@c3/core/files/Containment"
import { downloadFolder, type Folders, worktreeFolder } from "@c3/core/Paths"
import { relative, sep } from "node:path"
import { followLinks } from "./Folders.ts"
import type { Grant } from "./Grants.ts"
import { dangerIn } from "./guard/Guard.ts"
import type { ToolUse } from "./Runner.ts"

export interface Circumstances {
  readonly cwd: string
  /** c3's own folders. */
  readonly folders: Folders
  readonly patterns: ReadonlyArray<RegExp>
  readonly auto: boolean
  /** The session's own to edit, as a task's worktree is. `cwd` lies in it. */
  readonly ownFolder: string | undefined
  readonly grants: ReadonlyArray<Grant>
}

export type Ruling =
  | { readonly allowed: string }
  /** A card is needed. `always` is what it may offer to remember. */
  | { readonly danger?: string; readonly always?: Grant }

/** Editing these changes what may run without asking, so only `/auto on` or a tap allows it. */
const POWERFUL = /^\.(git|claude|codex|gemini|grok|cursor|opencode|mcp\.json)$|^opencode\.jsonc?$/i

const partsBelow = (folder: string, path: string): ReadonlyArray<string> => relative(folder, path).split(sep)

type Place = Pick<Circumstances, "cwd" | "folders" | "patterns">

const real = (path: string): string => followLinks("/", path) ?? path

/** Worktrees and downloads lie in the state folder, and are no secret. */
const isWorkingFile = (path: string, folders: Folders): boolean =>
  [downloadFolder, worktreeFolder].some((folderOf) => isInside(real(folderOf(folders)), path))

const isC3s = (path: string, { cwd, folders }: Place): boolean =>
  [folders.config, folders.state, folders.run].map(real).some((folder) => {
    const ownCorner = real(cwd) !== folder && isInside(folder, real(cwd)) && isInside(real(cwd), path)
    return isInside(folder, path) && !ownCorner && !isWorkingFile(path, folders)
  })

/** Why this call needs a tap whatever the mode, the grants and the host's own rules say. */
export const dangerOf = ({ action }: ToolUse, place: Place): string | undefined => {
  if (action.kind === "shell") return dangerIn(action.command, place)
  if (action.kind !== "edit" && action.kind !== "read") return undefined
  const paths = action.paths.map((path) => followLinks(place.cwd, path))
  if (paths.includes(undefined)) return "c3 cannot tell where its path leads"
  return paths.some((path) => isC3s(path as string, place)) ? "it touches c3's own files" : undefined
}

/** The one approval policy of every runner. */
export const rule = (use: ToolUse, circumstances: Circumstances): Ruling => {
  const { action } = use
  const { auto, ownFolder, grants, folders } = circumstances
  const cwd = real(circumstances.cwd)
  if (action.kind === "c3") return { allowed: "as c3's own tool" }
  const danger = dangerOf(use, circumstances)
  if (danger !== undefined) return { danger }
  const paths = "paths" in action ? action.paths.map((path) => followLinks(cwd, path) as string) : []

  // Keys and logins live in hidden folders, and a search of a folder reads all that is below it.
  const mayHoldSecrets = (path: string): boolean =>
    !isInside(cwd, path) &&
    !isWorkingFile(path, folders) &&
    (/\/\./.test(path) || /^\/proc(\/|$)/.test(path) || isInside(path, real(folders.config)))
  if (action.kind === "read" && !paths.some(mayHoldSecrets)) return { allowed: "as read-only" }
  if (auto) return { allowed: "by /auto on" }

  let always: Grant | undefined
  if (action.kind === "shell") always = { kind: "shell", value: action.command }
  else if (action.kind === "other" && action.lasting) always = { kind: "tool", value: use.tool }
  else if (action.kind === "edit" && paths.length > 0) {
    // Where the directory holds c3's config it is HOME or above, and its dotfiles are the person's own.
    const guarded = isInside(cwd, real(folders.config)) ? /^\./ : POWERFUL
    const root = ownFolder === undefined ? cwd : real(ownFolder)
    const ordinary = paths.every(
      (path) => isInside(root, path) && !partsBelow(root, path).some((part) => guarded.test(part)),
    )
    if (ordinary && ownFolder !== undefined) return { allowed: "inside its own directory" }
    if (ordinary) always = { kind: "edit", value: cwd }
  }
  if (!always) return {}
  const { kind, value } = always
  return grants.some((it) => it.kind === kind && it.value === value)
    ? { allowed: "by an earlier Always" }
    : { always }
}
