import { Effect, Layer, Schedule } from "effect"
import { Delivery } from "./inbound/Delivery.ts"
import { registerDownloader } from "./inbound/Downloader.ts"
import { Downloads } from "./inbound/Downloads.ts"
import { Inbox } from "./inbound/Inbox.ts"
import { Intake } from "./inbound/Intake.ts"
import { Preparation } from "./inbound/Preparation.ts"
import { runPreparation } from "./inbound/PreparationRunner.ts"
import { Limits } from "./inbound/QueueLimits.ts"
import { Channels } from "./outbound/Channels.ts"
import { Outbox } from "./outbound/Outbox.ts"
import { runProgress } from "./outbound/Progress.ts"
import { Secrets } from "./outbound/secrets/Secrets.ts"
import { registerUnmask } from "./outbound/secrets/Unmask.ts"
import { Uploads } from "./outbound/Uploads.ts"
import { Voice } from "./outbound/Voice.ts"
import { sendPictures } from "./prompts/Pictures.ts"
import { Prompts } from "./prompts/Prompts.ts"
import { Routes } from "./routes/Routes.ts"
import { Commands } from "./runtime/Commands.ts"
import { Config, type Section } from "./runtime/Config.ts"
import { Endpoints } from "./runtime/Endpoints.ts"
import { Hooks } from "./runtime/Hooks.ts"
import { Lifecycle } from "./runtime/Lifecycle.ts"
import { Tools } from "./runtime/Tools.ts"
import { Sessions } from "./sessions/Sessions.ts"
import { Standby } from "./sessions/Standby.ts"
import { TurnRecords } from "./sessions/TurnRecords.ts"
import { serveCoreApi } from "./status/ApiHandlers.ts"
import { watchStore } from "./status/Degraded.ts"
import { registerQueueCommands } from "./status/QueueCommands.ts"
import { registerRestart } from "./status/Restart.ts"
import { forgetDeletedRoutes } from "./status/RouteRetention.ts"
import { Status } from "./status/Status.ts"
import { registerStatusCommands } from "./status/StatusCommands.ts"
import { Store, type Tables } from "./store/Store.ts"
import { coreTables } from "./store/Tables.ts"
import { Attach } from "./turns/Attach.ts"
import { Claims } from "./turns/Claims.ts"
import { registerSessionCommands } from "./turns/SessionCommands.ts"
import { SessionHub } from "./turns/SessionHub.ts"
import { Turns } from "./turns/Turns.ts"

export interface CoreOptions {
  readonly configFile: string
  readonly sections: ReadonlyArray<Section<unknown>>
  /** A path, or `:memory:`. */
  readonly database: string
  readonly tables: ReadonlyArray<Tables>
  /** Go on in memory when the database fails, instead of failing. */
  readonly degradable?: boolean
}

const registrations = Layer.scopedDiscard(
  Effect.all([
    registerStatusCommands,
    registerSessionCommands,
    registerQueueCommands,
    registerUnmask,
    serveCoreApi,
    runPreparation,
    runProgress,
    registerRestart,
    watchStore,
    forgetDeletedRoutes,
  ]),
)

/** All of core's services, each built on those below it. Add the features on top, then run `start`. */
export const coreLayer = ({ configFile, sections, database, tables, degradable }: CoreOptions) =>
  registrations.pipe(
    Layer.provideMerge(Layer.mergeAll(Status.layer, SessionHub.layer, Intake.layer)),
    Layer.provideMerge(Layer.mergeAll(Turns.layer, Attach.layer)),
    Layer.provideMerge(Delivery.layer),
    Layer.provideMerge(Layer.mergeAll(Claims.layer, Prompts.layer, Limits.layer)),
    Layer.provideMerge(Outbox.layer),
    Layer.provideMerge(Layer.mergeAll(Channels.layer, Inbox.layer, Voice.layer)),
    Layer.provideMerge(Layer.mergeAll(Routes.layer, Sessions.layer)),
    Layer.provideMerge(TurnRecords.layer),
    Layer.provideMerge(Store.layer(database, [coreTables, ...tables], degradable)),
    Layer.provideMerge(Secrets.layer(sections)),
    Layer.provideMerge(Config.layer(configFile, sections)),
    Layer.provideMerge(
      Layer.mergeAll(
        Hooks.layer,
        Commands.layer,
        Tools.layer,
        Endpoints.layer,
        Preparation.layer,
        Standby.layer,
        Lifecycle.layer,
      ),
    ),
  )

export type CoreServices = Layer.Layer.Success<ReturnType<typeof coreLayer>>

/** The services that keep files in the state folder. They go on top of `coreLayer`. */
export const filesLayer = Layer.provideMerge(
  Layer.scopedDiscard(Effect.all([registerDownloader, sendPictures])),
  Layer.mergeAll(Downloads.layer, Uploads.layer),
)

/** It reads whole tables, so it keeps out of the way of the start. */
const FIRST_HOUSEKEEPING = "1 minute"
const housekeepingSchedule = Schedule.spaced("1 hour")

/** Resumes the work of the last run, and begins retention. */
export const start = Effect.gen(function* () {
  const hooks = yield* Hooks
  const store = yield* Store
  yield* hooks.emit("started", undefined)
  // A blank store knows none of the messages on disk, so their files would look unused.
  if (store.inMemory) return
  yield* Effect.forkScoped(
    Effect.delay(
      Effect.repeat(hooks.emit("housekeeping", undefined), housekeepingSchedule),
      FIRST_HOUSEKEEPING,
    ),
  )
})
