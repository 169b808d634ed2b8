// Runs a broker of its own in a temporary folder, and touches nothing of the person's c3.
import { resolveFolders } from "@c3/adapter/folders"
import { holdLock } from "@c3/client/Lock"
import { print } from "@c3/client/Output"
import { startedBrokerLayer } from "@c3/core/Broker"
import { Endpoints } from "@c3/core/runtime/Endpoints"
import { allFeatures, type Feature } from "@c3/core/runtime/Feature"
import { configFile, Paths } from "@c3/core/runtime/Paths"
import { pairedConfig } from "@c3/fake-telegram/PairedConfig"
import { StandIn } from "@c3/fake-telegram/StandIn"
import { refuse } from "@c3/util/Refusal"
import { MakeLink } from "@c3/webchat/Api"
import { ConfigProvider, Context, Effect, Layer, Logger, LogLevel, Schema, Scope } from "effect"
import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { autoplay } from "./Autoplay.ts"
import { playPhone } from "./Phone.ts"
import { startScriptedAgent } from "./ScriptedAgent.ts"

const TOPIC = "orchard"

const hangUp = (): never => process.exit(129)

/** It is also removed when the terminal is closed, which leaves no time for finalizers. */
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

/** An agent that was created here would run the person's real host in their real folders. */
const withoutRealAgents = (feature: Feature): Feature => ({
  ...feature,
  operations: feature.operations.filter(
    ({ chatCommands, handlers }) =>
      ![...chatCommands, ...handlers].some(({ name }) => name === "create" || name === "agents/create"),
  ),
})

/** Returns the services of a broker with this config, in a home of its own. */
const startBroker = Effect.fnUntraced(function* (config: object) {
  const paths = { ...(yield* Paths), ...resolveFolders({ C3_HOME: yield* privateHome }) }
  writeFileSync(configFile(paths), JSON.stringify(config), { mode: 0o600 })
  // Nobody else wants this lock, but taking it explains a broken SQLite addon, and the demo is a first run.
  yield* Effect.catchTag(holdLock(paths), "AlreadyRunning", Effect.die)
  const broker = startedBrokerLayer((yield* allFeatures).map(withoutRealAgents), { degradable: true })
  return yield* Effect.provideService(Layer.build(broker), Paths, paths)
})

const onPhone = Effect.gen(function* () {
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
  const isInteractive = process.stdin.isTTY && process.stdout.isTTY && process.env.TERM !== "dumb"
  yield* (isInteractive ? playPhone : autoplay)({ telegram, topic, startAgent })
}).pipe(
  Effect.scoped,
  // A signal would otherwise leave the exit code 0, which says that every step happened.
  Effect.onInterrupt(() => Effect.sync(() => process.once("exit", () => (process.exitCode = 130)))),
  Effect.zipRight(print("To do this from your own phone, with your own agents, run: c3 setup")),
)

const inBrowser = Effect.gen(function* () {
  // It takes any free port, so that it can run beside the person's own c3.
  const broker = yield* startBroker({ schema_version: 1, channels: { web: { listen: "127.0.0.1:0" } } })
  const answer = yield* Context.get(broker, Endpoints).call(MakeLink.name, { print: true })
  yield* Effect.provide(startScriptedAgent(TOPIC), broker)
  yield* print(
    "The real broker and web chat, with a scripted agent that runs nothing. Open this link and write to it:",
    `\n  ${Schema.decodeUnknownSync(MakeLink.output)(answer).link}\n`,
    "Ctrl-C ends the demo. To chat with your own agents, run: c3 setup --web",
  )
  return yield* Effect.never
}).pipe(Effect.scoped)

export const runDemo = ({ web } = { web: false }) =>
  Effect.if(web, { onTrue: () => inBrowser, onFalse: () => onPhone }).pipe(
    // A variable such as C3_TELEGRAM_API_URL would point the demo's broker away from the stand-in.
    Effect.withConfigProvider(ConfigProvider.fromMap(new Map())),
    Logger.withMinimumLogLevel(LogLevel.None),
  )
