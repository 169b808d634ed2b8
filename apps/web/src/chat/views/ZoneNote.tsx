// Says when c3's time zone is not this device's.
import type { SetZone } from "@c3/overview/Api"
import type { VNode } from "preact"
import { operate } from "../Broker.ts"
import { chat } from "../Chat.ts"
import { differsFromHere } from "../Times.ts"

export const ZoneNote = (): VNode | null => {
  const zone = chat.overview?.zone
  if (zone === undefined || !differsFromHere(zone)) return null
  const { timeZone: own } = Intl.DateTimeFormat().resolvedOptions()
  const adopt = (): void => void chat.attempt(() => operate<typeof SetZone>("overview/zone", { zone: own }))
  return (
    <p class="zone-note">
      <span>
        Schedules, and times inside messages, use {zone}. This device uses {own}.
      </span>
      <button type="button" class="button" onClick={adopt}>
        Use {own}
      </button>
    </p>
  )
}
