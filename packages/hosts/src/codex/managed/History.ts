// Lists and searches Codex's saved conversations, and the folders that they were in.
import { crashed, type Runner, type SavedConversation } from "@c3/core/ports/Runner"
import { preview } from "@c3/util/Text"
import { Effect } from "effect"
import { unframed } from "../../shared/Frames.ts"
import { readPages } from "../protocol/Client.ts"
import type { Result } from "../protocol/Protocol.ts"
import { startServer } from "./Server.ts"

const PAGE = 100
const MOST_PAGES_OF_FOLDERS = 3

const saved = (thread: Result<"thread/list">["data"][number]): SavedConversation => ({
  id: thread.id,
  title: thread.name ?? preview(unframed(thread.preview) || thread.id),
  updatedAt: thread.updatedAt * 1000,
})

export const history: NonNullable<Runner["history"]> = Effect.fnUntraced(function* (
  program,
  { limit, text },
) {
  const { client } = yield* startServer(program)
  const { cwd } = program
  const sortKey = "updated_at"
  if (text === undefined) {
    const listed = client.call("thread/list", { cwd, limit, sortKey, modelProviders: [] })
    return (yield* Effect.mapError(listed, crashed)).data.map(saved)
  }
  // A search takes no directory.
  const isHere = ({ thread }: Result<"thread/search">["data"][number]): boolean => thread.cwd === cwd
  let found = 0
  const hits = yield* readPages(
    (cursor) => client.call("thread/search", { searchTerm: text, cursor, limit: PAGE, sortKey }),
    (page) => (found += page.filter(isHere).length) >= limit,
  ).pipe(Effect.mapError(crashed))
  return hits
    .filter(isHere)
    .slice(0, limit)
    .map(({ thread, snippet }) => ({ ...saved(thread), excerpt: unframed(snippet) }))
})

export const recentFolders: NonNullable<Runner["recentFolders"]> = Effect.fnUntraced(
  function* (program) {
    const { client } = yield* startServer(program)
    let pages = 0
    const threads = yield* readPages(
      (cursor) =>
        client.call("thread/list", { cursor, limit: PAGE, sortKey: "updated_at", modelProviders: [] }),
      () => ++pages >= MOST_PAGES_OF_FOLDERS,
    )
    const folders = new Map<string, number>()
    for (const { cwd, updatedAt } of threads) if (!folders.has(cwd)) folders.set(cwd, updatedAt * 1000)
    return [...folders].map(([path, usedAt]) => ({ path, usedAt }))
  },
  Effect.scoped,
  Effect.orElseSucceed(() => []),
)
