// Lists, searches and reads Claude Code's saved conversations.
import type { Program } from "@c3/core/ports/Program"
import { crashed, type Runner, type SavedConversation } from "@c3/core/ports/Runner"
import { preview } from "@c3/util/Text"
import { Array as Arrays, Effect, Schema } from "effect"
import { readdir, stat } from "node:fs/promises"
import { join } from "node:path"
import { configFolder, loadSdk } from "./Sdk.ts"

/** How many of a directory's latest conversations a search reads. */
const SEARCHED = 200
const CONTEXT = 40

export const LEAD_IN = "From chat:\n"

const hasContent = Schema.is(
  Schema.Struct({
    content: Schema.Union(
      Schema.String,
      Schema.Array(Schema.Struct({ text: Schema.optional(Schema.String) })),
    ),
  }),
)

/** What a person or the model wrote, without c3's frames. */
const wordsOf = (message: unknown): string => {
  if (!hasContent(message)) return ""
  const { content } = message
  return (typeof content === "string" ? content : content.map(({ text = "" }) => text).join("\n"))
    .replace(`${LEAD_IN}<`, "<")
    .replace(/<c3-delivery[^<]*<\/c3-delivery>|<\/?c3-[^<>]*>/g, "")
    .trim()
}

export const history: NonNullable<Runner["history"]> = Effect.fnUntraced(function* (
  { cwd: dir },
  { limit, text },
) {
  const sdk = yield* loadSdk
  const read = <A>(call: () => Promise<A>) => Effect.tryPromise({ try: call, catch: crashed })
  const most = text === undefined ? limit : SEARCHED
  const listed = yield* read(() =>
    sdk.listSessions({ dir, limit: most, includeWorktrees: false, includeProgrammatic: true }),
  )
  const found: Array<SavedConversation> = []
  for (const { sessionId: id, customTitle, lastModified } of listed) {
    if (found.length === limit) break
    const messages = yield* read(() => sdk.getSessionMessages(id, { dir }))
    const passages = messages.map(({ message }) => wordsOf(message)).filter(Boolean)
    const saved = { id, title: customTitle ?? preview(passages[0] ?? id), updatedAt: lastModified }
    if (text === undefined) found.push(saved)
    else {
      const all = passages.join("\n")
      const at = all.toLowerCase().indexOf(text.toLowerCase())
      if (at >= 0)
        found.push({ ...saved, excerpt: all.slice(Math.max(0, at - CONTEXT), at + text.length + CONTEXT) })
    }
  }
  return found
})

/** The folder's name in the host's records cannot be worked out for every path, so each is tried. */
export const transcriptOf = (
  { env }: Program,
  conversation: string | undefined,
): Effect.Effect<string | undefined> =>
  Effect.promise(async () => {
    if (conversation === undefined) return undefined
    const projects = join(configFolder(env), "projects")
    const paths = (await readdir(projects).catch(() => [])).map((name) =>
      join(projects, name, `${conversation}.jsonl`),
    )
    const stats = await Promise.all(paths.map((path) => stat(path).catch(() => undefined)))
    return paths[stats.findIndex(Boolean)]
  })

/** Tasks and other programs' sessions are left out. */
export const recentFolders: NonNullable<Runner["recentFolders"]> = () =>
  loadSdk.pipe(
    Effect.tryMapPromise({
      try: (sdk) => sdk.listSessions({ limit: SEARCHED, includeProgrammatic: false }),
      catch: crashed,
    }),
    Effect.map((sessions) =>
      Arrays.dedupeWith(
        sessions.flatMap(({ cwd, lastModified }) => (cwd ? { path: cwd, usedAt: lastModified } : [])),
        (left, right) => left.path === right.path,
      ),
    ),
    Effect.orElseSucceed(() => []),
  )
