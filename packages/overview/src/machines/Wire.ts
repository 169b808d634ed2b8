// What a hub and a member say to each other about the overview. A route goes by the hub's id for it.
import { Steering } from "@c3/controls/Api"
import { Button, Span } from "@c3/core/ports/Content"
import { Empty, endpoint } from "@c3/core/runtime/Endpoints"
import { Schema } from "effect"

export const MAX_CARDS = 20
export const MAX_ITEMS = 200

const Text = Schema.String
const MaybeText = Schema.optional(Text)
const Count = Schema.NonNegativeInt
const Key = Text.pipe(Schema.maxLength(200))
/** A browser throws on a date that is out of range. */
const Time = Schema.Number.pipe(Schema.between(0, Date.UTC(9999, 0)))
const upTo = <A, I>(limit: number, item: Schema.Schema<A, I>) =>
  Schema.Array(item).pipe(Schema.maxItems(limit))

const Card = Schema.Struct({
  id: Key,
  step: Count,
  route: Count,
  isQuestion: Schema.Boolean,
  spans: upTo(2000, Span),
  buttons: upTo(50, upTo(8, Button)),
})

const Entry = Schema.Struct({
  key: Key,
  stage: Schema.Literal("waiting", "running", "finished", "ready"),
  title: Text,
  state: Text,
  detail: Text,
  goal: MaybeText,
  todos: Schema.optional(Schema.Struct({ done: Count, total: Count, doing: MaybeText })),
  since: Schema.optional(Time),
  route: Schema.optional(Count),
  terminal: Schema.optional(Key),
  hasFolder: Schema.optional(Schema.Boolean),
  task: Schema.optional(
    Schema.Struct({
      id: Count,
      version: Key,
      isActive: Schema.Boolean,
      changes: Schema.optional(Schema.Struct({ files: Count, added: Count, removed: Count })),
    }),
  ),
})

const Scheduled = Schema.Struct({
  id: Count,
  kind: Schema.Literal("reminder", "prompt"),
  text: Text,
  repeats: MaybeText,
  nextAt: Time,
  problem: MaybeText,
  route: Count,
})

/** The two ends may differ by a release, so a new field must be optional. */
export const Report = Schema.Struct({
  cards: upTo(MAX_CARDS, Card),
  entries: upTo(MAX_ITEMS, Entry),
  schedules: upTo(MAX_ITEMS, Scheduled),
  agents: upTo(MAX_ITEMS, Schema.Struct({ name: Key, folder: Text })),
  steering: upTo(MAX_ITEMS, Schema.Struct({ route: Count, steering: Steering.omit("modes", "models") })),
})
export type Report = typeof Report.Type

export const ReadReport = endpoint("overview/report", Empty, Report)

/** A member says this once after each reading, so it is silent while nobody looks. */
export const ReportChanged = endpoint("overview/changed", Empty, Empty)

/** Runs one of the operations in `Relayed.ts` for the hub's page. */
export const RunForHub = endpoint(
  "overview/run",
  Schema.Struct({ name: Text, input: Schema.Unknown }),
  Schema.Unknown,
)
