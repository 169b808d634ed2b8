// Two terminals are left with nothing prepared, and are then found, read, approved and steered from the phone.
import { askUntil, eventually } from "@c3/testkit/Waiting"
import { existsSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFailed, onTestFinished, test } from "vitest"
import { gate } from "./Codex.ts"
import { startDesk } from "./Desk.ts"

const MODELS = {
  claude: { button: /^Sonnet[^(]*$/, shown: /Sonnet/, sent: "sonnet" },
  codex: { button: /^GPT-5\.5$/, shown: /gpt-5\.5/i, sent: "gpt-5.5" },
}

/** An answer buzzes. A slow turn's progress may show the same words, but silently. */
const answerIn = (topic, words) =>
  topic.waitFor(({ text, silent }) => text.includes(words) && !silent, { what: `the answer "${words}"` })

test.for([
  { place: "a group", hasGroup: true, onDialog: "claude", atWork: "codex" },
  { place: "a private chat's topics", hasGroup: false, onDialog: "codex", atWork: "claude" },
])("in $place, with $onDialog left on a dialog and $atWork in a long turn", async (story) => {
  const { world, chat, hosts, project } = await startDesk(onTestFinished, story)
  onTestFailed(() => console.error([chat, ...chat.topics].join("\n"), world.log))
  const [asker, worker] = [hosts[story.onDialog], hosts[story.atWork]]
  const [shop, blog] = [project("shop"), project("blog")]
  const everything = () => [chat, ...chat.topics, world.dm].flatMap(({ botTexts }) => botTexts).join("\n")

  // At the desk.
  const shopDesk = await asker.open(shop.folder)
  const pages = Array.from({ length: 10 }, (_, n) => `page${n + 1}.html`)
  const [first, ...rest] = pages.map((page) => asker.run(`touch ${page}`, "Add an empty page"))
  await shopDesk.type(
    asker.plans.on("add the ten pages", { ...first, text: "I will add them one by one." }, ...rest, {
      text: "All ten pages are there.",
    }),
  )
  await shopDesk.waitFor(asker.dialog)
  const blogDesk = await worker.open(blog.folder)
  const longTurn = gate({ ...worker.run("touch feed.xml", "Add the feed"), text: "Only the feed is left." })
  await blogDesk.type(worker.plans.on("move the old posts", longTurn.step, { text: "The posts are moved." }))
  await longTurn.reached()

  // Both are found, and nothing that was said at the desk has left it.
  const status = await askUntil(chat, "/status", /shop: waiting for you[^]*blog: working/)
  expect(status.text).toContain(`waiting for you · ${asker.label}`)
  expect(status.text).toContain(`working · ${worker.label}`)
  expect(everything()).not.toMatch(/pages|posts|touch/)
  const attach = async (name) => {
    chat.tap(new RegExp(name), { on: status })
    await chat.waitFor(`${name} is attached`)
    return chat.topic(name)
  }

  // One tap attaches the first, and its open dialog becomes a card. A second tap runs all ten commands.
  const shopTopic = await attach("shop")
  const card = await shopTopic.waitForButton("Allow this turn")
  expect(card.text).toMatch(/touch page1\.html[^]*The model says: “Add an empty page”/)
  expect(card.silent).toBe(false)
  await shopDesk.waitFor(/attached to "?shop/i)
  await shopTopic.ask("/last", /At the desk[^]*add the ten pages/)
  expect(shop.has(pages[0])).toBe(false)
  shopTopic.tap("Allow this turn", { on: card })
  await answerIn(shopTopic, "All ten pages are there.")
  expect(pages.filter(shop.has)).toEqual(pages)
  expect(shopTopic.botTexts.filter((text) => text.startsWith("🔐"))).toHaveLength(1)
  await shopDesk.waitFor("All ten pages are there.")

  // The second is attached in mid-turn, and the rest of that turn comes to the phone.
  const blogTopic = await attach("blog")
  await blogTopic.ask("/last", /At the desk[^]*move the old posts/)
  longTurn.release()
  const feedCard = await blogTopic.waitForButton("✅ Allow")
  expect([feedCard.text.includes("touch feed.xml"), blog.has("feed.xml")]).toEqual([true, false])
  blogTopic.tap("✅ Allow", { on: feedCard })
  await answerIn(blogTopic, "The posts are moved.")
  expect(blog.has("feed.xml")).toBe(true)
  expect(blogTopic.botMessages.find(({ text }) => text === "Only the feed is left.").id).toBeLessThan(
    feedCard.id,
  )
  await blogDesk.waitFor(/attached to "?blog/i)

  // The first changes its model and mode by buttons, and runs a skill with both.
  const model = MODELS[story.onDialog]
  const choose = async (command, button) => {
    const menu = await shopTopic.command(command)
    const find = () => menu.buttons.find((it) => button.test(it))
    if (!find()) shopTopic.tap("More", { on: menu })
    const label = await shopTopic.until(find)
    shopTopic.tap(label, { on: menu })
    await shopTopic.until(() => menu.buttons.includes(`✓ ${label}`), { what: `${label} to be ticked` })
  }
  await choose("/model", model.button)
  await choose("/mode", /^Plan$/)
  await shopDesk.waitFor(/plan mode/i)
  asker.plans.on("Write a failing test before", { text: "Here is how I would fix it." })
  const skill = shopTopic.say("/fix_issue 12")
  await answerIn(shopTopic, "Here is how I would fix it.")
  await shopTopic.until(() => skill.reaction === "👍")
  expect(asker.model.requests.findLast(({ tools }) => tools.length > 0).model).toContain(model.sent)
  const { text: line } = await askUntil(shopTopic, "/status", /plan.*% of context/)
  expect(line).toMatch(model.shown)

  expect(everything()).not.toContain("Held")
  expect(world.log).not.toMatch(/crashed|not handled|Cannot follow/)
})

test("a long turn at the desk is still found after c3 has restarted", async () => {
  const { world, chat, hosts, project } = await startDesk(onTestFinished)
  onTestFailed(() => console.error([chat, ...chat.topics].join("\n"), world.log))
  const longTurn = gate({ text: "The posts are moved." })
  const desk = await hosts.claude.open(project("blog").folder)
  await desk.type(hosts.claude.plans.on("move the old posts", longTurn.step))
  await longTurn.reached()
  await askUntil(chat, "/status", /blog: working/)

  expect((await world.run(["restart"])).code).toBe(0)
  chat.tap(/blog/, { on: await askUntil(chat, "/status", /blog: working/) })
  await chat.waitFor("blog is attached")
  longTurn.release()
  await answerIn(chat.topic("blog"), "The posts are moved.")
})

test("a Codex prompt sent just as c3 writes in the terminal is answered, and stays at the desk", async () => {
  const { world, chat, hosts, project } = await startDesk(onTestFinished)
  onTestFailed(() => console.error([chat, ...chat.topics].join("\n"), world.log))
  const { open, plans, ask, model } = hosts.codex
  const desk = await open(project("blog").folder)
  // A login shell that waits holds the line's turn open.
  const inHome = (name) => join(world.env.HOME, name)
  for (const profile of [".profile", ".zprofile"])
    writeFileSync(inHome(profile), "touch ~/began; until [ -e ~/go ]; do sleep 0.05; done")
  chat.tap(/blog/, { on: await askUntil(chat, "/status", /blog/) })
  await eventually(() => existsSync(inHome("began")))

  // The terminal sends this if it has not heard of the line yet. Later it holds the prompt back itself.
  const input = [{ type: "text", text: "count the posts" }]
  await ask("turn/start", { threadId: desk.thread, clientUserMessageId: "typed", input })
  plans.on("skipped the message above", { text: "There are nine." })
  writeFileSync(inHome("go"), "")
  await desk.waitFor("There are nine.")

  const topic = chat.topic("blog")
  topic.say(plans.on("and the drafts?", { text: "Two drafts." }))
  await answerIn(topic, "Two drafts.")
  expect(
    model.requests.findLast(({ tools }) => tools.length > 0).transcript.match(/count the posts|skipped the/g),
  ).toEqual(["count the posts", "skipped the"])
  expect(topic.botTexts.join()).not.toMatch(/nine|count the/)
})
