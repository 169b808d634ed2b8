// Reviewing from Telegram, with the built c3.
import { isRunning, WAIT_SCRIPT, waitingIn } from "@c3/testkit/Processes"
import { repositoryAt } from "@c3/testkit/rigs/Repository"
import { eventually } from "@c3/testkit/Waiting"
import { World } from "@c3/testkit/World"
import { expect, onTestFinished, test } from "vitest"

const start = async () => {
  const world = await World.start({
    configure: ({ channels }) => void (channels.telegram.rate_limits = false),
  })
  onTestFinished(() => world.close())
  const repo = repositoryAt(world.folder("repo"))
  const topic = world.topic()
  const host = await world.host({ cwd: repo.path })
  await host.text("attach", { name: "orchard" })
  const turnTo = async (message, label, pattern) => {
    topic.tap(label, { on: message })
    await world.telegram.until(() => pattern.test(message.text))
  }
  return { world, repo, topic, host, turnTo }
}

test("5,000 files and a 50 MB diff each get a useful answer", async () => {
  const { repo, topic, turnTo } = await start()
  repo.commit({ "a-big.csv": "start\n" })
  repo.write({ "a-big.csv": `${"1234567890,".repeat(9)}\n`.repeat(500_000) })
  repo.write(
    Object.fromEntries(Array.from({ length: 5000 }, (_, at) => [`src/${at % 50}/f${at}.ts`, `${at}\n`])),
  )
  const list = await topic.ask("/diff", /5,001 files \+505,000 −1[^]*Page 1 of 501/)
  await turnTo(list, /1\. a-big/, /page 1 of \d+\nOnly the first 1 MB[^]*\+1234567890/)
  await turnTo(list, /Back/, /Page 1 of/)
  await turnTo(list, /Page 52/, /511\. /)
  const preview = await topic.ask("/commit", /Update 5,001 files[^]*and 4,989 more/)
  // Git would pack this many files in the background, while the test removes its folder.
  repo.git("config", "maintenance.auto", "false")
  repo.git("config", "user.name", "Operator")
  repo.git("config", "user.email", "operator@example.com")
  await turnTo(preview, /Commit/, /Committed/)
  expect(repo.git("status", "--porcelain")).toBe("")
}, 120_000)

test("a broker that is killed leaves no command running, and says so", async () => {
  const { world, repo, topic, host } = await start()
  await host.close()
  repo.write({ wait: WAIT_SCRIPT }, 0o700)
  const message = await topic.ask("/sh echo begun; setsid ./wait one & ./wait two", /Running[^]*\nbegun/)
  const pids = [await waitingIn(repo.path, "one"), await waitingIn(repo.path, "two")]
  await world.restartDaemon("SIGKILL")
  await eventually(() => !pids.some(isRunning))
  expect((await topic.waitFor(/Stopped, as c3 restarted[^]*\nbegun/)).id).toBe(message.id)
})
