// How long a person waits for a managed Codex. It needs the pinned host: npm run pretest:hosts
import { setTimeout as pause } from "node:timers/promises"
import { codexWorld } from "../hosts/Codex.ts"
import { compare, interleave, median, timed } from "./Probes.ts"

/** Long enough for c3 to let go of the thread, and for Codex to close it. */
const REST_MS = 8000

export const codexTurn = async () => {
  const { world, topic, plans, project } = await codexWorld()
  try {
    await topic.ask(`/create pear ${project} --runner codex`, /Created pear/)
    let turns = 0
    const turn = () => {
      const answer = `Answer ${++turns}.`
      const cue = plans.on(`chat ${turns}.`, { text: answer })
      return timed(() => topic.ask(cue, ({ text }) => text.startsWith(answer) && text.includes("⏱")))
    }
    const after = (rest: number) => async () => {
      await turn()
      await pause(rest)
      return turn()
    }
    // The last falls in the time that Codex takes to close the thread.
    const rests = [0, 1500, 3500]
    const [rested = [], ...sooner] = await interleave(5, after(REST_MS), ...rests.map(after))
    for (const [index, times] of sooner.entries())
      compare(
        `A Codex turn ${rests[index]} ms after an answer`,
        "ms",
        median(times),
        median(rested),
        "rested",
      )
  } finally {
    await world.killDaemon("SIGTERM")
    await world.close()
  }
}
