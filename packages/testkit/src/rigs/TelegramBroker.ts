import { startedBrokerLayer } from "@c3/core/Broker"
import { core } from "@c3/core/Feature"
import { InboxRepo } from "@c3/core/inbound/InboxRepo"
import { Intake } from "@c3/core/inbound/Intake"
import { Channels } from "@c3/core/outbound/Channels"
import { Outbox, type PostOptions } from "@c3/core/outbound/Outbox"
import type { Arrival } from "@c3/core/ports/Channel"
import { type Content, say } from "@c3/core/ports/Content"
import type { Batch, SessionEvent, SessionInfo } from "@c3/core/ports/Session"
import { Routes } from "@c3/core/routes/Routes"
import { Config } from "@c3/core/runtime/Config"
import { Endpoints } from "@c3/core/runtime/Endpoints"
import type { Feature } from "@c3/core/runtime/Feature"
import { Paths } from "@c3/core/runtime/Paths"
import { Store } from "@c3/core/store/Store"
import { Attach } from "@c3/core/turns/Attach"
import { SessionHub } from "@c3/core/turns/SessionHub"
import type { Conversation } from "@c3/fake-telegram/Conversation"
import { type PairedConfig, pairedConfig } from "@c3/fake-telegram/PairedConfig"
import { StandIn, type StandInOptions } from "@c3/fake-telegram/StandIn"
import { telegram as feature } from "@c3/telegram/Feature"
import { Chunk, ConfigProvider, Effect, Layer, Logger, ManagedRuntime, TestClock, TestContext } from "effect"
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { onTestFinished } from "vitest"
import { eventually } from "../Waiting.ts"

interface Options {
  readonly telegram?: StandInOptions
  readonly configure?: (config: PairedConfig) => void
  readonly env?: Record<string, string>
  /** A basic group in place of the forum. */
  readonly basic?: boolean
}

/** The real core and Telegram channel in this process, on a TestClock, against the stand-in. */
export const startBroker = async (options: Options = {}) => {
  const telegram = await StandIn.start(options.telegram)
  const operator = telegram.user("Operator", { username: "operator" })
  const dm = telegram.dm(operator, { started: true })
  const group = options.basic ? telegram.group("Workshop", operator) : telegram.forum("Workshop", operator)
  const topic = options.basic ? undefined : group.createTopic("orchard")
  telegram.updates.dropPending()

  const folder = mkdtempSync(join(tmpdir(), "c3-telegram-"))
  const configFile = join(folder, "mappings.json")
  const config = pairedConfig(telegram, group)
  options.configure?.(config)
  writeFileSync(configFile, JSON.stringify(config))

  const log: Array<string> = []
  const batches: Array<ReadonlyArray<Arrival>> = []
  const watchedIntake = Layer.effect(
    Intake,
    Effect.map(Intake, (intake) => ({
      ...intake,
      accept: (arrivals, cursor) => (batches.push(arrivals), intake.accept(arrivals, cursor)),
    })),
  )
  const runtime = ManagedRuntime.make(
    startedBrokerLayer(
      [core, { ...feature, layer: Layer.provideMerge(feature.layer, watchedIntake) }] as Array<Feature>,
      {
        database: ":memory:",
      },
    ).pipe(
      Layer.provide(
        Layer.succeed(Paths, { config: folder, state: folder, run: folder, launcher: "", dist: "" }),
      ),
      Layer.provide(Layer.setConfigProvider(ConfigProvider.fromJson(options.env ?? {}))),
      Layer.provide(
        Logger.replace(
          Logger.defaultLogger,
          Logger.map(Logger.logfmtLogger, (line) => void log.push(line)),
        ),
      ),
      Layer.provideMerge(TestContext.TestContext),
    ),
  )
  onTestFinished(async () => {
    await runtime.dispose()
    await telegram.close()
    rmSync(folder, { recursive: true })
  })
  const run = runtime.runPromise
  const [routes, inbox, outbox, store, endpoints] = await run(
    Effect.all([Routes, InboxRepo, Outbox, Store, Endpoints]),
  )
  const channel = (await run(Channels)).of({ channel: "telegram" })
  const route = ({ chatId, topicId = 0 }: Conversation) =>
    routes.find({ channel: "telegram", chat: chatId, thread: topicId })!

  /** A session that takes in whatever is pushed. With no conversation it holds no route. */
  const agent = async (on: Conversation | undefined, info: Partial<SessionInfo> = {}) => {
    const batches: Array<Batch> = []
    const controls: Array<string> = []
    const id = `agent ${on?.name}`
    const about = { id, host: "test", label: "Agent", pid: process.pid, cwd: folder, interactive: true }
    const connection = await run(
      (await run(SessionHub)).connect(
        { ...about, reportsAnswers: true, ...info },
        {
          deliver: (batch): Effect.Effect<void> =>
            Effect.map(
              connection.report({ _tag: "Received", token: batch.token, transport: "test" }),
              () => void batches.push(batch),
            ),
          answer: () => Effect.succeed(true),
          controls: { interrupt: Effect.sync(() => void controls.push("interrupt")) },
        },
      ),
    )
    const report = (event: SessionEvent) => run(connection.report(event))
    await report({ _tag: "ReachChanged", reach: { mode: "push", transport: "test" } })
    if (on)
      await run(
        (await run(Attach)).attach(connection.session, { expr: on === dm ? "dm" : on.name }, "attach"),
      )
    let [turns, taken] = [0, 0]
    return {
      batches,
      controls,
      report,
      end: () => run(connection.end),
      nextBatch: async () => (await eventually(() => batches[taken], { what: "a batch" }), batches[taken++]!),
      finish: (text: string) =>
        report({ _tag: "TurnFinished", turnId: String(turns++), outcome: "answered", text }),
    }
  }

  return {
    agent,
    telegram,
    operator,
    dm,
    group,
    topic: topic!,
    config,
    log,
    batches,
    run,
    routes,
    store,
    channel,
    route,
    call: (name: string, body: object = {}) => run(endpoints.call(name, body)),
    problems: async () => (await run(channel.health)).problems,
    savedConfig: () => JSON.parse(readFileSync(configFile, "utf8")),
    reload: () => {
      writeFileSync(configFile, JSON.stringify(config))
      return run(Effect.flatMap(Config, ({ reload }) => reload))
    },
    /** What waits in a conversation's inbox, once the bot has confirmed every update. */
    queued: async (conversation: Conversation) => {
      await telegram.confirmed()
      const found = route(conversation)
      return found ? (await run(inbox.list(found.id, "queued"))).map(({ message }) => message) : []
    },
    post: (to: Conversation, content: Content | string, how: PostOptions = { priority: "answer" }) =>
      run(outbox.post(route(to).id, typeof content === "string" ? say(content) : content, how)),
    adjust: (ms: number) => run(TestClock.adjust(ms)),
    /** Waits until some fiber sleeps for exactly this long, and then lets that time pass. */
    elapse: async (ms: number) => {
      const due = (await run(TestClock.currentTimeMillis)) + ms
      await eventually(async () => Chunk.contains(await run(TestClock.sleeps()), due), {
        what: `a sleep of ${ms} ms`,
      })
      await run(TestClock.adjust(ms))
    },
  }
}
