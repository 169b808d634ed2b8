import { describeAgent } from "@c3/agents/chat/Helpers"
import { callBroker } from "@c3/client/ControlClient"
import { print, printJson } from "@c3/client/Output"
import { plainText, say } from "@c3/core/ports/Content"
import { type LocalCommand, command, json, phrase } from "@c3/core/runtime/CliCommand"
import { configFile, Paths } from "@c3/core/runtime/Paths"
import { GetStatus, Ping } from "@c3/core/status/Api"
import { type BrokerStatus, describeBacklog, type RouteStatus } from "@c3/core/status/Status"
import { channelLines } from "@c3/core/status/StatusCommands"
import { ancestorPids } from "@c3/util/Processes"
import { refuse } from "@c3/util/Refusal"
import { table } from "@c3/util/Table"
import { age, count } from "@c3/util/Text"
import { Effect } from "effect"
import { existsSync } from "node:fs"
import { lookUp } from "./Subject.ts"

const readStatus = Effect.catchTag(
  callBroker(GetStatus, {}),
  "NotRunning",
  Effect.fnUntraced(function* (notRunning) {
    return yield* existsSync(configFile(yield* Paths))
      ? notRunning
      : refuse("c3 is not set up. Run: c3 setup")
  }),
)

const routeState = ({ state, unreachable }: RouteStatus): string => (unreachable ? "unreachable" : state)

const routeTable = (routes: ReadonlyArray<RouteStatus>, now: number): ReadonlyArray<string> =>
  table(
    routes.map((route) => [
      route.name,
      routeState(route),
      [route.holder && `${route.holder.label}, ${route.holder.delivery}`, ...describeBacklog(route, now)]
        .filter(Boolean)
        .join("; "),
    ]),
  )

const describeStatus = (status: BrokerStatus): ReadonlyArray<string> => {
  const active = status.routes.filter(
    (it) => it.holder !== null || describeBacklog(it, status.now).length > 0,
  )
  const problems = [
    ...status.problems,
    ...status.routes.flatMap(({ name, unreachable }) => (unreachable ? [`${name}: ${unreachable}`] : [])),
  ]
  return [
    `c3 is running: pid ${status.pid}, up ${age(status.now - status.startedAt)}, ${count(status.sessions.length, "session")}.`,
    ...channelLines(status),
    ...status.notes,
    ...(active.length > 0 ? [""] : []),
    ...routeTable(active, status.now),
    ...problems.map((problem) => `\nProblem: ${problem}`),
  ]
}

export const statusCommands: ReadonlyArray<LocalCommand> = [
  command({
    name: "status",
    summary: "Show the broker's health and what each topic is doing",
    details: "It exits 1 when no broker is running.",
    params: { name: phrase("AGENT|TOPIC"), json },
    run: Effect.fnUntraced(function* ({ name, json: asJson }) {
      const status = yield* readStatus
      if (name === undefined) return yield* asJson ? printJson(status) : print(...describeStatus(status))
      const { taskLines, ...subject } = yield* lookUp(name, status.routes, { active: true })
      if (asJson) return yield* printJson(subject)
      const { agent, topics } = subject
      yield* print(
        ...(agent ? [plainText(say(...describeAgent(agent)))] : []),
        ...routeTable(topics, status.now),
        ...taskLines,
      )
    }),
  }),
  command({
    name: "topics",
    summary: "List the topics and who holds each",
    params: { json },
    run: (flags) =>
      Effect.flatMap(readStatus, ({ routes }) => {
        if (flags.json) return printJson(routes)
        if (routes.length === 0) return print("There are no topics yet. Run: c3 setup")
        const rows = routes.map((route) => [
          route.name,
          route.group ?? "",
          route.chat,
          route.kind === "topic" ? route.thread : "",
          routeState(route),
          route.queued,
          route.holder ? `${route.holder.label} (pid ${route.holder.pid})` : "",
        ])
        return print(...table([["NAME", "GROUP", "CHAT", "TOPIC", "STATE", "QUEUED", "SESSION"], ...rows]))
      }),
  }),
  command({
    name: "sessions",
    summary: "List the open sessions",
    params: { json },
    run: Effect.fnUntraced(function* (flags) {
      const ancestors = yield* ancestorPids(process.pid)
      const all = (yield* readStatus).sessions
      const own = ancestors.find((pid) => all.some((session) => session.pid === pid))
      const sessions = all.map((session) => ({ ...session, isCaller: session.pid === own }))
      if (flags.json) return yield* printJson(sessions)
      if (sessions.length === 0) return yield* print("No session is open.")
      const rows = sessions.map(({ label, pid, route, delivery, cwd, isCaller }) => [
        isCaller ? `${label} (this one)` : label,
        pid,
        route ?? "-",
        delivery,
        cwd,
      ])
      yield* print(...table([["HOST", "PID", "TOPIC", "DELIVERY", "FOLDER"], ...rows]))
    }),
  }),
  command({
    name: "ping",
    summary: "From inside a session, post a line in its topic",
    params: {},
    run: Effect.fnUntraced(function* () {
      const { route } = yield* callBroker(Ping, { pids: yield* ancestorPids(process.pid) })
      yield* print(`Posted in ${route}.`)
    }),
  }),
]
