// How long a person waits for a command, for the broker, and for the adapters of many sessions at once.
import { LAUNCHER } from "@c3/testkit/Sandbox"
import type { World } from "@c3/testkit/World"
import { compare, cpuMilliseconds, interleave, median, timed } from "./Probes.ts"
import { inWorld } from "./Processes.ts"

const runNode = (world: World, args: ReadonlyArray<string>) => () =>
  timed(async () => {
    const { code, stderr } = await world.spawn(process.execPath, args).finished
    if (code !== 0) throw new Error(`node ${args.join(" ")} failed: ${stderr}`)
  })

const BARE = ["-e", "0"]
const COMMANDS = ["--help", "--version", "status", "topics", "queue list"]

export const cli = () =>
  inWorld({}, async (world) => {
    const [bare = [], ...own] = await interleave(
      21,
      runNode(world, BARE),
      ...COMMANDS.map((command) => runNode(world, [LAUNCHER, ...command.split(" ")])),
    )
    for (const [index, command] of COMMANDS.entries())
      compare(`c3 ${command}`, "ms", median(own[index]!), median(bare), "node -e 0")
  })

export const start = () =>
  inWorld({ daemon: false }, async (world) => {
    const polls = () => world.telegram.callsTo("getUpdates").length
    const processor: Array<number> = []
    const toFirstPoll = async () => {
      const [before, began] = [polls(), performance.now()]
      const daemon = world.start(["daemon"])
      await world.telegram.until(() => polls() > before)
      const time = performance.now() - began
      processor.push(cpuMilliseconds(daemon.child.pid!))
      await daemon.waitFor(/^c3 is running/m)
      await world.killDaemon("SIGTERM")
      return time
    }
    const [bare = [], own = []] = await interleave(11, runNode(world, BARE), toFirstPoll)
    compare("Broker, start to its first poll", "ms", median(own), median(bare), "node -e 0")
    console.log(`Broker, processor time until then: ${median(processor).toFixed(0)} ms`)
  })

export const crowd = () =>
  inWorld({ daemon: false }, async (world) => {
    const open = (count: number) => async () => {
      const began = performance.now()
      const hosts = await Promise.all(
        Array.from({ length: count }, async () => {
          const host = await world.host()
          if ((await host.client.listTools()).tools.length === 0) throw new Error("An adapter has no tools.")
          return host
        }),
      )
      const time = performance.now() - began
      await Promise.all(hosts.map((host) => host.close()))
      await world.killDaemon("SIGTERM")
      return time
    }
    const [one = [], eight = []] = await interleave(7, open(1), open(8))
    compare(
      "Eight adapters with no broker, until all have their tools",
      "ms",
      median(eight),
      median(one),
      "one",
    )
  })
