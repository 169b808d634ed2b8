import { LAUNCHER } from "@c3/testkit/Sandbox"
import { World } from "@c3/testkit/World"
import { setTimeout as pause } from "node:timers/promises"
import { fileURLToPath } from "node:url"
import { topicNames } from "./Bridges.ts"
import { compare, cpuMilliseconds, interleave, median, privateMegabytes, timed } from "./Probes.ts"

const INITIALIZE = JSON.stringify({
  jsonrpc: "2.0",
  id: 1,
  method: "initialize",
  params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "bench", version: "1" } },
})

export const inWorld = async (
  options: Parameters<typeof World.start>[0],
  measure: (world: World) => Promise<void>,
) => {
  const world = await World.start(options)
  try {
    await measure(world)
  } finally {
    await world.close()
  }
}

const attachHosts = async (world: World, total: number) => {
  const hosts = []
  for (const name of topicNames(total)) {
    const host = await world.host()
    await host.client.listTools()
    await host.text("attach", { name })
    hosts.push(host)
  }
  return hosts
}

export const adapter = () =>
  inWorld({}, async (world) => {
    const start = (args: Array<string>) => async () => {
      const began = performance.now()
      const running = world.spawn(process.execPath, args)
      running.child.stdin.write(`${INITIALIZE}\n`)
      await running.waitFor(/"result"/)
      const time = performance.now() - began
      await pause(100)
      const memory = privateMegabytes(running.child.pid!)
      await running.kill()
      await pause(50)
      return { time, memory }
    }
    const [own = [], bare = []] = await interleave(
      31,
      start([LAUNCHER, "adapter"]),
      start([fileURLToPath(new URL("bare.cjs", import.meta.url))]),
    )
    const of = (key: "time" | "memory") =>
      [own, bare].map((runs) => median(runs.map((run) => run[key]))) as [number, number]
    compare("Adapter, start to initialize answered", "ms", ...of("time"), "bare Node")
    compare("Adapter, private memory", "MB", ...of("memory"), "bare Node")
  })

export const idle = () =>
  inWorld(
    { topics: topicNames(20), configure: (config) => (config.channels.telegram.rate_limits = false) },
    async (world) => {
      await attachHosts(world, 20)
      // The hourly housekeeping first runs a minute after the start.
      await pause(65_000)
      const pid = world.daemonPid!
      const before = cpuMilliseconds(pid)
      const elapsed = await timed(() => pause(60_000))
      const share = ((cpuMilliseconds(pid) - before) / elapsed) * 100
      console.log(
        `Idle with 20 sessions: ${privateMegabytes(pid).toFixed(1)} MB private, ${share.toFixed(2)}% of a core`,
      )
    },
  )

export const restart = () =>
  inWorld(
    { topics: topicNames(2), configure: (config) => (config.channels.telegram.rate_limits = false) },
    async (world) => {
      await attachHosts(world, 2)
      const [times = []] = await interleave(7, () =>
        pause(500).then(() => timed(() => world.run(["restart"]))),
      )
      console.log(`An idle c3 restart, median of 7: ${median(times).toFixed(0)} ms`)
    },
  )

/** Ten topics have 40 answers waiting, which is two minutes of the group's limit. A card comes every 20 s. */
export const saturated = () =>
  inWorld({ topics: topicNames(10), telegram: { floodControl: true } }, async (world) => {
    const hosts = await attachHosts(world, 10)
    for (const round of [0, 1, 2, 3])
      for (const host of hosts) void host.call("reply", { text: `answer ${round}` })
    const topic = world.topic("topic0")
    const waits = []
    for (let card = 0; card < 6; card++) {
      await pause(20_000)
      const asked = hosts[0]!.call("ask", { question: `Card ${card}?`, options: ["yes"] })
      waits.push(await timed(() => topic.waitFor(`Card ${card}?`, { timeoutMs: 120_000 })))
      topic.tap("yes")
      await asked
    }
    for (const name of topicNames(10)) await world.topic(name).waitFor("answer 3", { timeoutMs: 240_000 })
    const answers = topicNames(10).flatMap((name) =>
      world.topic(name).botTexts.filter((text) => text.startsWith("answer")),
    )
    const refused = world.telegram.calls.filter(({ error }) => error).length
    console.log(
      `Cards in a saturated group: ${waits.map((wait) => wait.toFixed(0)).join(", ")} ms; ${answers.length} of 40 answers arrived; ${refused} calls refused`,
    )
  })
