import { eventually } from "@c3/testkit/Waiting"
import { expect, onTestFinished, test } from "vitest"
import { c3Tool, claudeWorld } from "./ClaudeCode.ts"
import { addCodex, gate } from "./Codex.ts"

test("Claude Code and Codex work on two topics at once, and then swap them", async () => {
  const claude = await claudeWorld()
  const { world, topic: orchard } = claude
  onTestFinished(() => world.close())
  const codex = await addCodex(world)
  await codex.startServer()
  const [claudeDesk, codexDesk] = await Promise.all([claude.open(), codex.open()])
  await Promise.all([claudeDesk.attach(), codexDesk.attach("create cellar")])
  const cellar = world.topic("cellar")

  const long = gate({ text: "Codex finished the barrels." })
  cellar.say(codex.plans.on("count the barrels", long.step))
  await long.reached()
  await orchard.ask(
    claude.plans.on("count the trees", { text: "Claude counted trees." }),
    "Claude counted trees.",
  )

  // This waits in Codex's queue when the topic changes hands, so it must go to Claude Code alone.
  cellar.say("count the bottles")
  claude.plans.on("bottles\n</c3-message>", { text: "Claude counted bottles." })
  await codex.queued(codexDesk, 1)
  await claudeDesk.idle()
  await claudeDesk.enter(
    claude.plans.on("take the cellar", c3Tool("attach", { name: "cellar", steal: true }), { text: "Taken." }),
  )
  await cellar.waitForButton("Allow")
  cellar.tap("Allow")
  await codex.queued(codexDesk, 0)
  long.release()
  await cellar.waitFor("Codex finished the barrels.")
  await cellar.waitFor("Claude counted bottles.")

  // Codex does not answer a prompt that is sent while c3's line is running as a shell command.
  await codexDesk.waitFor("(no output)")
  const status = async () => (await codex.ask("thread/read", { threadId: codexDesk.thread })).thread.status
  await eventually(async () => (await status()).type === "idle")
  await codexDesk.attach("orchard")
  await orchard.ask(
    codex.plans.on("count the apples", { text: "Codex counted apples." }),
    "Codex counted apples.",
  )

  const answers = ({ botTexts }) =>
    botTexts.flatMap((text) => text.match(/\w+ (counted|finished).*/)?.[0] ?? [])
  expect(answers(orchard)).toEqual(["Claude counted trees.", "Codex counted apples."])
  expect(answers(cellar).sort()).toEqual(["Claude counted bottles.", "Codex finished the barrels."])
  expect([codex.timesTold("count the bottles"), claude.timesTold("count the bottles")]).toEqual([0, 1])
  expect(await world.json("queue")).toEqual([])
})
