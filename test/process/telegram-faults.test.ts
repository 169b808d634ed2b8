import { eventually } from "@c3/testkit/Waiting"
import { World } from "@c3/testkit/World"
import { expect, it, onTestFinished } from "vitest"

const startWorld = async (options) => {
  const world = await World.start(options)
  onTestFinished(() => world.close())
  await world.telegram.until(() => world.telegram.updates.polling)
  const status = async () => {
    const { stdout, stderr } = await world.run(["status"])
    return stdout + stderr
  }
  return { world, telegram: world.telegram, status }
}

it("names the cause and the fix of a webhook, a revoked token and a second poller, and recovers", async () => {
  const { world, telegram, status } = await startWorld()
  const topic = world.topic()

  telegram.updates.setWebhook("https://hooks.example/bot")
  const webhook = /has a webhook.*c3 setup token --delete-webhook/
  await world.dm.waitFor(webhook)
  expect(await status()).toMatch(webhook)
  expect((await world.run(["setup", "token"])).stderr).toMatch(webhook)
  expect(telegram.callsTo("deleteWebhook")).toEqual([])
  expect((await world.run(["setup", "token", "--delete-webhook"])).code).toBe(0)
  await topic.ask("after the webhook", "Held")

  const old = telegram.token
  const renewed = telegram.revokeToken()
  const revoked = /revoked.*@BotFather.*c3 setup token/
  await eventually(() => revoked.test(world.log))
  expect(await status()).toMatch(revoked)
  topic.say("while the token was revoked")
  expect((await world.run(["setup", "token"], { stdin: renewed })).code).toBe(0)
  await topic.ask("/queue orchard", "while the token was revoked")
  expect(await status()).not.toMatch(/revoked|webhook/)

  await telegram.until(() => telegram.updates.polling)
  const rival = await fetch(`${telegram.url}/bot${renewed}/getUpdates?timeout=20`)
  expect(rival.status).toBe(409)
  const conflict = /Another program is polling.*Stop it/
  await world.dm.waitFor(conflict)
  expect(await status()).toMatch(conflict)
  await topic.ask("/help", "/status")

  expect(world.dm.botMessages).toHaveLength(2)
  for (const cause of [webhook, conflict]) expect(world.log).toMatch(cause)
  for (const token of [old, renewed]) expect(world.log).not.toContain(token)
})

it("keeps the output for a deleted topic, tells the operator, and goes on in the others", async () => {
  const { world, telegram, status } = await startWorld({ topics: ["orchard", "garden"] })
  const hold = telegram.hold("sendMessage", "before", { times: 1 })
  world.topic().say("/help")
  await hold.reached()
  world.topic().delete()
  hold.release()

  const deleted = /was deleted.*Attach the session to another topic/
  expect((await world.dm.waitFor(deleted)).text).toContain("orchard")
  await world.dm.waitFor("/queue")
  expect(await status()).toMatch(deleted)
  await world.topic("garden").ask("hello", "Held")
  expect(telegram.callsTo("sendMessage").filter(({ error }) => error)).toHaveLength(1)
})

it("takes a tap that has no thread id and comes twice, though its toast never gets through", async () => {
  const { world, telegram } = await startWorld()
  const host = await world.host()
  await host.text("attach", { name: "orchard" })
  telegram.fail("answerCallbackQuery", "hang")
  const answer = host.text("ask", { question: "Which fruit?", options: ["Apple", "Pear"] })
  const card = await world.topic().waitForButton("Pear")
  world.topic().tap("Pear", { stub: true, twice: true })
  expect(await answer).toContain("Pear")
  await telegram.until(() => card.buttons.length === 0)
  expect(card.text).toContain("Pear")
})

// Node has an older undici of its own, and whichever loads first supplies the connections for both.
it("reaches Telegram when Node's own fetch was loaded first", async () => {
  const world = await World.start({ daemon: false })
  onTestFinished(() => world.close())
  await world.startDaemon({ env: { NODE_OPTIONS: "--import=data:text/javascript,Response" } })
  expect((await world.topic().ask("/help", "/status")).text).toContain("/attach")
})
