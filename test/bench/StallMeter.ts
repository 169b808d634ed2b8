// Measures how long one operation keeps the broker from everything else.
import { freeAddress, LINK, WebClient } from "@c3/testkit/rigs/WebChat"
import type { World } from "@c3/testkit/World"
import { fileURLToPath } from "node:url"

export const MB = 2 ** 20
export const SLOW = { timeoutMs: 300_000 }
export const LOG =
  "2027-01-01 10:00:00 INFO request id=7f3a9c2e token_count=512 path=/api/orders status=200\n"

const PROBE = fileURLToPath(new URL("stall-probe.cjs", import.meta.url))

export const repeated = (text: string, length: number) => text.repeat(length / text.length)

/** Starts the world's broker with the probe and the web chat, and logs in. Each measure is added to `results`. */
export const startMeter = async (world: World, results: Array<[input: string, cpu: number]>) => {
  const listen = await freeAddress()
  world.config.channels.telegram.rate_limits = false
  Object.assign(world.config.channels, { web: { enabled: true, listen } })
  world.writeConfig(world.config)
  const daemon = await world.startDaemon({ env: { NODE_OPTIONS: `--require=${PROBE}` } })
  let reports = 0
  const longest = async () => {
    daemon.child.kill("SIGURG")
    return (await daemon.waitFor(new RegExp(`stall ${++reports}: (\\S+) (\\S+)\n`), SLOW))
      .slice(1)
      .map(Number)
  }
  const ask = (text: string) => {
    const { id } = world.dm.say(text)
    return world.dm.waitFor(({ replyTo }) => replyTo === id, SLOW)
  }
  const measure = async <A>(input: string, action: () => Promise<A>) => {
    await longest()
    const result = await action()
    await ask("/help")
    const [clock = 0, cpu = 0] = await longest()
    console.log(`Longest stall, ${input}: ${cpu.toFixed(0)} ms of CPU (${clock.toFixed(0)} ms by the clock)`)
    results.push([input, cpu])
    return result
  }

  await world.run(["web", "link"])
  const web = new WebClient(`http://${listen}`)
  await web.logIn(LINK.exec((await world.dm.waitFor(LINK)).text)![0])
  return { ask, measure, web }
}
