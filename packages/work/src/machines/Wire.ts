// What a hub and its members tell each other of agents and tasks. A new field must be optional.
import { Place } from "@c3/core/ports/Route"
import { Empty, endpoint } from "@c3/core/runtime/Endpoints"
import { Where } from "@c3/machines/link/Wire"
import { Duration, Schema } from "effect"
import { AgentMessage, MAX_BYTES } from "../messaging/AgentMessages.ts"
import { PartReport } from "../tasks/Task.ts"

/** For a call that failed although the link is up. A new link is tried at once. */
export const RETRY_AFTER = Duration.seconds(30)

export const MAX_NAMES = 500
export const MAX_RANGES = 100
export const MAX_OPEN = 200
export const MAX_JOBS = 1000
const MAX_NUMBER = 999_999_999

const Name = Schema.String.pipe(Schema.maxLength(32), Schema.pattern(/^[\p{L}\p{N}][\p{L}\p{M}\p{N}_-]*$/u))
const Names = Schema.Array(Name).pipe(Schema.maxItems(MAX_NAMES))
const TaskNumber = Schema.Int.pipe(Schema.between(0, MAX_NUMBER))

export const NumberRange = Schema.Struct({ first: TaskNumber, last: TaskNumber })
export type NumberRange = typeof NumberRange.Type

/** A task that has not ended. */
const OpenTask = Schema.Struct({
  id: TaskNumber,
  /** Where it reports. */
  at: Where,
  isLoop: Schema.Boolean,
  awaitsVerdict: Schema.Boolean,
})
export type OpenTask = typeof OpenTask.Type

/** What a member has. */
export const Inventory = Schema.Struct({
  agents: Names,
  teams: Names,
  jobs: Schema.Array(TaskNumber).pipe(Schema.maxItems(MAX_JOBS)),
  /** They cover its tasks' numbers. */
  numbers: Schema.Array(NumberRange).pipe(Schema.maxItems(MAX_RANGES)),
  open: Schema.Array(OpenTask).pipe(Schema.maxItems(MAX_OPEN)),
  /** The last number that it has used or skipped. */
  lastNumber: TaskNumber,
})
export type Inventory = typeof Inventory.Type

/** The hub answers with the number that the member should go on from, unless it is past that already. */
export const SendInventory = endpoint("work/inventory", Inventory, Schema.Struct({ nextNumber: Schema.Int }))

export const Listing = Schema.Literal("agents", "cost", "history", "loop_list", "team_status", "jobs")

/** The other machines that have something for this listing. */
export const AskWhoHas = endpoint(
  "work/who-has",
  Schema.Struct({ listing: Listing }),
  Schema.Array(Schema.String),
)

/** Every machine's open tasks that report in this topic. */
export const AskWhatRuns = endpoint(
  "work/what-runs",
  Where,
  Schema.Array(Schema.Struct({ id: Schema.Number, machine: Schema.String })),
)

/** A retry has the same `id`. */
export const RelayedMessage = Schema.Struct({
  ...AgentMessage.fields,
  text: AgentMessage.fields.text.pipe(Schema.filter((text) => Buffer.byteLength(text) <= MAX_BYTES)),
  id: Schema.String.pipe(Schema.maxLength(64)),
  /** On the way to the hub, the sender's topic. On the way from it, the receiver's, unless `to` is an agent. */
  at: Schema.optional(Where),
})
export type RelayedMessage = typeof RelayedMessage.Type

/** With no field set, the receiver has the message. */
export const Outcome = Schema.Struct({
  /** The reason. */
  dropped: Schema.optional(Schema.String),
  /** The sender's topic has been told of the drop. */
  isAnnounced: Schema.optional(Schema.Boolean),
  isHeld: Schema.optional(Schema.Boolean),
})
export type Outcome = typeof Outcome.Type

export const PassMessage = endpoint("work/message", RelayedMessage, Outcome)

const NewPart = Schema.Struct({
  agent: Schema.String,
  goal: Schema.String,
  context: Schema.optional(Schema.String),
  /** Where its cards and result go. */
  place: Place.omit("channel"),
  parent: Schema.Number,
  maxCostUsd: Schema.Number,
  inPlace: Schema.Boolean,
})
export type NewPart = typeof NewPart.Type

/** Starts or cancels a team's part on a member, and reads how it stands. It is safe to repeat. */
export const SyncPart = endpoint(
  "work/part",
  Schema.Struct({ key: Schema.String, start: Schema.optional(NewPart), cancel: Schema.Boolean }),
  Schema.NullOr(PartReport),
)

/** It carries nothing, so a member can only ever answer what the hub asks of its own parts. */
export const PartsChanged = endpoint("work/parts-changed", Empty, Empty)
