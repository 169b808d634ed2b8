// The config keys of the daily report, of sleep and of updates.
import { key, optionalKey, section } from "@c3/core/runtime/ConfigKeys"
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
    daily_report: key(
      TimeOfDay,
      "09:00",
      'When, in your time zone, the broker backs up its database and sends a silent report to your DM. `"off"` keeps only the backup.',
    ),
    keep_awake: key(
      Schema.Boolean,
      true,
      "`false` lets the machine go to sleep while a turn runs or a card is open.",
    ),
    update_url: optionalKey(
      ReleaseAddress,
      "The HTTPS address of a folder with `SHA256SUMS` and `c3-broker-VERSION.tgz`. With it set, the broker checks every 6 hours and tells you once per release.",
    ),
    update_public_key: optionalKey(
      Schema.String,
      "An Ed25519 key in base64. With it set, a release must have a valid `SHA256SUMS.sig`.",
    ),
    auto_update: key(
      Schema.Boolean,
      false,
      "`true` installs a new release and restarts. A release that fails is tried again once a day.",
    ),
  }),
)
