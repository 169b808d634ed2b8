// Lists, searches and reads Claude Code's saved conversations.
import type { Program } from "@c3/core/ports/Program"
import type { Runner, SavedConversation } from "@c3/core/ports/Runner"
import { afterPendingWork } from "@c3/util/EventLoop"
import { readLines } from "@c3/util/LogReader"
import { preview } from "@c3/util/Text"
import { Array as Arrays, Effect, Option, Predicate } from "effect"
import { readdir, realpath, stat } from "node:fs/promises"
import { basename, join } from "node:path"
import { table, type Table } from "../../shared/FolderSettings.ts"
import { configFolder } from "../protocol/ConfigFolder.ts"
import { promptIn, textOf } from "../protocol/PastTurns.ts"

/** How many of a directory's latest conversations a search reads. */
const SEARCHED = 200
/** How many of all the latest conversations are opened to find the person's folders. */
const OPENED = 1000
const CONTEXT = 40
/** The host keeps a conversation's title within this many bytes of either end. */
const EDGE = 64 * 1024
/** The host cuts a longer folder name here, and adds a hash. */
const MAX_NAME = 200
const TRANSCRIPT = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}\.jsonl$/i

export const LEAD_IN = "From chat:\n"

interface Transcript {
  readonly path: string
  readonly size: number
  readonly updatedAt: number
}

const withoutFrames = (text: string): string =>
  text
    .replace(`${LEAD_IN}<`, "<")
    .replace(/<c3-delivery[^<]*<\/c3-delivery>|<\/?c3-[^<>]*>/g, "")
    .trim()

const parse = Option.liftThrowable((line: string): unknown => JSON.parse(line))
const rowOf = (line: string): Table => table(Option.getOrUndefined(parse(line)))

/** Most of a transcript is tools' results. In a JSON string, these quotes would be escaped. */
const isSpeech = (line: string): boolean =>
  /"type":"(?:user|assistant|queued_command)"/.test(line) && !line.includes('"type":"tool_result"')

const projectsOf = ({ env }: Program): string => join(configFolder(env), "projects")
const namesIn = (folder: string): Promise<Array<string>> => readdir(folder).catch(() => [])

/** The transcripts in the host's folders that are wanted, newest first. */
const transcripts = (
  program: Program,
  isWanted: (name: string) => boolean,
): Effect.Effect<Array<Transcript>> =>
  Effect.promise(async () => {
    const all: Array<Transcript> = []
    for (const project of (await namesIn(projectsOf(program))).filter(isWanted)) {
      const folder = join(projectsOf(program), project)
      const note = async (path: string): Promise<void> => {
        const file = await stat(path).catch(() => undefined)
        if (file?.isFile()) all.push({ path, size: file.size, updatedAt: Math.floor(file.mtimeMs) })
      }
      const names = (await namesIn(folder)).filter((name) => TRANSCRIPT.test(name))
      await Promise.all(names.map((name) => note(join(folder, name))))
    }
    return all.sort((left, right) => right.updatedAt - left.updatedAt)
  })

/** The first result of `look`, among the lines from this byte on. */
const findIn = Effect.fnUntraced(function* <A>(
  path: string,
  look: (line: string, start: number) => A | undefined,
  from = 0,
): Effect.fn.Return<A | undefined> {
  let found: A | undefined
  yield* afterPendingWork
  yield* readLines(
    path,
    from,
    (line, start) => ((found = look(line, start)), Effect.void),
    () => found !== undefined,
  )
  return found
})

/** The row of the first prompt. One that the person wrote out is preferred to a slash command. */
const openingIn = Effect.fnUntraced(function* (path: string) {
  let command: { row: Table; prompt: string } | undefined
  const written = yield* findIn(path, (line) => {
    const row = isSpeech(line) ? rowOf(line) : {}
    const prompt = withoutFrames(promptIn(row)?.prompt ?? "")
    if (!prompt.startsWith("/")) return prompt === "" ? undefined : { row, prompt }
    command ??= { row, prompt }
    return undefined
  })
  return written ?? command
})

