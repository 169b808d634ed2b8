// Core as a feature: its tables and operations, and the services that keep files in the state folder.
import { Effect, Layer } from "effect"
import { registerDownloader } from "./inbound/Downloader.ts"
import { Downloads } from "./inbound/Downloads.ts"
import { Uploads } from "./outbound/Uploads.ts"
import { sendPictures } from "./prompts/Pictures.ts"
import { feature } from "./runtime/Feature.ts"
import { coreTables } from "./store/Tables.ts"

export const core = feature({
  title: "Looking",
  tables: [coreTables],
  layer: Layer.provideMerge(
    Layer.scopedDiscard(Effect.all([registerDownloader, sendPictures])),
    Layer.mergeAll(Downloads.layer, Uploads.layer),
  ),
})
