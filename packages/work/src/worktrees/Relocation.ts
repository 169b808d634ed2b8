// Makes the links and absolute paths in a copy lead into the worktree, where they led into the checkout.
import { isInside } from "@c3/util/Containment"
import { Schema } from "effect"
import { readFile, readlink, realpath } from "node:fs/promises"
import { dirname, isAbsolute, join, relative, resolve } from "node:path"

/** Folders and their counterparts in the worktree. The first that holds a path counts. */
export type Moves = ReadonlyArray<readonly [from: string, to: string]>

/** Where installers write absolute paths: scripts, `activate`, editable installs, and pnpm's state. */
const HOLDS_PATHS =
  /[\\/](\.?bin|Scripts)[\\/][^\\/]+$|\.(pth|egg-link)$|[\\/]([^\\/]*_editable[^\\/]*\.py|direct_url\.json|pyvenv\.cfg|\.modules\.yaml|\.pnpm-workspace-state[^\\/]*)$/
const CLAUDE_SETTINGS = /[\\/]\.claude[\\/]settings(\.local)?\.json$/
export const MAX_RELOCATED_BYTES = 2 ** 20
/** Older kernels cut a script's first line here. */
const MAX_SHEBANG = 127

export const mayHoldPaths = (file: string): boolean => HOLDS_PATHS.test(file) || CLAUDE_SETTINGS.test(file)

const moved = (moves: Moves, path: string): string | undefined => {
  const move = moves.find(([from]) => isInside(from, path))
  return move && join(move[1], relative(move[0], path))
}

/** What the copy at `to` of the link at `from` should point at. A target elsewhere stays the same file. */
export const relocatedLink = async (moves: Moves, from: string, to: string): Promise<string> => {
  const given = await readlink(from)
  const target = resolve(dirname(from), given)
  // The target may reach the checkout by way of another link.
  const inWorktree = moved(moves, target) ?? moved(moves, await realpath(target).catch(() => target))
  if (inWorktree === undefined) return isAbsolute(given) ? given : target
  const isRight = !isAbsolute(given) && resolve(dirname(to), given) === inWorktree
  return isRight ? given : relative(dirname(to), inWorktree) || "."
}

const relocateText = (moves: Moves, text: string): string => {
  const folders = moves.map(([from]) => from.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"))
  const pattern = new RegExp(`(?<![\\w.-])(?:${folders.join("|")})(?![\\w.-])`, "g")
  return text.replace(pattern, (found) => moves.find(([from]) => from === found)?.[1] ?? found)
}

/** A first line cannot hold a space or be long, so pip's own form for such a path replaces it. */
const withWorkingShebang = (text: string): string =>
  text.replace(/^#!(\/.*\/bin\/python[\d.]*)\n/, (line, python: string) =>
    line.length > MAX_SHEBANG || python.includes(" ")
      ? `#!/bin/sh\n'''exec' "${python}" "$0" "$@"\n' '''\n`
      : line,
  )

const Rules = Schema.optional(Schema.Array(Schema.String))
const decodeSettings = Schema.decodeUnknownSync(
  Schema.parseJson(Schema.Struct({ permissions: Schema.Struct({ deny: Rules, ask: Rules }) })),
  { onExcessProperty: "preserve" },
)

/** A rule about a path in the checkout holds there as before, and in the worktree too. */
const withRulesForBoth = (moves: Moves, text: string): string => {
  try {
    const settings = decodeSettings(text)
    const both = (rules: ReadonlyArray<string> = []): ReadonlyArray<string> => [
      ...new Set([...rules, ...rules.map((rule) => relocateText(moves, rule))]),
    ]
    const { deny, ask } = settings.permissions
    const permissions = { ...settings.permissions, deny: both(deny), ask: both(ask) }
    return JSON.stringify({ ...settings, permissions }, null, 2)
  } catch {
    return text
  }
}

/** What the copy of a small file that `mayHoldPaths` should hold. Undefined if that is the same. */
export const relocatedContent = async (moves: Moves, file: string): Promise<Buffer | undefined> => {
  const bytes = await readFile(file)
  if (!moves.some(([from]) => bytes.includes(from))) return undefined
  const text = bytes.toString()
  if (bytes.includes(0) || text.includes("\uFFFD")) return undefined
  return Buffer.from(
    CLAUDE_SETTINGS.test(file)
      ? withRulesForBoth(moves, text)
      : withWorkingShebang(relocateText(moves, text)),
  )
}