/** The name that the person gave the conversation, or else the one that the host made up. */
const titleOf = Effect.fnUntraced(function* ({ path, size }: Transcript) {
  const titles: Record<string, unknown> = {}
  const note = (line: string): undefined => {
    if (/"type":"(?:custom|ai)-title"/.test(line)) Object.assign(titles, rowOf(line))
  }
  yield* findIn(path, (line, start) => (start > EDGE ? true : note(line)))
  if (size > EDGE) yield* findIn(path, note, size - EDGE)
  return [titles.customTitle, titles.aiTitle].filter(Predicate.isString).find(Boolean)
})

/** Searches what the person and the model wrote, before a compaction too. Only a line with the text is parsed. */
const excerptIn = (path: string, text: string): Effect.Effect<string | undefined> => {
  const wanted = text.toLowerCase()
  const inJson = JSON.stringify(wanted).slice(1, -1)
  return findIn(path, (line) => {
    if (!isSpeech(line) || !line.toLowerCase().includes(inJson)) return undefined
    const row = rowOf(line)
    if (row.isSidechain === true || row.isMeta === true) return undefined
    const words = withoutFrames(textOf(table(row.message).content ?? table(row.attachment).prompt))
    const at = words.toLowerCase().indexOf(wanted)
    return at < 0 ? undefined : words.slice(Math.max(0, at - CONTEXT), at + text.length + CONTEXT)
  })
}

export const history: NonNullable<Runner["history"]> = Effect.fnUntraced(function* (
  program,
  { limit, text },
) {
  const cwd = (yield* Effect.promise(() => realpath(program.cwd).catch(() => program.cwd))).normalize()
  const name = cwd.replace(/[^a-zA-Z\d]/g, "-")
  const isCut = name.length > MAX_NAME
  const all = yield* transcripts(program, (it) =>
    isCut ? it.startsWith(`${name.slice(0, MAX_NAME)}-`) : it === name,
  )
  const found: Array<SavedConversation> = []
  for (const transcript of all.slice(0, SEARCHED)) {
    if (found.length === limit) break
    const { path, updatedAt } = transcript
    const excerpt = text === undefined ? undefined : yield* excerptIn(path, text)
    if (text !== undefined && excerpt === undefined) continue
    const opening = yield* openingIn(path)
    if (!opening || (isCut && String(opening.row.cwd).normalize() !== cwd)) continue
    const title = (yield* titleOf(transcript)) ?? preview(opening.prompt)
    found.push({ id: basename(path, ".jsonl"), title, updatedAt, ...(excerpt !== undefined && { excerpt }) })
  }
  return found
})

/** The folder's name in the host's records cannot be worked out for every path, so each is tried. */
export const transcriptOf = (
  program: Program,
  conversation: string | undefined,
): Effect.Effect<string | undefined> =>
  Effect.promise(async () => {
    if (conversation === undefined) return undefined
    const projects = projectsOf(program)
    const paths = (await namesIn(projects)).map((name) => join(projects, name, `${conversation}.jsonl`))
    const stats = await Promise.all(paths.map((path) => stat(path).catch(() => undefined)))
    return paths[stats.findIndex(Boolean)]
  })

/** Tasks and other programs' sessions are left out. */
export const recentFolders: NonNullable<Runner["recentFolders"]> = Effect.fnUntraced(function* (program) {
  const used: Array<{ path: string; usedAt: number }> = []
  for (const { path, updatedAt } of (yield* transcripts(program, () => true)).slice(0, OPENED)) {
    if (used.length === SEARCHED) break
    const { cwd, entrypoint, sessionKind } = (yield* openingIn(path))?.row ?? {}
    const isProgram = String(entrypoint).startsWith("sdk-") || String(sessionKind).startsWith("daemon")
    if (Predicate.isString(cwd) && !isProgram) used.push({ path: cwd, usedAt: updatedAt })
  }
  return Arrays.dedupeWith(used, (left, right) => left.path === right.path)
})
