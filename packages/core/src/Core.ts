// Builds core's services.
import { Effect, Layer } from "effect"
import { Delivery } from "./inbound/Delivery.ts"
import { InboxRepo } from "./inbound/InboxRepo.ts"
import { Intake } from "./inbound/Intake.ts"
import { Preparation } from "./inbound/Preparation.ts"
import { QueueLimits } from "./inbound/QueueLimits.ts"
import { Channels } from "./outbound/Channels.ts"
import { Outbox } from "./outbound/Outbox.ts"
import { Progress } from "./outbound/Progress.ts"
import { Secrets } from "./outbound/secrets/Secrets.ts"
import { Uploads } from "./outbound/Uploads.ts"
import { CallJudge } from "./prompts/CallJudge.ts"
import { confirmationsLayer } from "./prompts/Confirm.ts"
import { FileApproval } from "./prompts/FileApproval.ts"
import { Prompts } from "./prompts/Prompts.ts"
import { Routes } from "./routes/Routes.ts"
import { Commands } from "./runtime/Commands.ts"
import { Config } from "./runtime/Config.ts"
import { Endpoints } from "./runtime/Endpoints.ts"
import type { Feature } from "./runtime/Feature.ts"
import { Hooks } from "./runtime/Hooks.ts"
import { HostDrivers } from "./runtime/HostDrivers.ts"
import { Lifecycle } from "./runtime/Lifecycle.ts"
import { configFile, databaseFile, type Folders } from "./runtime/Paths.ts"
import { Tools } from "./runtime/Tools.ts"
import { AutoStart } from "./sessions/AutoStart.ts"
import { OtherMachines } from "./sessions/OtherMachines.ts"
import { TurnStopper } from "./sessions/SessionControls.ts"
import { Sessions } from "./sessions/Sessions.ts"
import { TurnRepo } from "./sessions/TurnRepo.ts"
import { StoreWatch } from "./status/Degraded.ts"
import { forgetDeletedRoutes } from "./status/RouteRetention.ts"
import { Status } from "./status/Status.ts"
import { Store } from "./store/Store.ts"
import { Attach } from "./turns/Attach.ts"
import { Claims } from "./turns/Claims.ts"
import { HostChangeNotices } from "./turns/HostChangeNotices.ts"
import { watchLateForwards } from "./turns/LateForwards.ts"
import { SessionHub } from "./turns/SessionHub.ts"
import { Turns } from "./turns/Turns.ts"

export interface StoreOptions {
  /** In place of the state folder's, such as `:memory:`. */
  readonly database?: string
  /** Go on in memory when the database cannot be opened, instead of failing. */
  readonly degradable?: boolean
}

/** All of core's services, each built on those below it. `Broker.ts` puts the features on top. */
export const coreLayer = (paths: Folders, features: ReadonlyArray<Feature>, options: StoreOptions) => {
  const sections = features.flatMap((it) => it.sections)
  const tables = features.flatMap((it) => it.tables)
  return Layer.scopedDiscard(Effect.all([watchLateForwards, forgetDeletedRoutes])).pipe(
    Layer.provideMerge(StoreWatch.layer),
    Layer.provideMerge(Layer.mergeAll(Status.layer, SessionHub.layer, Intake.layer)),
    Layer.provideMerge(Layer.mergeAll(Turns.layer, Attach.layer, FileApproval.layer, confirmationsLayer)),
    Layer.provideMerge(Layer.mergeAll(Delivery.layer, Claims.layer)),
    Layer.provideMerge(
      Layer.mergeAll(Progress.layer, Prompts.layer, QueueLimits.layer, HostChangeNotices.layer),
    ),
    Layer.provideMerge(Outbox.layer),
    Layer.provideMerge(Layer.mergeAll(Channels.layer, InboxRepo.layer, AutoStart.layer, TurnStopper.layer)),
    Layer.provideMerge(Layer.mergeAll(Routes.layer, Sessions.layer, Uploads.layer)),
    Layer.provideMerge(TurnRepo.layer),
    Layer.provideMerge(Store.layer(options.database ?? databaseFile(paths), tables, options.degradable)),
    Layer.provideMerge(Secrets.layer(sections)),
    Layer.provideMerge(Config.layer(configFile(paths), sections)),
    Layer.provideMerge(
      Layer.mergeAll(
        Hooks.layer,
        CallJudge.layer,
        OtherMachines.layer,
        Commands.layer,
        Tools.layer,
        Endpoints.layer,
        HostDrivers.layer,
        Preparation.layer,
        Lifecycle.layer,
      ),
    ),
  )
}

export type CoreServices = Layer.Layer.Success<ReturnType<typeof coreLayer>>
