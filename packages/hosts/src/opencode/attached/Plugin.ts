// Has the plugin in OpenCode's terminal do jobs, most of which are calls to OpenCode's API.
import type { HostPart, ReportUnreadable } from "@c3/core/ports/HostChanges"
import type { Adapter } from "@c3/core/ports/HostDriver"
import type { Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"
import { makePluginJobs } from "../../shared/PluginJobs.ts"
import { RESULTS, type Saved } from "../protocol/Protocol.ts"

const MAX_DEPTH = 8

/** What stops when each result cannot be read. */
const PARTS: Record<keyof typeof RESULTS, HostPart> = {
  view: "messages",
  model: "settings",
  "command.list": "commands",
  "permission.list": "cards",
  "question.list": "cards",
  "session.create": "messages",
  "session.get": "messages",
  "session.message": "answers",
  "session.messages": "answers",
  "session.status": "answers",
  "session.todo": "todos",
}

export const makePlugin = Effect.fnUntraced(function* (adapter: Adapter, unreadable: ReportUnreadable) {
  const jobs = yield* makePluginJobs(adapter, "OpenCode", RESULTS, (name) =>
    unreadable({ host: "opencode", label: "OpenCode", part: PARTS[name], name }),
  )
  const { read } = jobs
  return {
    ...jobs,
    /** The conversation itself, or the one that a subagent works for. */
    rootOf: Effect.fnUntraced(function* (sessionID: string): Effect.fn.Return<Saved | null, Refusal> {
      let saved = yield* read("session.get", { sessionID })
      for (let depth = 0; saved?.parentID && depth < MAX_DEPTH; depth++)
        saved = yield* read("session.get", { sessionID: saved.parentID })
      return saved
    }),
  }
})

export type Plugin = Effect.Effect.Success<ReturnType<typeof makePlugin>>
