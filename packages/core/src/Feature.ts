// Core as a feature: its tables, operations and recovery, and the services that keep files in the state folder.
import { Effect, Layer } from "effect"
import { Delivery } from "./inbound/Delivery.ts"
import { registerDownloader } from "./inbound/Downloader.ts"
import { Downloads } from "./inbound/Downloads.ts"
import { Intake } from "./inbound/Intake.ts"
import { Outbox } from "./outbound/Outbox.ts"
import { Progress, verbose } from "./outbound/Progress.ts"
import { unmask } from "./outbound/secrets/Unmask.ts"
import { Pictures } from "./prompts/Pictures.ts"
import { Prompts } from "./prompts/Prompts.ts"
import { coreSection } from "./runtime/Config.ts"
import { feature } from "./runtime/Feature.ts"
import { attachInChat } from "./status/AttachCommand.ts"
import { StoreWatch } from "./status/Degraded.ts"
import { help } from "./status/Help.ts"
import { queueCommands } from "./status/QueueCommands.ts"
import { queueOperations } from "./status/QueueOperations.ts"
import { announceRestart, restart } from "./status/Restart.ts"
import { statusInChat } from "./status/StatusCommands.ts"
import { statusOperations } from "./status/StatusOperations.ts"
import { coreTables } from "./store/Tables.ts"
import { listHostChanges } from "./turns/HostChangeNotices.ts"
import { sessionCommands } from "./turns/SessionCommands.ts"
import { SessionHub } from "./turns/SessionHub.ts"

/** The watch is first, and the only write last, so that a failing disk holds up nothing else. */
const start = Effect.gen(function* () {
  yield* (yield* StoreWatch).start
  yield* (yield* Outbox).recover
  yield* (yield* Prompts).recover
  yield* (yield* Delivery).recover
  yield* (yield* SessionHub).recover
  yield* (yield* Intake).recover
  yield* (yield* Progress).recover
  yield* (yield* Pictures).recover
  yield* announceRestart
})

export const core = feature({
  title: "Looking",
  sections: [coreSection],
  tables: [coreTables],
  layer: Layer.provideMerge(
    Layer.merge(Layer.scopedDiscard(registerDownloader), Pictures.layer),
    Downloads.layer,
  ),
  operations: [
    statusInChat,
    attachInChat,
    help,
    ...sessionCommands,
    ...queueCommands,
    unmask,
    verbose,
    restart,
    ...statusOperations,
    ...queueOperations,
    listHostChanges,
  ],
  start,
})
