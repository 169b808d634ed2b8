// Each member tells the hub what waits, works and has finished on it, so that listings and the board cover them all.
import { Routes } from "@c3/core/routes/Routes"
import { Empty, endpoint } from "@c3/core/runtime/Endpoints"
import { Hooks } from "@c3/core/runtime/Hooks"
import { operation } from "@c3/core/runtime/Operation"
import { makeWorkers, type Next } from "@c3/core/runtime/Workers"
import { OtherMachines, type RemoteWork } from "@c3/core/sessions/OtherMachines"
import { Sessions } from "@c3/core/sessions/Sessions"
import { isTerminalKey, moveVersion, terminalsOf } from "@c3/core/sessions/Terminals"
import { makeDirectory } from "@c3/machines/hub/Directory"
import { Members } from "@c3/machines/hub/Members"
import { CHANNEL, Where, whereOf } from "@c3/machines/link/Wire"
import { Member } from "@c3/machines/member/Member"
import { Membership } from "@c3/machines/member/Membership"
import { preview } from "@c3/util/Text"
import { Clock, Context, Duration, Effect, Layer, Schema, Struct } from "effect"
import { readActivities } from "../Activities.ts"

const MAX_ENTRIES = 200
const MAX_TEXT = 100
/** The first change is reported at once, and those that follow it together. */
const REPORT_GAP = Duration.seconds(1)
const RETRY_AFTER = Duration.seconds(30)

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
export const sendReports = Effect.gen(function* () {
  const [member, membership, hooks] = yield* Effect.all([Member, Membership, Hooks])
  const read = Effect.provide(readWork, yield* Effect.context<Effect.Effect.Context<typeof readWork>>())
  let sent: { readonly link: unknown; readonly json: string } | undefined
  let notBefore = 0
  const worker = yield* makeWorkers(
    "The report to the hub",
    Effect.fnUntraced(function* (): Effect.fn.Return<Next> {
      const link = membership.link()
      const now = yield* Clock.currentTimeMillis
      if (!link) return "idle"
      if (now < notBefore) return Duration.millis(notBefore - now)
      const work = yield* read
      const json = JSON.stringify(work)
      notBefore = now + Duration.toMillis(REPORT_GAP)
      if (sent?.link === link && sent.json === json) return "idle"
      if (!(yield* Effect.isSuccess(member.request(Report, work)))) return RETRY_AFTER
      sent = { link, json }
      return "idle"
    }),
  )
  for (const event of ["activitiesChanged", "membershipChanged"] as const)
    yield* hooks.on(event, () => (membership.link() ? worker.wake("") : Effect.void))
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
    const isOwn =
      route && (members.holderOf(route.id) === machine || (yield* members.wasAsked(route.id, machine)))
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

export const receiveReport = operation({
  name: `member/${Report.name}`,
  input: Schema.Struct({ machine: Schema.String, body: Report.input }),
  output: Empty,
  run: ({ machine, body }) => Effect.flatMap(Reports, ({ receive }) => Effect.as(receive(machine, body), {})),
})
