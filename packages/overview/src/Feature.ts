// What the web chat's home screen shows and does.
import { feature } from "@c3/core/runtime/Feature"

export const overview = feature({ title: "The web overview" })
