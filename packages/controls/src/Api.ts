// What the web page reads and changes of a topic's session.
import { Facts, Mode } from "@c3/core/ports/Facts"
import { RouteId } from "@c3/core/ports/Route"
import { endpoint } from "@c3/core/runtime/Endpoints"
import { Schema } from "effect"

const Text = Schema.optional(Schema.String)

export const Steering = Schema.Struct({
  /** Pass it back with a change, which is refused if another session answers by then. */
  version: Schema.String,
  label: Schema.String,
  state: Schema.Literal("working", "idle", "asleep"),
  /** All of it in one line. */
  line: Schema.String,
  mode: Facts.fields.mode,
  modeLabel: Text,
  model: Facts.fields.model,
  effort: Text,
  branch: Text,
  contextPercent: Schema.optional(Schema.Number),
  /** The choices are empty unless they were asked for. */
  modes: Schema.Array(Schema.Struct({ id: Mode, label: Schema.String, hint: Schema.String })),
  models: Schema.Array(
    Schema.Struct({ id: Schema.String, label: Schema.String, efforts: Schema.Array(Schema.String) }),
  ),
  whyNoModes: Text,
  whyNoModels: Text,
})
export type Steering = typeof Steering.Type

/** Null where nothing answers. With `choices` it asks the host, and starts an agent that is asleep. */
export const ReadSteering = endpoint(
  "controls/read",
  Schema.Struct({ route: RouteId, choices: Schema.optional(Schema.Boolean) }),
  Schema.NullOr(Steering),
)

export const ChangeSteering = endpoint(
  "controls/change",
  Schema.Struct({
    route: RouteId,
    version: Schema.String,
    mode: Schema.optional(Mode),
    model: Text,
    effort: Text,
  }),
  Schema.Struct({ steering: Schema.NullOr(Steering), note: Text }),
)
