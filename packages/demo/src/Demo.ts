import { claimFolder, resolveFolders } from "@c3/adapter/folders"
import { holdLock } from "@c3/client/Lock"
import { startedBrokerLayer } from "@c3/core/Broker"
import { allFeatures, type Features } from "@c3/core/runtime/Feature"
import { configFile, Paths } from "@c3/core/runtime/Paths"
import { pairedConfig } from "@c3/fake-telegram/PairedConfig"
import { StandIn } from "@c3/fake-telegram/StandIn"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { ConfigProvider, Console, Effect, Layer, Logger, LogLevel, Scope } from "effect"
import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { autoplay } from "./Autoplay.ts"
import { playPhone } from "./Phone.ts"
import { startScriptedAgent } from "./ScriptedAgent.ts"
import type { Stage } from "./Stage.ts"
import { CLOSING } from "./Story.ts"

export const TOPIC = "orchard"

const hangUp = (): never => process.exit(129)

/** It also goes when the terminal is closed, which leaves no time for finalizers. */
const privateHome = Effect.gen(function* () {
  const home = yield* Effect.try({
    try: () => mkdtempSync(join(tmpdir(), "c3-demo-")),
    catch: () =>
      refuse(`The demo cannot make a folder in ${tmpdir()}. Set TMPDIR to one that you can write to.`),
  })
  const remove = (): void => {
    process.off("exit", remove).off("SIGHUP", hangUp)
    rmSync(home, { recursive: true, force: true })
  }
  process.on("exit", remove).on("SIGHUP", hangUp)
  yield* Effect.addFinalizer(() => Effect.sync(remove))
  return home
}).pipe(Effect.uninterruptible)

/** Gives the services of a broker with this config, in a home of its own. */
export const startBroker = Effect.fnUntraced(function* (config: object) {
  const paths = { ...(yield* Paths), ...resolveFolders({ C3_HOME: yield* privateHome }) }
  writeFileSync(configFile(paths), JSON.stringify(config), { mode: 0o600 })
  for (const folder of [paths.state, paths.run]) claimFolder(folder)
  // Nobody else wants this lock, but taking it explains a broken SQLite addon, and the demo is a first run.
  yield* Effect.catchTag(holdLock(paths), "AlreadyRunning", Effect.die)
  return yield* Effect.provideService(
    Layer.build(startedBrokerLayer(yield* allFeatures, { degradable: true })),
    Paths,
    paths,
  )
})

const setStage = Effect.gen(function* () {
  const telegram = yield* Effect.acquireRelease(
    Effect.promise(() => StandIn.start()),
    (standIn) => Effect.promise(() => standIn.close()),
  )
  const person = telegram.user("you")
  telegram.dm(person, { started: true })
  const forum = telegram.forum("Workshop", person)
  const topic = forum.createTopic(TOPIC)
  const config = pairedConfig(telegram, forum)
  // Someone trying commands one after another would soon wait on limits that the stand-in does not enforce.
  config.channels.telegram.rate_limits = false
  const broker = yield* startBroker(config)
  const scope = yield* Effect.scope
  const startAgent = yield* Effect.once(
    startScriptedAgent(TOPIC).pipe(Effect.provide(broker), Scope.extend(scope)),
  )
  return { telegram, topic, startAgent } satisfies Stage
})

const atTerminal = (): boolean => process.stdin.isTTY && process.stdout.isTTY && process.env.TERM !== "dumb"

export const runOnStage = (
  demo: Effect.Effect<unknown, Refusal, Features | Paths | Scope.Scope>,
): Effect.Effect<unknown, Refusal, Features | Paths> =>
  Effect.scoped(demo).pipe(
    // A variable such as C3_TELEGRAM_API_URL would point the demo's broker away from the stand-in.
    Effect.withConfigProvider(ConfigProvider.fromMap(new Map())),
    Logger.withMinimumLogLevel(LogLevel.None),
  )

/** Runs a broker of its own in a temporary folder, and touches nothing of the person's c3. */
export const runDemo: Effect.Effect<void, Refusal, Features | Paths> = setStage.pipe(
  Effect.flatMap((stage) => (atTerminal() ? playPhone(stage) : autoplay(stage))),
  runOnStage,
  // A signal would otherwise give the exit code 0, which says that every step happened.
  Effect.onInterrupt(() => Effect.sync(() => process.once("exit", () => (process.exitCode = 130)))),
  Effect.zipRight(Console.log(CLOSING)),
)
