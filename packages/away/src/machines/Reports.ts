// Each member tells the hub what waits, works and has finished on it, so that listings and the board cover them all.
import { Routes } from "@c3/core/routes/Routes"
import { Empty, endpoint } from "@c3/core/runtime/Endpoints"
import { Hooks } from "@c3/core/runtime/Hooks"
import { OtherMachines, type RemoteWork } from "@c3/core/sessions/OtherMachines"
import { Sessions } from "@c3/core/sessions/Sessions"
import { isTerminalKey, moveVersion, terminalsOf } from "@c3/core/sessions/Terminals"
import { makeDirectory } from "@c3/machines/hub/Directory"
import { fromMember } from "@c3/machines/hub/MemberCalls"
import { Members } from "@c3/machines/hub/Members"
import { CHANNEL, Where, whereOf } from "@c3/machines/link/Wire"
import { keepHubTold } from "@c3/machines/member/Reporting"
import { preview } from "@c3/util/Text"
import { Context, Duration, Effect, Layer, Schema, Struct } from "effect"
import { readActivities } from "../Activities.ts"

const MAX_ENTRIES = 200
const MAX_TEXT = 100

const Work = Schema.Struct({
  kind: Schema.Literal("terminal", "agent", "task"),
  key: Schema.String.pipe(Schema.maxLength(20)),
  name: Schema.String,
  detail: Schema.String,
  state: Schema.Literal("waiting", "working", "finished", "idle"),
  note: Schema.optional(Schema.String),
  since: Schema.optional(Schema.Number),
  at: Schema.optional(Where),
  messageId: Schema.optional(Schema.Int),
  version: Schema.optional(Schema.String.pipe(Schema.pattern(/^\w{1,12}$/))),
})
type Work = typeof Work.Type
const Report = endpoint("away/report", Schema.Array(Work).pipe(Schema.maxItems(MAX_ENTRIES)), Empty)

const readWork = Effect.gen(function* () {
  const [routes, sessions] = yield* Effect.all([Routes, Sessions])
  const versions = new Map(
    terminalsOf(sessions).map(({ key, session }) => [key, moveVersion(session, undefined)]),
  )
  return (yield* readActivities)
    .flatMap((entry): ReadonlyArray<Work> => {
      const route = entry.route === null ? undefined : routes.get(entry.route)
      // A topic from before it joined means nothing to the hub.
      if (route && route.channel !== CHANNEL && entry.kind !== "terminal") return []
      const at = route?.channel === CHANNEL ? whereOf(route) : undefined
      return [{ ...Struct.omit(entry, "route", "link", "machine"), at, version: versions.get(entry.key) }]
    })
    .slice(0, MAX_ENTRIES)
})

/** A member's half. */
export const sendReports = keepHubTold(Report, {
  read: readWork,
  causes: ["activitiesChanged"],
  gap: Duration.seconds(1),
})

const make = Effect.gen(function* () {
  const [members, others, hooks] = yield* Effect.all([Members, OtherMachines, Hooks])
  const directory = yield* makeDirectory
  const reports = new Map<string, ReadonlyArray<RemoteWork>>()

  const publish = (): void => {
    const names = members.all().map(({ name }) => name)
    for (const name of reports.keys()) if (!members.linkTo(name)) reports.delete(name)
    const away = names.filter((name) => !members.linkTo(name))
    others.setMembers(
      names.length > 0 ? { ownName: members.ownName(), work: [...reports.values()].flat(), away } : undefined,
    )
  }
  const changed = Effect.suspend(() => (publish(), hooks.emit("activitiesChanged", undefined)))
  publish()
  yield* hooks.on("machineChanged", () => changed)

  /** A member's words are shortened to a line, and it is shown only in routes where it may post. */
  const checked = Effect.fnUntraced(function* (machine: string, { at, ...work }: Work) {
    const route = at && directory.find(at)
    const isOwn = route && (yield* members.mayPost(route.id, machine))
    if (work.kind === "terminal" ? !isTerminalKey(work.key) : !isOwn) return []
    const [name, detail, note] = [work.name, work.detail, work.note ?? ""].map((it) =>
      preview(it, MAX_TEXT),
    ) as [string, string, string]
    return [{ ...work, machine, name, detail, note: note || undefined, route: isOwn ? route.id : null }]
  })

  return {
    receive: Effect.fnUntraced(function* (machine: string, work: ReadonlyArray<Work>) {
      reports.set(machine, (yield* Effect.forEach(work, (it) => checked(machine, it))).flat())
      yield* changed
    }),
  }
})

/** The hub's half. */
export class Reports extends Context.Tag("c3/away/Reports")<Reports, Effect.Effect.Success<typeof make>>() {
  static readonly layer = Layer.effect(Reports, make)
}

export const receiveReport = fromMember(Report, (machine, work) =>
  Effect.flatMap(Reports, ({ receive }) => Effect.as(receive(machine, work), {})),
)
