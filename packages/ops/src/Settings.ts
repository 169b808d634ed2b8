import { section } from "@c3/core/runtime/ConfigKeys"
import { isPrivateInTransit } from "@c3/util/Urls"
import { Schema } from "effect"

const TimeOfDay = Schema.String.pipe(
  Schema.pattern(/^\s*(([01]?\d|2[0-3]):[0-5]\d|off|)\s*$/i, {
    message: () => 'expected a time such as "09:00", or "off"',
  }),
)

const ReleaseAddress = Schema.Trim.pipe(
  Schema.filter((it) => it === "" || (URL.canParse(it) && isPrivateInTransit(new URL(it))), {
    message: () => "releases come only over HTTPS, so give an address that starts with https://",
  }),
)

export const opsSection = section(
  Schema.Struct({
    daily_report: Schema.optionalWith(TimeOfDay, { default: () => "09:00" }),
    update_url: Schema.optional(ReleaseAddress),
    update_public_key: Schema.optional(Schema.String),
    auto_update: Schema.optionalWith(Schema.Boolean, { default: () => false }),
  }),
)
