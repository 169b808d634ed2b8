// Reads a folder's settings for a host, and puts what they would run into lines for a card. It runs none of it.
import { shellWord } from "@c3/util/Programs"
import { Either, Predicate } from "effect"
import { readFile, stat } from "node:fs/promises"
import { dirname, join, resolve } from "node:path"

export type Table = Readonly<Record<string, unknown>>
export type Lines = ReadonlyArray<string>

const MAX_BYTES = 256 * 1024
const SECRET_NAME = /key|token|secret|pass|auth|credential/i

export const table = (value: unknown): Table => (Predicate.isRecord(value) ? value : {})
export const listOf = (value: unknown): ReadonlyArray<unknown> => (Array.isArray(value) ? value : [])
export const stringsOf = (value: unknown): ReadonlyArray<string> => listOf(value).filter(Predicate.isString)
export const shown = (value: unknown): string => (Predicate.isString(value) ? value : JSON.stringify(value))

/** Undefined for what is no regular file, which may be a pipe that never ends. Null for one that cannot be read. */
export const readSmallFile = async (path: string): Promise<string | null | undefined> => {
  const stats = await stat(path).catch(() => undefined)
  if (!stats?.isFile()) return undefined
  return stats.size > MAX_BYTES ? null : readFile(path, "utf8").catch(() => null)
}

/** A host may understand a file that c3 does not, so that is a line too. */
export const linesOfJson = async (path: string, describe: (settings: Table) => Lines): Promise<Lines> => {
  const text = await readSmallFile(path)
  if (text === undefined || text?.trim() === "") return []
  return Either.getOrElse(
    Either.try(() => describe(table(JSON.parse(text?.trim() ?? "")))),
    () => [`Settings that c3 cannot read: ${path}`],
  )
}

export const variableLines = (variables: unknown): Lines =>
  Object.entries(table(variables)).map(
    ([name, value]) => `${name}=${SECRET_NAME.test(name) ? "…" : shellWord(shown(value))}`,
  )

/** A hook or a server: its command line, or its address. */
const commandOf = (entry: unknown): string => {
  const { command, args, env, environment = env, url, httpUrl = url, headersHelper } = table(entry)
  const words = [...listOf(command), ...listOf(args)].map((word) => shellWord(shown(word)))
  const parts = [Array.isArray(command) ? undefined : command, ...words, httpUrl, headersHelper]
  const line = parts.filter(Predicate.isNotNullable).map(shown)
  return line.length > 0 ? [...variableLines(environment), ...line].join(" ") : shown(entry)
}

export const hookLines = (hooks: unknown): Lines =>
  Object.entries(table(hooks)).flatMap(([event, groups]) =>
    listOf(groups)
      .flatMap((group) => table(group).hooks ?? group)
      .map((hook) => `${event} hook: ${commandOf(hook)}`),
  )

export const serverLines = (servers: unknown, kind = "MCP server"): Lines =>
  Object.entries(table(servers)).map(([name, server]) => `${kind} ${name}: ${commandOf(server)}`)

/** The folder and each one above it, nearest first. */
export const upwards = (folder: string): ReadonlyArray<string> =>
  dirname(folder) === folder ? [folder] : [folder, ...upwards(dirname(folder))]

/** The folders up to the top of the repository, or all that are above if there is none. */
export const withinRepository = async (cwd: string): Promise<ReadonlyArray<string>> => {
  const folders = upwards(cwd)
  const marks = await Promise.all(folders.map((folder) => stat(join(folder, ".git")).catch(() => undefined)))
  return folders.slice(0, marks.findIndex(Boolean) + 1 || undefined)
}

/** The checkout that a worktree belongs to. Any folder can claim one, so the checkout has to name it too. */
export const checkoutOf = async (worktree: string): Promise<string | undefined> => {
  const mark = join(worktree, ".git")
  const named = /^gitdir: (.+)/.exec((await readSmallFile(mark)) ?? "")?.[1]
  if (named === undefined) return undefined
  const record = resolve(worktree, named)
  const checkout = /^(.+)[/\\]\.git[/\\]worktrees[/\\][^/\\]+$/.exec(record)?.[1]
  const back = await readSmallFile(join(record, "gitdir"))
  return back && resolve(record, back.trim()) === mark ? checkout : undefined
}
