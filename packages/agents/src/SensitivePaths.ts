// Says which paths only a tap on that very call may reach: keys, logins, and files that decide what runs unasked.
import { readingsOf } from "@c3/guard/Readings"
import { dangerInWriting } from "@c3/guard/Rules"
import { namesBelow } from "@c3/util/Containment"
import { followLinks, realPath } from "@c3/util/Folders"
import { HOST_FOLDERS, OTHER_HOST_SETTINGS } from "@c3/util/HostSettings"
import { existsSync } from "node:fs"
import { join } from "node:path"
import type { PrivatePaths } from "./PrivatePaths.ts"

interface Place {
  readonly cwd: string
  readonly secrets: PrivatePaths
}

const HOST_SETTINGS = [".git", ".copilot", ...HOST_FOLDERS, ...OTHER_HOST_SETTINGS]

/** Editing these changes what may run without asking, so only `/auto on` or a tap allows it. */
export const isHostSetting = (names: ReadonlyArray<string>): boolean => {
  const path = `/${names.join("/").toLowerCase()}/`
  return HOST_SETTINGS.some((it) => path.includes(`/${it}/`))
}

/** A plain word may be a link to a key. A long script has too many words to look up each. */
const MAX_LOOKED_UP = 100

export const isHidden = (name: string): boolean => name.startsWith(".")

/** A shell, git, an editor or the system runs what these say. */
const RUN_BY_OTHERS =
  /^\.((ba|z|k|c|tc)shrc|bash_(profile|login|logout|aliases)|profile|z(shenv|profile|login|logout)|envrc|gitconfig|githooks|husky|vscode|npmrc|agents)$|^(config\.fish|Launch(Agents|Daemons))$/i

const decidesWhatRuns = (names: ReadonlyArray<string>): boolean =>
  isHostSetting(names) || names.some((name) => RUN_BY_OTHERS.test(name))

/** Hidden files outside the work, or in a folder as wide as HOME, hold logins and other programs' settings. */
export const isSensitive = (given: string, { cwd, secrets }: Place, mayChange: boolean): boolean => {
  const path = followLinks(cwd, given)
  if (path === undefined || secrets.isKey(path) || secrets.isC3s(path)) return true
  const root = realPath(cwd)
  const below = namesBelow(root, path)
  const names = below ?? path.split(/[/\\]/)
  if (mayChange && (decidesWhatRuns(names) || dangerInWriting(path))) return true
  if (secrets.isWorkingFile(path)) return false
  return /^\/proc\/.*\/environ$/.test(path) || ((!below || secrets.liesBelow(root)) && names.some(isHidden))
}

/** Errs towards yes: what a program does with a path that it is given is unknown, so naming one is enough. */
export const namesSensitive = (command: string, place: Place): boolean => {
  const text = readingsOf(command)
    .join("\n")
    .replace(/["'\\]/g, "")
    .replace(/\$\{?HOME\}?/g, "~")
  const words = new Set(text.split(/[\s;&|()<>=@,:`]+/))
  if (words.has("git") && words.has("config")) return true
  const mayBePath = (word: string, index: number): boolean =>
    /^[.~]|\//.test(word) ||
    isHostSetting([word]) ||
    (index < MAX_LOOKED_UP && existsSync(join(place.cwd, word)))
  return [...words].some(
    (word, index) => word !== "" && mayBePath(word, index) && isSensitive(word, place, true),
  )
}
