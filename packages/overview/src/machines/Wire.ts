// What a hub and a member say to each other about the overview. A route goes by the hub's id for it.
import { Steering } from "@c3/controls/Api"
import { Empty, endpoint } from "@c3/core/runtime/Endpoints"
import { Schema } from "effect"
import { cardFields, entryFields, Key, scheduleFields, upTo } from "../Api.ts"

export const MAX_CARDS = 20
export const MAX_ITEMS = 200

const route = Schema.NonNegativeInt

/** The two ends may differ by a release, so a new field must be optional. */
export const Report = Schema.Struct({
  cards: upTo(MAX_CARDS, Schema.Struct({ ...cardFields, route })),
  entries: upTo(MAX_ITEMS, Schema.Struct({ ...entryFields, route: Schema.optional(route) })),
  schedules: upTo(MAX_ITEMS, Schema.Struct({ ...scheduleFields, route })),
  agents: upTo(MAX_ITEMS, Schema.Struct({ name: Key, folder: Schema.String })),
  steering: upTo(MAX_ITEMS, Schema.Struct({ route, steering: Steering.omit("modes", "models") })),
})
export type Report = typeof Report.Type

export const ReadReport = endpoint("overview/report", Empty, Report)

/** A member says this once after each reading, so it is silent while nobody looks. */
export const ReportChanged = endpoint("overview/changed", Empty, Empty)

/** Runs one of the operations in `Relayed.ts` for the hub's page. */
export const RunForHub = endpoint(
  "overview/run",
  Schema.Struct({ name: Schema.String, input: Schema.Unknown }),
  Schema.Unknown,
)
