// The hub's copy of each member's report, read again only while a page is open, and its place in the overview.
import { Secrets } from "@c3/core/outbound/secrets/Secrets"
import { Hooks } from "@c3/core/runtime/Hooks"
import { makeWorkers, type Next } from "@c3/core/runtime/Workers"
import { fromMember } from "@c3/machines/hub/MemberCalls"
import { Members } from "@c3/machines/hub/Members"
import { Audience } from "@c3/webchat/Audience"
import { Context, Duration, Effect, Layer, Option } from "effect"
import type { Overview } from "../Api.ts"
import { checkReport } from "./Checks.ts"
import { withMembers } from "./Merge.ts"
import { ReadReport, type Report, ReportChanged } from "./Wire.ts"

const ANSWER_WITHIN = Duration.seconds(10)
const RETRY_AFTER = Duration.seconds(30)

const make = Effect.gen(function* () {
  const [members, audience, secrets, hooks] = yield* Effect.all([Members, Audience, Secrets, Hooks])
  const reports = new Map<string, Report | "unreadable">()
  /** The machines that have been asked since their last change. */
  const asked = new Set<string>()

  const workers = yield* makeWorkers(
    "Reading the overview of",
    Effect.fnUntraced(function* (name: string): Effect.fn.Return<Next> {
      const link = members.linkTo(name)
      if (!link || audience.size() === 0) return (asked.delete(name), "idle")
      const report = yield* Effect.option(Effect.timeout(members.call(name, ReadReport, {}), ANSWER_WITHIN))
      if (members.linkTo(name) !== link) return "idle"
      reports.set(
        name,
        Option.isSome(report) ? checkReport(report.value, secrets.rules(false)) : "unreadable",
      )
      yield* audience.listChanged.open
      return Option.isSome(report) ? "idle" : RETRY_AFTER
    }),
  )

  const changed = (name: string): Effect.Effect<void> =>
    Effect.suspend(() => {
      asked.delete(name)
      // The next page to open must not be shown cards that closed long ago.
      if (audience.size() === 0 || !members.linkTo(name)) reports.delete(name)
      return audience.listChanged.open
    })
  yield* hooks.on("machineChanged", ({ name }) => changed(name))
  yield* hooks.on("activitiesChanged", () => (reports.size > 0 ? audience.listChanged.open : Effect.void))

  const services = yield* Effect.context<Effect.Effect.Context<ReturnType<typeof withMembers>>>()
  audience.amendOverview(
    Effect.fnUntraced(function* (own) {
      if (members.all().length === 0) return own
      for (const { name } of members.all())
        if (members.linkTo(name) && !asked.has(name)) yield* (asked.add(name), workers.wake(name))
      return yield* Effect.provide(withMembers(own as Overview, reports), services)
    }),
  )
  return { changed }
})

export class Reports extends Context.Tag("c3/overview/Reports")<
  Reports,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.scoped(Reports, make)
}

export const noteChange = fromMember(ReportChanged, (machine) =>
  Effect.flatMap(Reports, ({ changed }) => Effect.as(changed(machine), {})),
)
