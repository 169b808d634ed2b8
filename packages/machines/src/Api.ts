// The endpoints that `c3 join` and `c3 machine add` call, on this machine and through `c3 link enrol` on the other.
import { Empty, endpoint } from "@c3/core/runtime/Endpoints"
import { Schema } from "effect"
import { Dial } from "./Dial.ts"

const Notes = Schema.Array(Schema.String)

/** Who this machine is. The id is made at the first call, and stays. */
export const Identify = endpoint(
  "machines/identify",
  Schema.Struct({ as: Schema.Literal("hub", "member") }),
  Schema.Struct({ id: Schema.String, name: Schema.String }),
)

export const AddMember = endpoint(
  "machines/add",
  Schema.Struct({ id: Schema.String, name: Schema.String, dial: Schema.optional(Dial) }),
  Notes,
)

export const JoinHub = endpoint(
  "machines/join",
  Schema.Struct({ hub: Schema.String, name: Schema.String, dial: Schema.optional(Dial) }),
  Notes,
)

/** Returns once the link is up, or refuses with why it is not. With no name, it is the link to the hub. */
export const AwaitLink = endpoint(
  "machines/await",
  Schema.Struct({ name: Schema.optional(Schema.String) }),
  Schema.Struct({}),
)

const Machine = Schema.Struct({
  name: Schema.String,
  role: Schema.Literal("hub", "member"),
  state: Schema.Literal("this machine", "connected", "away"),
  version: Schema.NullOr(Schema.String),
  /** How long it has been away, in milliseconds. */
  awayFor: Schema.NullOr(Schema.Number),
  /** The names of the topics that a member holds. */
  topics: Schema.Array(Schema.String),
  /** Why it cannot be reached, if this machine dials it. */
  problem: Schema.NullOr(Schema.String),
})
export type Machine = typeof Machine.Type

export const ListMachines = endpoint("machines/list", Empty, Schema.Array(Machine))
