import { Effect, Layer, Schedule } from "effect"
import { serveCoreApi } from "./ApiHandlers.ts"
import { Attach } from "./Attach.ts"
import { Channels } from "./Channels.ts"
import { registerQueueCommands } from "./chat/QueueCommands.ts"
import { registerSessionCommands } from "./chat/SessionCommands.ts"
import { registerStatusCommands } from "./chat/StatusCommands.ts"
import { Claims } from "./Claims.ts"
import { Commands } from "./Commands.ts"
import { Config, type Section } from "./Config.ts"
import { watchStore } from "./Degraded.ts"
import { Delivery } from "./Delivery.ts"
import { Endpoints } from "./Endpoints.ts"
import { registerDownloader } from "./files/Downloader.ts"
import { Downloads } from "./files/Downloads.ts"
import { sendPictures } from "./files/Pictures.ts"
import { Uploads } from "./files/Uploads.ts"
import { Hooks } from "./Hooks.ts"
import { Inbox } from "./Inbox.ts"
import { Intake } from "./Intake.ts"
import { Lifecycle } from "./Lifecycle.ts"
import { Limits } from "./Limits.ts"
import { Outbox } from "./Outbox.ts"
import { Preparation } from "./Preparation.ts"
import { runPreparation } from "./PreparationRunner.ts"
import { runProgress } from "./Progress.ts"
import { Prompts } from "./Prompts.ts"
import { registerRestart } from "./Restart.ts"
import { forgetDeletedRoutes } from "./RouteRetention.ts"
import { Routes } from "./Routes.ts"
import { Secrets } from "./secrets/Secrets.ts"
import { registerUnmask } from "./secrets/Unmask.ts"
import { SessionHub } from "./SessionHub.ts"
import { Sessions } from "./Sessions.ts"
import { Standby } from "./Standby.ts"
import { Status } from "./Status.ts"
import { Store, type Tables } from "./Store.ts"
import { coreTables } from "./Tables.ts"
import { Tools } from "./Tools.ts"
import { TurnRecords } from "./TurnRecords.ts"
import { Turns } from "./Turns.ts"
import { Voice } from "./Voice.ts"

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
