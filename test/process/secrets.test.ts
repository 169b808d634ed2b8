// The promises of docs/reference/security.md about secrets and about the machine.
import { World } from "@c3/testkit/World"
import { readdirSync, readFileSync, readlinkSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"

const GITHUB = `ghp_${"wWPw5k4aXcaT4fNP0UcnZwJUVFk6LO0pINUx"}`
const RUNNER_KEY = "a key of no known shape"

const start = async () => {
  const world = await World.start({
    configure: (config) => {
      config.channels.telegram.rate_limits = false
      config.agents = { runners: { claude: { env: { ANTHROPIC_API_KEY: RUNNER_KEY } } } }
    },
  })
  onTestFinished(() => world.close())
  const host = await world.host()
  await host.text("attach", { name: "orchard" })
  const token = world.config.channels.telegram.bot_token
  /** All that Telegram was sent, edits included. */
  const sent = () => JSON.stringify(world.telegram.calls.map(({ params }) => params))
  return { world, host, token, sent, topic: world.topic() }
}

test("keys are masked in answers, edits, captions, buttons, polls and cards", async () => {
  const { world, host, topic, token, sent } = await start()
  const all = `deploy --token ${GITHUB} ${token} ${RUNNER_KEY} && reboot`
  const picture = join(world.folder("project"), "shot.png")
  writeFileSync(picture, "pixels")
  const first = await host.text("reply", { text: all })
  await host.text("edit_message", { message_id: Number(/id: (\d+)/.exec(first)[1]), text: `Again: ${all}` })
  await host.text("reply", { media: [{ kind: "photo", path: picture, caption: all }] })
  await host.text("reply", {
    text: "Open it",
    buttons: [[{ text: "Here", url: `https://x.example/?t=${GITHUB}` }]],
  })
  await host.text("poll", { question: `Rotate ${GITHUB}?`, options: ["yes", `keep ${GITHUB}`] })
  const asking = host.text("ask", { question: all, options: ["yes"] })
  await topic.waitForButton("yes")
  topic.tap("yes")
  await asking
  expect(topic.botTexts.filter((text) => /deploy --token .* && reboot/.test(text))).toHaveLength(3)
  for (const secret of [GITHUB.slice(8), token.split(":")[1], RUNNER_KEY])
    expect(sent()).not.toContain(secret)
})

test("an operator gets a key unmasked in their DM, but never one of c3's own, and a member gets nothing", async () => {
  const { world, host, topic, token, sent } = await start()
  await host.text("reply", { text: `Use ${GITHUB} and ${token}.` })
  const masked = await topic.waitForButton(/unmask/i)
  const byMember = topic.tap(/unmask/i, { on: masked, from: world.telegram.user("Member") })
  await topic.until(() => byMember.answer)
  expect(sent()).not.toContain(GITHUB)
  topic.tap(/unmask/i, { on: masked })
  await world.dm.waitFor(GITHUB)
  expect(topic.botTexts.join()).not.toContain(GITHUB)
  expect(sent()).not.toContain(token)
})

test("the token is in no log, status or tool result, even after Telegram has failed", async () => {
  const { world, host, token } = await start()
  world.telegram.fail("sendMessage", "dropped", { times: 1 })
  const results = [await host.text("reply", { text: "through a fault" }), await host.text("topics")]
  await world.topic().waitFor("through a fault")
  world.telegram.revokeToken()
  const outputs = await Promise.all(["status", "logs", "doctor", "sessions"].map((name) => world.run([name])))
  expect(JSON.stringify([world.log, results, outputs])).not.toContain(token.split(":")[1])
})

test.runIf(process.platform === "linux")(
  "a broker that an adapter starts keeps its files private, listens on no port, and has no host's variables",
  async () => {
    const world = await World.start({ daemon: false })
    onTestFinished(() => world.close())
    const host = await world.host({
      env: { CLAUDE_CODE_SESSION_ID: "of-the-host", SOME_API_KEY: "of-the-host" },
    })
    await host.text("attach", { name: "orchard" })
    const modeOf = (name) => (statSync(join(world.c3Home, name)).mode & 0o777).toString(8)
    expect(["mappings.json", "state", "run"].map(modeOf)).toEqual(["600", "700", "700"])

    const proc = `/proc/${world.daemonPid}`
    expect(readFileSync(`${proc}/environ`, "utf8")).not.toContain("of-the-host")
    const listening = ["tcp", "tcp6"].flatMap((kind) =>
      readFileSync(`${proc}/net/${kind}`, "utf8")
        .split("\n")
        .map((line) => line.trim().split(/\s+/))
        .flatMap((fields) => (fields[3] === "0A" ? `socket:[${fields[9]}]` : [])),
    )
    const open = readdirSync(`${proc}/fd`).flatMap((fd) => {
      try {
        return readlinkSync(`${proc}/fd/${fd}`)
      } catch {
        // It was closed meanwhile.
        return []
      }
    })
    // The stand-in's own port shows that the list was read.
    expect([listening.length > 0, open.filter((it) => listening.includes(it))]).toEqual([true, []])
  },
)
