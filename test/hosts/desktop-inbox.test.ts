import { openBrowser } from "@c3/testkit/Browser"
import { AppsHost } from "@c3/testkit/fakes/AppsHost"
import { startDesktop } from "@c3/testkit/fakes/Desktop"
import { installedWorld } from "@c3/testkit/fakes/FakeAgent"
import { eventually } from "@c3/testkit/Waiting"
import { expect, onTestFinished, test } from "vitest"

const MARKUP = `<img src=x onerror="document.body.remove()"> </script><b>bold?</b> &amp;`

test("the inbox panel watches, takes over, and hands Claude exactly what it showed", async () => {
  const world = await installedWorld("desktop", ["orchard", "<i>barn</i>"])
  onTestFinished(() => world.close())
  const [orchard, barn] = [world.topic("orchard"), world.topic("<i>barn</i>")]
  const say = async (text, topic = orchard) => {
    const message = topic.say(text)
    await world.telegram.confirmed()
    return message
  }
  const first = await say("Prune the pears\nbefore Friday")
  await say(MARKUP)
  await say("The roof leaks", barn)
  await (await world.host({ name: "<u>Rival</u>" })).text("attach", { name: "orchard" })

  const page = await (await openBrowser(world)).newPage({ viewport: { width: 560, height: 480 } })
  const errors = []
  page.on("pageerror", (error) => errors.push(error))
  page.on("console", (line) => line.type() === "error" && errors.push(line.text()))
  await page.clock.install()
  const host = new AppsHost((await startDesktop(world)).mcp)
  const panel = await host.open(page, "open_inbox")
  const shows = (text) => panel.getByText(text).waitFor()
  const click = (name) => panel.getByRole("button", { name }).click()
  const choose = (label) => panel.getByLabel("Topic").selectOption({ label })
  const afterLooking = (check) => eventually(() => page.clock.fastForward(5000).then(check))

  // Looking posts no card. A click does, and leaving the topic withdraws it.
  await choose("<i>barn</i> (1)")
  await shows("watch it without attaching")
  expect(barn.botTexts.filter((text) => !text.includes("Held"))).toEqual([])
  await click("Watch")
  const withdrawn = await barn.waitForButton("Allow")
  await choose("orchard (2)")
  await barn.until(() => withdrawn.buttons.length === 0)

  await shows("Held by <u>Rival</u>")
  await click("Watch")
  const watching = await orchard.waitForButton("Allow")
  orchard.tap("Allow")
  await shows(MARKUP)
  expect(await panel.locator("img, b, i, u").count()).toBe(0)
  expect(await panel.getByRole("button", { name: "Hand to Claude" }).count()).toBe(0)
  await click("Take over")
  await orchard.waitForButton("Allow", { after: watching })
  orchard.tap("Allow")
  await shows("Attached here")

  host.takesMessage = () => false
  await click("Hand to Claude")
  await shows("they still wait")
  await shows("Prune the pears")
  expect(first.reaction).toBeUndefined()

  let between
  host.takesMessage = async () => Boolean((between ??= await say("Sent in between")))
  await click("Hand to Claude")
  await shows("Handed 2 messages to Claude.")
  await orchard.until(() => first.reaction === "👀")
  expect(await panel.locator("li p").allTextContents()).toEqual(["Sent in between"])
  expect(between.reaction).toBeUndefined()

  await panel.getByLabel("Hand over as they arrive").check()
  await afterLooking(() => between.reaction === "👀")
  await shows("Nothing is waiting.")
  expect(host.messages.map((text) => text.match(/Prune|bold\?|in between/g))).toEqual([
    ["Prune", "bold?"],
    ["in between"],
  ])

  await click("Pop out")
  await eventually(() => host.displayMode === "pip")
  expect(errors).toEqual([])
})
