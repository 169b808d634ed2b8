// The real broker in this process, against the stand-in with its rate limits on. Both follow one clock that jumps.
import { agents, agentServices } from "@c3/agents/Feature"
import { Runners } from "@c3/agents/Runners"
import { away } from "@c3/away/Feature"
import { controls } from "@c3/controls/Feature"
import { startedBrokerLayer } from "@c3/core/Broker"
import { core } from "@c3/core/Feature"
import type { Feature } from "@c3/core/runtime/Feature"
import { Paths } from "@c3/core/runtime/Paths"
import { makeClock } from "@c3/fake-telegram/Clock"
import { telegram } from "@c3/telegram/Feature"
import { World } from "@c3/testkit/World"
import { work } from "@c3/work/Feature"
import { Clock, ConfigProvider, Duration, Effect, Layer, Logger, ManagedRuntime, Scheduler } from "effect"
import { subscribe, unsubscribe } from "node:diagnostics_channel"
import { setImmediate as nextTurn } from "node:timers/promises"

const STEP_MS = 250
const QUIET_TURNS = 3

const effectClock = ({ now, after }: ReturnType<typeof makeClock>): Clock.Clock => {
  const nanos = () => BigInt(Math.round(now())) * 1_000_000n
  return {
    [Clock.ClockTypeId]: Clock.ClockTypeId,
    unsafeCurrentTimeMillis: now,
    unsafeCurrentTimeNanos: nanos,
    currentTimeMillis: Effect.sync(now),
    currentTimeNanos: Effect.sync(nanos),
    sleep: (time) =>
      Effect.async((resume) => Effect.sync(after(Duration.toMillis(time), () => resume(Effect.void)))),
  }
}

export const startVirtualBroker = async (topics: ReadonlyArray<string>, floodControl: true | "shared") => {
  const clock = makeClock(Date.now())
  const world = await World.start({
    topics,
    daemon: false,
    telegram: { clock, floodControl },
    configure: (config) => delete config.board,
  })

  const requests = new Set()
  for (const [event, change] of [
    ["create", "add"],
    ["trailers", "delete"],
    ["error", "delete"],
  ] as const) {
    const listener = ({ request }) => {
      if (String(request.origin) === world.telegram.url) requests[change](request)
    }
    subscribe(`undici:request:${event}`, listener)
    world.onClose(() => unsubscribe(`undici:request:${event}`, listener))
  }
  // Effect's own scheduler moves to a timer after a long run, where waiting fibers could not be seen.
  const scheduler = Scheduler.make(queueMicrotask)

  const noRunners = {
    ...agents,
    layer: Layer.provideMerge(
      agentServices,
      Runners.layer([], () => undefined),
    ),
  }
  const folders = {
    config: world.c3Home,
    state: world.folder("state"),
    run: world.folder("run"),
    launcher: "",
    dist: "",
  }
  const runtime = ManagedRuntime.make(
    startedBrokerLayer([core, telegram, noRunners, controls, work, away] as Array<Feature>, {
      database: ":memory:",
    }).pipe(
      Layer.provide(Layer.succeed(Paths, folders)),
      Layer.provide(Layer.setConfigProvider(ConfigProvider.fromJson({}))),
      Layer.provideMerge(
        Layer.mergeAll(
          Layer.setClock(effectClock(clock)),
          Layer.setScheduler(scheduler),
          Logger.remove(Logger.defaultLogger),
        ),
      ),
    ),
  )
  world.onClose(() => runtime.dispose())
  await runtime.runtime()

  const { updates } = world.telegram
  return {
    world,
    clock,
    run: runtime.runPromise,
    /** Time moves only while the broker waits for nothing but its poll. So a call to Telegram takes no time. */
    runUntil: async (isOver: () => boolean) => {
      while (!isOver()) {
        for (let quiet = 0; quiet < QUIET_TURNS; await nextTurn())
          quiet = requests.size === 1 && updates.polling ? quiet + 1 : 0
        clock.advance(STEP_MS)
      }
    },
  }
}
