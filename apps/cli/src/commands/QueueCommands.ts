import { callLockHolder } from "@c3/client/BrokerProcess"
import { callBroker } from "@c3/client/ControlClient"
import { print, printJson } from "@c3/client/Output"
import { type LocalCommand, command, json, phrase, toggle } from "@c3/core/runtime/CliCommand"
import { type Endpoint } from "@c3/core/runtime/Endpoints"
import { GetStatus, ListQueues, ReadQueue, ReadUnsent, RestoreQueue } from "@c3/core/status/Api"
import { table } from "@c3/util/Table"
import { age, count } from "@c3/util/Text"
import { Clock, Console, Effect } from "effect"
import { lookUp } from "./Subject.ts"

const route = phrase("TOPIC")

/** With no broker running they open the database themselves, since looking at a queue should not start one. */
const callQueues = <A, B, C, D>(endpoint: Endpoint<A, B, C, D>, body: A) =>
  Effect.catchTag(callLockHolder(endpoint, body), "NotRunning", () =>
    Effect.flatMap(
      Effect.promise(() => import("@c3/ops/daemon/Offline")),
      ({ callOffline }) => callOffline(endpoint, body),
    ),
  )

export const queueCommands: ReadonlyArray<LocalCommand> = [
  command({
    name: "queue list",
    synonyms: ["queue"],
    summary: "List the queues that hold something",
    details: "For an agent it adds the queued tasks.",
    params: { name: phrase("AGENT|TOPIC"), json },
    run: Effect.fnUntraced(function* ({ name: wanted, json: asJson }) {
      const subject =
        wanted === undefined
          ? undefined
          : yield* lookUp(wanted, (yield* callBroker(GetStatus, {})).routes, { queued: true })
      const queues = (yield* callQueues(ListQueues, {})).filter(
        ({ name }) => subject?.topics.some((it) => it.name === name) ?? true,
      )
      const now = yield* Clock.currentTimeMillis
      const taskLines = subject?.taskLines ?? []
      if (asJson) return yield* printJson(subject ? { queues, tasks: subject.tasks } : queues)
      if (queues.length === 0) return yield* print(taskLines.join("\n") || "Nothing is queued.")
      const rows = queues.map(({ name, queued, aside, oldestAt }) => [
        name,
        queued,
        oldestAt === null ? "" : age(now - oldestAt),
        aside,
      ])
      yield* print(...table([["TOPIC", "QUEUED", "OLDEST", "SET ASIDE"], ...rows]), ...taskLines)
    }),
  }),
  command({
    name: "queue show",
    summary: "Print held messages, oldest first",
    params: { route, json },
    run: Effect.fnUntraced(function* (values) {
      const rows = yield* callQueues(ReadQueue, { route: values.route })
      if (values.json) return yield* printJson(rows)
      const entries = rows.map(({ route: name, state, message }) => {
        const head = [
          name,
          message.sender.name,
          new Date(message.sentAt).toLocaleString(),
          state === "aside" && "set aside",
        ]
        return `${head.filter(Boolean).join(" · ")}\n${message.text.replace(/^/gm, "  ")}`
      })
      yield* print(entries.join("\n\n") || "Nothing is queued.")
    }),
  }),
  command({
    name: "queue export",
    summary: "Print held messages as JSON Lines",
    params: { route, unsent: toggle("unsent", "Export c3's own messages that are not posted instead") },
    run: Effect.fnUntraced(function* (values) {
      const request = { route: values.route }
      const rows = values.unsent
        ? yield* callQueues(ReadUnsent, request)
        : yield* callQueues(ReadQueue, request)
      for (const row of rows) yield* Console.log(JSON.stringify(row))
    }),
  }),
  command({
    name: "queue restore",
    summary: "Bring back messages that were set aside",
    params: { route },
    run: (values) =>
      Effect.flatMap(callQueues(RestoreQueue, values), ({ restored }) =>
        print(restored === 0 ? "Nothing is set aside." : `Restored ${count(restored, "message")}.`),
      ),
  }),
]
