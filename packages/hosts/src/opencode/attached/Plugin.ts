// Has the plugin in OpenCode's terminal do jobs, most of which are calls to OpenCode's API.
import type { HostPart, ReportUnreadable } from "@c3/core/ports/HostChanges"
import type { Adapter } from "@c3/core/ports/HostDriver"
import { refuse, Refusal } from "@c3/util/Refusal"
import { Duration, Effect, Schema } from "effect"
import { makeJobQueue } from "../../shared/JobQueue.ts"
import { makeCalls } from "../../shared/JsonRpc.ts"
import { type Notice, RESULTS, type Saved } from "../protocol/Protocol.ts"

const DEADLINE = Duration.seconds(25)
const MAX_DEPTH = 8

type Result<Name extends keyof typeof RESULTS> = (typeof RESULTS)[Name]["Type"]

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
  const outgoing = yield* makeJobQueue
  const calls = makeCalls((job) => outgoing.add(adapter.notify("c3/job", { ...job })))
  yield* Effect.addFinalizer(() => Effect.sync(() => calls.end(refuse("OpenCode has quit."))))

  const run = (name: string, params: object = {}): Effect.Effect<unknown, Refusal> =>
    Effect.timeoutFail(calls.request(name, params), {
      duration: DEADLINE,
      onTimeout: () => refuse("OpenCode is not answering."),
    })

  const read = <Name extends keyof typeof RESULTS>(
    name: Name,
    params: object = {},
  ): Effect.Effect<Result<Name>, Refusal> =>
    Effect.flatMap(run(name, params), (value) =>
      Effect.mapError(Schema.decodeUnknown(RESULTS[name] as Schema.Schema<Result<Name>>)(value), () => {
        unreadable({ host: "opencode", label: "OpenCode", part: PARTS[name], name })
        return new Refusal({ message: `c3 cannot read this version of OpenCode (${name}). Update c3.` })
      }),
    )

  return {
    run,
    read,
    /** For a call that returns only when the conversation is idle again. */
    runToEnd: calls.request,
    done: ({ id, value, failure }: Extract<Notice, { kind: "done" }>): void =>
      calls.answered(id, failure === undefined ? Effect.succeed(value) : refuse(`OpenCode said: ${failure}`)),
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
