import type { Sandbox } from "@c3/testkit/Sandbox"
import { WireClient } from "@c3/testkit/WireClient"
import { World } from "@c3/testkit/World"
import { spawn } from "node:child_process"
import { join } from "node:path"
import { createInterface } from "node:readline"
import { setTimeout as pause } from "node:timers/promises"
import { fileURLToPath } from "node:url"
import { timed } from "./Probes.ts"

export const ATTACHED = 20
export const TEXT = "Run the tests, fix the flaky one, and tell me what changed. ".repeat(2)

export const topicNames = (total: number) => Array.from({ length: total }, (_, index) => `topic${index}`)

/** Something that takes updates from its own stand-in and pushes them on. */
export class Bridge {
  readonly world: World
  /** How many topics take turns in `latency`. */
  readonly #topics: number
  #missing = 0
  #done = () => {}

  constructor(world: World, topics = ATTACHED) {
    this.#topics = topics
    this.world = world
  }

  pushed(amount: number) {
    if ((this.#missing -= amount) === 0) this.#done()
  }

  #expect(amount: number) {
    this.#missing = amount
    return new Promise<void>((resolve) => (this.#done = resolve))
  }

  /** Milliseconds from one update being available, with a poll waiting, to its push. */
  async latency(round: number, restMs = 10) {
    await pause(restMs)
    const topic = this.world.topic(`topic${round % this.#topics}`)
    const pushed = this.#expect(1)
    return timed(() => (topic.say(TEXT), pushed))
  }

  /** Messages a second, for a backlog that is spread evenly over the routes and waits whole at Telegram. */
  async burst(amount: number) {
    const topics = topicNames(ATTACHED).map((name) => this.world.topic(name))
    await pause(200)
    const pushed = this.#expect(amount)
    // No request is served while this loop runs.
    for (let index = 0; index < amount; index++) topics[index % ATTACHED]!.say(TEXT)
    return (amount * 1000) / (await timed(() => pushed))
  }

  /** Attaches a wire v1 adapter to each of the first routes. Each acknowledges every push at once. */
  async attach(machine: Sandbox = this.world, names = topicNames(ATTACHED)) {
    for (const name of names) {
      const client = await WireClient.start(machine, { cwd: `/${name}` })
      client.onInbound = (push) => {
        this.pushed(push.covered)
        client.ack(push)
      }
      await client.request("attach", { name, replay: true })
    }
    return this
  }
}

export const startC3 = async (routes = ATTACHED) =>
  new Bridge(await World.start({ topics: topicNames(routes) })).attach()

export const startFloor = async () => {
  const world = await World.start({ topics: topicNames(ATTACHED), daemon: false })
  const bridge = new Bridge(world)
  const { url, token } = world.telegram
  const script = fileURLToPath(new URL("floor.cjs", import.meta.url))
  const child = spawn(process.execPath, [script, `${url}/bot${token}/getUpdates`, join(world.root, "log")], {
    env: world.env,
  })
  world.onClose(() => child.kill())
  createInterface({ input: child.stdout }).on("line", (line) => JSON.parse(line) && bridge.pushed(1))
  return bridge
}
