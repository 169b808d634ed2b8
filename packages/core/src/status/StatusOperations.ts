// What the CLI and other clients can ask about the broker, its topics and its sessions.
import { refuse } from "@c3/util/Refusal"
import { ancestorPids } from "@c3/util/system/System"
import { table } from "@c3/util/Table"
import { age, count } from "@c3/util/Text"
import { Effect, Schema } from "effect"
import { Outbox } from "../outbound/Outbox.ts"
import { say } from "../ports/Content.ts"
import { Routes } from "../routes/Routes.ts"
import { phrase } from "../runtime/CliCommand.ts"
import { Config } from "../runtime/Config.ts"
import { type CliCaller, operation, Report } from "../runtime/Operation.ts"
import { Sessions } from "../sessions/Sessions.ts"
import { describeSession } from "../turns/Claims.ts"
import { type BrokerStatus, GetStatus, ReloadConfig, type RouteStatus, SessionStatus } from "./Api.ts"
import { lookUp } from "./NamedSubject.ts"
import { describeBacklog, Status } from "./Status.ts"
import { channelLines } from "./StatusCommands.ts"

const readStatus = Effect.flatMap(Status, ({ read }) => read)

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

const show = operation({
  name: "status/show",
  summary: "Show the broker's health and what each topic is doing",
  input: Schema.Struct({ name: Schema.optional(Schema.String) }),
  output: Report,
  run: Effect.fnUntraced(function* ({ name }) {
    const status = yield* readStatus
    if (name === undefined) return { text: describeStatus(status).join("\n"), data: status }
    const { routes, json, above, below } = yield* lookUp(name, "status")
    const topics = status.routes.filter(({ id }) => routes.includes(id))
    return {
      text: [...above, ...routeTable(topics, status.now), ...below].join("\n"),
      data: { ...json, topics },
    }
  }),
  show: ({ text }) => text,
}).cli({
  name: "status",
  details: "It exits 1 when no broker is running.",
  params: { name: phrase("AGENT|TOPIC") },
  json: ({ data }) => data,
  whenStopped: "refuse",
})

const read = operation({ ...GetStatus, run: () => readStatus }).cli({
  name: "topics",
  summary: "List the topics and who holds each",
  params: {},
  json: ({ routes }) => routes,
  whenStopped: "refuse",
  show: ({ routes }) =>
    routes.length === 0
      ? "There are no topics yet. Run: c3 setup"
      : table([
          ["NAME", "GROUP", "CHAT", "TOPIC", "STATE", "QUEUED", "SESSION"],
          ...routes.map((route) => [
            route.name,
            route.group ?? "",
            route.chat,
            route.kind === "topic" ? route.thread : "",
            routeState(route),
            route.queued,
            route.holder ? `${route.holder.label} (pid ${route.holder.pid})` : "",
          ]),
        ]).join("\n"),
})

/** The caller's ancestors, nearest first. One of them is the session that it runs in, if any. */
const Ancestors = Schema.Struct({ pids: Schema.Array(Schema.Number) })

const fromSession = {
  params: {},
  whenStopped: "refuse",
  parse: (_: object, { pid }: CliCaller) => Effect.map(ancestorPids(pid), (pids) => ({ pids })),
} as const

const sessions = operation({
  name: "sessions/list",
  summary: "List the open sessions",
  input: Ancestors,
  output: Schema.Array(Schema.Struct({ ...SessionStatus.fields, isCaller: Schema.Boolean })),
  run: Effect.fnUntraced(function* ({ pids }: typeof Ancestors.Type) {
    const all = (yield* readStatus).sessions
    const own = pids.find((pid) => all.some((session) => session.pid === pid))
    return all.map((session) => ({ ...session, isCaller: session.pid === own }))
  }),
  show: (all) =>
    all.length === 0
      ? "No session is open."
      : table([
          ["HOST", "PID", "TOPIC", "DELIVERY", "FOLDER"],
          ...all.map(({ label, pid, route, delivery, cwd, isCaller }) => [
            isCaller ? `${label} (this one)` : label,
            pid,
            route ?? "-",
            delivery,
            cwd,
          ]),
        ]).join("\n"),
}).cli({ ...fromSession, name: "sessions", json: true })

const ping = operation({
  name: "ping",
  summary: "From inside a session, post a line in its topic",
  input: Ancestors,
  output: Schema.Struct({ route: Schema.String }),
  run: Effect.fnUntraced(function* ({ pids }: typeof Ancestors.Type) {
    const all = (yield* Sessions).all()
    const own = pids.flatMap((pid) => all.filter(({ info }) => info.pid === pid))
    const session = own.find(({ route }) => route !== null) ?? own[0]
    if (!session)
      return yield* refuse("Run this from inside an agent's session, so that c3 can tell which one it is.")
    if (session.route === null)
      return yield* refuse("This session is not attached to a topic. Attach it first.")
    const content = say("📍 This session is here: ", ...describeSession(session.info))
    yield* (yield* Outbox).post(session.route, content, { priority: "answer" })
    return { route: (yield* Routes).get(session.route).name }
  }),
  show: ({ route }) => `Posted in ${route}.`,
}).cli({ ...fromSession, name: "ping" })

const reload = operation({
  ...ReloadConfig,
  run: () => Effect.flatMap(Config, (config) => Effect.as(config.reload, {})),
  show: () => "The config is reloaded.",
}).cli({
  name: "reload",
  summary: "Read the config again; sessions stay attached",
  synonyms: ["reload-config"],
  details: "The broker also does this by itself when the file changes, and on SIGHUP.",
  params: {},
  whenStopped: "refuse",
})

export const statusOperations = [show, read, sessions, ping, reload]
