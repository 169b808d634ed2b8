import { World } from "@c3/testkit/World"
import { statSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as pause } from "node:timers/promises"
import { ATTACHED, Bridge, startC3, startFloor, TEXT, topicNames } from "./Bridges.ts"
import { compare, cpuMilliseconds, interleave, median, privateMegabytes, quantile, timed } from "./Probes.ts"

const WARM_UP = 200
const SAMPLES = 500
export const ROUNDS = WARM_UP + SAMPLES
const BURSTS = 15

export const latencies = async (...bridges: Array<Bridge>) =>
  (await interleave(ROUNDS, ...bridges.map((bridge) => (round: number) => bridge.latency(round)))).map(
    (all) => all.slice(WARM_UP),
  )

export const closing = async (bridges: Array<Bridge>, measure: () => Promise<void>) => {
  try {
    await measure()
  } finally {
    for (const { world } of bridges) await world.close()
  }
}

export const latency = async () => {
  const [c3, floor] = [await startC3(), await startFloor()]
  await closing([c3, floor], async () => {
    const [own = [], other = []] = await latencies(c3, floor)
    compare("Update to push, median", "ms", median(own), median(other), "floor")
    compare("Update to push, 95th percentile", "ms", quantile(own, 0.95), quantile(other, 0.95), "floor")
  })
}

export const burst = async () => {
  const [c3, floor] = [await startC3(), await startFloor()]
  await closing([c3, floor], async () => {
    const before = cpuMilliseconds(c3.world.daemonPid!)
    const [own = [], other = []] = await interleave(
      BURSTS,
      () => c3.burst(10_000),
      () => floor.burst(10_000),
    )
    compare(`Burst of 10,000, median of ${BURSTS}`, "a second", median(own), median(other), "floor")
    compare("Burst of 10,000, the first", "a second", own[0]!, other[0]!, "floor")
    console.log(
      `Broker CPU per message: ${((cpuMilliseconds(c3.world.daemonPid!) - before) / (BURSTS * 10)).toFixed(0)} µs`,
    )
  })
}

/** `routes` topics, with 500 rows held for each on average. The attached ones hold none. */
const startFilled = async (routes: number, rows: number) => {
  const names = topicNames(routes)
  const world = await World.start({
    topics: names,
    configure: (config) => (config.channels.telegram.rate_limits = false),
  })
  const held = names.slice(ATTACHED).map((name) => world.topic(name))
  for (let index = 0; index < rows; index++) held[index % held.length]!.say(TEXT)
  await world.telegram.confirmed({ timeoutMs: 600_000 })
  for (const topic of held) await topic.waitFor("Held")
  return new Bridge(world)
}

export const scale = async () => {
  const [large, small] = [await startFilled(200, 100_000), await startFilled(ATTACHED, 0)]
  await closing([large, small], async () => {
    const both = async (measure: string, rounds: number, sample: (world: World) => Promise<number>) => {
      const [own = [], other = []] = await interleave(
        rounds,
        () => sample(large.world),
        () => sample(small.world),
      )
      compare(`200 routes and 100,000 rows, ${measure}`, "ms", median(own), median(other), "20 empty routes")
    }
    await both("start to first answer", 9, async (world) => {
      await world.killDaemon("SIGTERM")
      return timed(async () => {
        await world.startDaemon()
        await world.dm.ask("/help")
      })
    })
    await Promise.all([large.attach(), small.attach()])
    const [own = [], other = []] = await latencies(large, small)
    compare(
      "200 routes and 100,000 rows, update to push",
      "ms",
      median(own),
      median(other),
      "20 empty routes",
    )
    await both("/status in a topic", 101, (world) =>
      pause(20).then(() => timed(() => world.topic("topic0").ask("/status"))),
    )
    await both("/status in the DM", 101, (world) =>
      pause(20).then(() => timed(() => world.dm.ask("/status"))),
    )
  })
}

export const soak = async () => {
  const c3 = await startC3()
  await closing([c3], async () => {
    const size = (suffix: string) =>
      statSync(join(c3.world.c3Home, "state", `c3.db${suffix}`)).size / 1024 ** 2
    for (let sent = 10_000; sent <= 200_000; sent += 10_000) {
      await c3.burst(10_000)
      if (sent % 40_000 !== 0) continue
      const memory = privateMegabytes(c3.world.daemonPid!).toFixed(0)
      console.log(
        `After ${sent.toLocaleString("en-US")} messages: ${memory} MB private, database ${(size("") + size("-wal")).toFixed(1)} MB`,
      )
    }
  })
}
