// The chat command for the person's time zone.
import { say } from "@c3/core/ports/Content"
import { Config } from "@c3/core/runtime/Config"
import { chatCommand } from "@c3/core/runtime/Operation"
import { refuse } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { showTime, zoneNamed } from "@c3/util/Zone"
import { Clock, Effect } from "effect"
import { SECTION } from "./Operations.ts"

export const timeZone = chatCommand({
  name: "timezone",
  section: SECTION,
  usage: "[ZONE]",
  summary: "See or set your time zone",
  details: "For example: /timezone Europe/Berlin, or /timezone UTC+5:30",
  run: Effect.fnUntraced(function* ({ args }) {
    const config = yield* Config
    if (args !== "") {
      // An abbreviation such as EST or IST names a fixed offset, or another country's zone.
      const value = /\/|^(utc|gmt)|^[+−–-]/i.test(args) ? zoneNamed(args) : undefined
      if (!value)
        return yield* refuse(
          `"${preview(args)}" is not a zone. Try: /timezone America/New_York, or /timezone UTC+3`,
        )
      yield* config.update(() => [[["timezone"], value]])
    }
    const zone = config.zone()
    return say(`c3 uses ${zone}, where it is ${showTime(yield* Clock.currentTimeMillis, zone)}.`)
  }),
})
