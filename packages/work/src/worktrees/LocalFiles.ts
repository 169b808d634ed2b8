// Chooses the files that git does not track and that a task needs from the checkout.
import { temporaryFolder, tryFilesAsync } from "@c3/util/Files"
import { isDirectory } from "@c3/util/Folders"
import { Effect } from "effect"
import { existsSync } from "node:fs"
import { readdir, readFile, writeFile } from "node:fs/promises"
import { join, posix } from "node:path"
import { git, namesIn } from "../tasks/Git.ts"
import { isAmong, outermost } from "./WorktreeRecord.ts"

/** Nobody commits these, so they are copied even where git does not ignore them. */
const INSTALLED = /^(node_modules|\.?venv)$/
const SECRETS = /^\.env(?!.*\.(example|sample|template)$)/
const OWN_INSTRUCTIONS = /^(CLAUDE\.local\.md|AGENTS\.override\.md)$/
const RULES = /(^|\/)\.claude\/settings(\.local)?\.json$/

/** Build folders are left out: they hold absolute paths that cannot be rewritten. */
const IGNORED_DEPENDENCIES =
  /^(vendor|deps|bower_components|jspm_packages|Pods|__pypackages__|\.yarn|\.bundle|\.pnp\..*|.*\.egg-info)$/
const IGNORED_TOOL_SETTINGS =
  /^(\.env.*|\.npmrc|\.yarnrc(\.yml)?|\.nvmrc|\.(node|python|ruby)-version|\.tool-versions|\.?mise(\.local)?\.toml)$/
const IGNORED_INSTRUCTIONS = /^((CLAUDE|AGENTS|GEMINI)\.md|\.mcp\.json|opencode\.jsonc?|\.cursorrules)$/
const HOST_FOLDER = /^\.(claude|codex|gemini|cursor|opencode|agents)$/

/** Not worth a word when it is left out. */
const CLUTTER =
  /(^|\/)(\.DS_Store|Thumbs\.db|\.idea|\.vscode|__pycache__|\.\w*cache|\.coverage|\.worktreeinclude|\.claude\/(worktrees|\.cc-writes)|[^/]*\.(log|pyc|swp|tsbuildinfo))$/

const MAX_CANDIDATES = 5000

const isEnvironment = (folder: string): boolean => existsSync(join(folder, "pyvenv.cfg"))

/** The dependency folder that the name is, or lies in. A virtual environment may ignore only its own content. */
export const dependencyOf = (root: string, name: string, isIgnored = true): string | undefined => {
  const parts = name.split("/")
  const last = parts.length - 1
  const at = parts.findIndex(
    (part, index) =>
      INSTALLED.test(part) ||
      (isIgnored && index === last && IGNORED_DEPENDENCIES.test(part)) ||
      (isIgnored && index >= last - 1 && isEnvironment(join(root, ...parts.slice(0, index + 1)))),
  )
  const folder = parts.slice(0, at + 1).join("/")
  // A conda environment has its path in its binaries.
  return at < 0 || existsSync(join(root, folder, "conda-meta")) ? undefined : folder
}

const isInstruction = (name: string, isIgnored: boolean): boolean =>
  OWN_INSTRUCTIONS.test(posix.basename(name)) ||
  RULES.test(name) ||
  (isIgnored &&
    !CLUTTER.test(name) &&
    (IGNORED_INSTRUCTIONS.test(posix.basename(name)) || name.split("/").some((it) => HOST_FOLDER.test(it))))

const isNeeded = (root: string, name: string, isIgnored: boolean): boolean =>
  SECRETS.test(posix.basename(name)) ||
  dependencyOf(root, name, isIgnored) !== undefined ||
  (isIgnored && (IGNORED_TOOL_SETTINGS.test(posix.basename(name)) || /(^|\/)\.yarn\//.test(name)))

/** Git matches the patterns. Those with a folder are made relative to a submodule's `prefix`. */
const listedIn = Effect.fnUntraced(function* (root: string, patterns: string, prefix: string) {
  const own = patterns.split(/\r?\n/).flatMap((line) => {
    const [, not = "", pattern = ""] = /^(!?)(.*)$/.exec(line) ?? []
    if (prefix === "" || !/\/./.test(pattern) || pattern.startsWith("**/")) return line
    const rest = pattern.replace(/^\//, "")
    return rest.startsWith(prefix) ? `${not}/${rest.slice(prefix.length) || "*"}` : []
  })
  const file = join(yield* temporaryFolder("c3-include-"), "patterns")
  yield* tryFilesAsync(`write ${file}`, () => writeFile(file, own.join("\n")))
  return namesIn(yield* git(root, "ls-files", "-z", "-oi", "--directory", `--exclude-from=${file}`))
}, Effect.scoped)

/** The text of `.worktreeinclude`. PowerShell writes UTF-16. */
export const includePatternsOf = (checkout: string): Effect.Effect<string | undefined> =>
  Effect.promise(() =>
    readFile(join(checkout, ".worktreeinclude")).then(
      (bytes) => bytes.toString(bytes[0] === 0xff ? "utf16le" : "utf8").replace(/^\uFEFF/, ""),
      () => undefined,
    ),
  )

/** A host's own folder may hold worktrees of its own, so its entries are judged one by one. */
const entriesOf = (root: string, name: string): Effect.Effect<ReadonlyArray<string>> =>
  HOST_FOLDER.test(posix.basename(name)) && isDirectory(join(root, name))
    ? Effect.promise(() =>
        readdir(join(root, name)).then(
          (all) => all.map((it) => `${name}/${it}`),
          () => [name],
        ),
      )
    : Effect.succeed([name])

/**
 * For the checkout, or for its submodule in the folder `prefix`, which ends in a slash. Instructions and settings
 * are wanted whatever the patterns say, so that the person's own rules hold.
 */
export const chooseLocalFiles = Effect.fnUntraced(function* (
  checkout: string,
  prefix: string,
  patterns: string | undefined,
) {
  const root = join(checkout, prefix)
  const status = ["status", "--porcelain", "-z", "--no-renames", "--ignored=matching", "-unormal"]
  const untracked = namesIn(yield* git(root, "--no-optional-locks", ...status, "--ignore-submodules=all"))
    .filter((entry) => /^[?!]/.test(entry) && !CLUTTER.test(entry.slice(3).replace(/\/$/, "")))
    .slice(0, MAX_CANDIDATES)
  const wanted = patterns === undefined ? [] : [...(yield* listedIn(root, patterns, prefix))]
  const ignored: Array<string> = []
  for (const entry of untracked) {
    const isIgnored = entry.startsWith("!")
    for (const name of yield* entriesOf(root, entry.slice(3).replace(/\/$/, "")))
      if (isInstruction(name, isIgnored) || (patterns === undefined && isNeeded(root, name, isIgnored)))
        wanted.push(name)
      else if (isIgnored && !CLUTTER.test(name)) ignored.push(name)
  }
  const chosen = new Set(outermost(wanted))
  return {
    wanted: [...chosen].map((name) => prefix + name),
    ignored: ignored.filter((name) => !isAmong(chosen, name)).map((name) => prefix + name),
  }
})
