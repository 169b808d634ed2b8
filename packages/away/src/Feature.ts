// Finding terminals from the phone, and catching up on them.
import { feature } from "@c3/core/runtime/Feature"

export const away = feature({ title: "Away from the desk" })
