import { Sandbox } from "@c3/testkit/Sandbox"
import { linkBrokers } from "@c3/testkit/TwoMachines"
import { World } from "@c3/testkit/World"
import { Bridge, topicNames } from "./Bridges.ts"
import { closing, latencies, ROUNDS } from "./Delivery.ts"
import { compare, cpuMilliseconds, median, privateMegabytes, quantile } from "./Probes.ts"

const SESSIONS_EACH = 10
const WARM_UP_EACH = 300

/** Each member dials through a real SSH server on loopback. With none, the sessions are the hub's own. */
const startHub = async (members: number) => {
  const names = topicNames(Math.max(members, 1) * SESSIONS_EACH)
  const world = await World.start({
    topics: names,
    configure: (config) => (config.channels.telegram.rate_limits = false),
  })
  const bridge = new Bridge(world, names.length)
  const machines: Array<Sandbox> = []
  try {
    if (members === 0) await bridge.attach(world, names)
    for (let index = 0; index < members; index++) {
      const member = new Sandbox()
      world.onClose(() => member.close())
      machines.push(member)
      await member.startDaemon()
      await linkBrokers(world, member, `member${index}`)
      await bridge.attach(member, names.slice(index * SESSIONS_EACH, (index + 1) * SESSIONS_EACH))
    }
  } catch (error) {
    await world.close()
    throw error
  }
  const cpu = (boxes: Array<Sandbox>) => boxes.reduce((sum, box) => sum + cpuMilliseconds(box.daemonPid!), 0)
  return { bridge, cpu: () => ({ hub: cpu([world]), members: cpu(machines) }) }
}

/** Compares a hub with `members` to one with `others`. */
const contest = async (measure: string, members: number, others: number, otherName: string) => {
  const first = await startHub(members)
  await closing([first.bridge], async () => {
    const second = await startHub(others)
    await closing([second.bridge], async () => {
      // Each member is a process of its own to warm up, and both hubs must have had the same number of messages.
      for (const { bridge } of [first, second])
        for (let round = 0; round < WARM_UP_EACH * members; round++) await bridge.latency(round, 0)
      const before = [first.cpu(), second.cpu()]
      const [own = [], other = []] = await latencies(first.bridge, second.bridge)
      compare(`${measure}, median`, "ms", median(own), median(other), otherName)
      compare(`${measure}, 95th percentile`, "ms", quantile(own, 0.95), quantile(other, 0.95), otherName)
      console.log(`${measure}, difference of medians: ${(median(own) - median(other)).toFixed(2)} ms`)
      const [used, usedByOther] = [first, second].map(({ cpu }, at) => ({
        hub: (cpu().hub - before[at]!.hub) / ROUNDS,
        members: (cpu().members - before[at]!.members) / ROUNDS,
      }))
      compare("The hub's CPU per message", "ms", used!.hub, usedByOther!.hub, otherName)
      console.log(`The members' CPU per message: ${used!.members.toFixed(2)} ms`)
      const [memory = 0, otherMemory = 0] = [first, second].map(({ bridge }) =>
        privateMegabytes(bridge.world.daemonPid!),
      )
      compare("The hub's private memory", "MB", memory, otherMemory, otherName)
    })
  })
}

export const link = () => contest("Update to push on a member", 1, 0, "one machine")

export const members = () => contest("20 members and 200 sessions, update to push", 20, 1, "one member")
