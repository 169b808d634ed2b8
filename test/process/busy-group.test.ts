// The `chatter` benchmark, shortened. Its clock is simulated, so the machine's speed plays no part.
import { expect, test } from "vitest"
import { busyGroup, PACES } from "../bench/Chatter.ts"

test("with eight busy agents in a group, under a fifth of the sends are c3's own, and nothing is 5 s late", async () => {
  const result = await busyGroup({ pace: PACES["mixed turns"], minutes: 15 })
  expect(result.sends).toBeGreaterThan(8)
  expect(result.chatter).toBeLessThan(0.2)
  expect(Math.max(...result.answerDelays, ...result.cardDelays)).toBeLessThanOrEqual(5000)
  expect(result.refused).toBe(0)
  expect(result.chatterTexts.join()).toMatch(/📝[^]*📌|📌[^]*📝/)
})
