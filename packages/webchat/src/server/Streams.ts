// The event streams, which hold one JSON value a line.
import { Routes } from "@c3/core/routes/Routes"
import { Commands } from "@c3/core/runtime/Commands"
import { supervise } from "@c3/core/runtime/Workers"
import { AutoStart } from "@c3/core/sessions/AutoStart"
import { Status } from "@c3/core/status/Status"
import { Attach } from "@c3/core/turns/Attach"
import { defaultGroup } from "@c3/core/turns/ProjectTopics"
import { reject } from "@c3/util/Http"
import { Effect, Schedule } from "effect"
import type { ServerResponse } from "node:http"
import { finished } from "node:stream"
import { Audience, writeEvent } from "../Audience.ts"
import { ARCHIVED, attachWords, UNREAD } from "../Conversations.ts"
import { HistoryRepo } from "../HistoryRepo.ts"
import { type Login, LoginRepo } from "../LoginRepo.ts"
import { type Conversation, HEARTBEAT_MS } from "../Protocol.ts"
import { CHANNEL } from "../Settings.ts"

const MAX_STREAMS = 32
const LIST_GAP = "100 millis"
const heartbeats = Schedule.spaced(HEARTBEAT_MS)

const sendList = Effect.gen(function* () {
  const [audience, history, status] = yield* Effect.all([Audience, HistoryRepo, Status])
  const [routes, autoStart] = yield* Effect.all([Routes, AutoStart])
  if (audience.size() === 0) return
  const isDefaultGroup = defaultGroup(yield* (yield* Attach).groups)?.channel.name === CHANNEL
  const conversations: Array<Conversation> = []
  for (const route of (yield* status.read).routes.filter(({ channel }) => channel === CHANNEL)) {
    const { id, name, queued: held, holder, machine, machineIsAway } = route
    const state = machineIsAway ? "away" : route.state
    conversations.push({
      id,
      name,
      state: state === "no session" && autoStart.willStart(id) ? "asleep" : state,
      machine,
      held,
      holder: holder && { label: holder.label, cwd: holder.cwd },
      latest: yield* history.latest(id),
      isUnread: routes.setting(id, UNREAD) !== undefined,
      isArchived: routes.setting(id, ARCHIVED),
      attachAs: attachWords(route, isDefaultGroup),
    })
  }
  yield* audience.tell({ type: "conversations", conversations })
  const overview = yield* audience.overview
  if (overview) yield* audience.tell({ type: "overview", overview })
})

/** Sends the list of conversations after each change, for ever. */
export const followConversations = Effect.gen(function* () {
  const { listChanged } = yield* Audience
  yield* Effect.zipRight(listChanged.await, listChanged.close)
  yield* supervise("The list of conversations", sendList)
  yield* Effect.sleep(LIST_GAP)
}).pipe(Effect.forever)

/** Runs until the browser hangs up, or its login ends. */
export const streamEvents = Effect.fnUntraced(function* (response: ServerResponse, login: Login) {
  const [audience, logins] = yield* Effect.all([Audience, LoginRepo])
  if (audience.size() >= MAX_STREAMS) return yield* reject(429, "Too many tabs are open. Close some.")
  const commands = (yield* Commands).all().map(({ name, usage = "", summary }) => ({ name, usage, summary }))
  response.writeHead(200, { "content-type": "application/x-ndjson" })
  writeEvent(response, { type: "hello", commands })
  yield* audience.join(response)
  yield* Effect.sync(() => writeEvent(response, { type: "heartbeat" })).pipe(
    Effect.zipRight(logins.check(login)),
    Effect.repeat({ schedule: heartbeats, while: (found) => found === "whole" }),
    Effect.raceFirst(Effect.async<void>((resume) => void finished(response, () => resume(Effect.void)))),
  )
}, Effect.scoped)
