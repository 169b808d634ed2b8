// Uses a released build as a person would, kills it, and saves what it left. It needs the hosts of `test:hosts`.
// Put that release's `dist` in this checkout, then run: npx vite-node test/released/record.ts VERSION
import { repositoryAt } from "@c3/testkit/rigs/Repository"
import { freeAddress, LINK, WebClient } from "@c3/testkit/rigs/WebChat"
import { eventually } from "@c3/testkit/Waiting"
import { readdirSync, writeFileSync } from "node:fs"
import { join, relative } from "node:path"
import { bash, c3Tool, call, claudeWorld } from "../hosts/ClaudeCode.ts"
import { connectOldAdapter, OPEN_QUESTION } from "./OldAdapter.ts"
import { replaceTopics, saveSnapshot } from "./Snapshot.ts"

const [version] = process.argv.slice(2)
const claude = await claudeWorld({ daemon: false, open: true })
const { world, plans } = claude

const record = async () => {
  const { telegram } = world
  const webAddress = await freeAddress()
  const [held, aside, desk, terminal, pears, tasks] = replaceTopics(world)
  const { channels } = world.config
  const chat_id = world.forum.chatId
  channels.telegram.topics = world.forum.topics.map(({ topicId, name }) => ({
    chat_id,
    topic_id: topicId,
    name,
    group: "home",
  }))
  channels.web = { enabled: true, listen: webAddress }
  world.writeConfig({ ...world.config, restart_drain_seconds: 300 })
  await world.startDaemon()
  const repository = repositoryAt(world.folder("repo"))

  await held.ask("water the saplings", "Held")
  held.sendFile({ name: "plan.txt", content: "rows of six\n", caption: "the plan" })
  await held.ask("/remind +3d order mulch", /Job 1/)

  const adapter = await connectOldAdapter(world, false)
  await adapter.call("attach", { name: "aside" })
  aside.say("a visitor's note", { from: telegram.user("Visitor") })
  await telegram.confirmed()
  await adapter.call("fetch_queue")
  await aside.waitFor("set aside")

  await pears.ask(`/create pear ${repository.path} "Tends the pears" --runner claude`, /Created pear/)
  await pears.ask(plans.on("are they ripe?", { text: "All ripe." }), "All ripe.")
  const worktree = ({ transcript }) => [...transcript.matchAll(/made for it, (\S+)\. Change/g)].at(-1)[1]
  const plant = (request) =>
    call("Write", { file_path: join(worktree(request), "tree.txt"), content: "tree\n" })
  await tasks.ask(`/dispatch pear ${plans.on("plant a tree", plant, { text: "Planted." })}`, /\) done/)

  const web = new WebClient(`http://${webAddress}`)
  await web.logIn(LINK.exec((await world.run(["web", "link", "--print"])).stdout)[0])
  const conversation = (await world.json("status")).routes.find(({ name }) => name === "web").id
  await web.send({ conversation, text: "from the browser" })

  const host = await claude.open()
  await eventually(async () => (await world.run(["sessions"])).stdout.includes("Claude Code"))
  await host.enter(plans.on("go to your topic", c3Tool("attach", { expr: "terminal" })))
  await host.waitFor("Called plugin:c3:c3")
  await host.idle()
  const cutOff = terminal.say(plans.on("prune the hedge", bash("./hold free")))
  await claude.started("free")
  await telegram.until(() => cutOff.reaction === "👀")

  await adapter.call("attach", { name: "desk" })
  const taken = desk.say("pick the apples")
  await telegram.confirmed()
  await adapter.call("fetch_queue")
  await telegram.until(() => taken.reaction === "👀")
  adapter.begin(...OPEN_QUESTION)
  await desk.waitForButton("Tall")

  const outage = telegram.fail("*", { retryAfter: 600 }, { when: ({ method }) => method.startsWith("send") })
  writeFileSync(join(claude.project, "yield.txt"), "forty baskets\n")
  const second = await world.host()
  await second.text("attach", { name: "tasks" })
  await second.text("reply", {
    text: "The harvest is in.",
    media: [{ kind: "file", path: join(claude.project, "yield.txt") }],
  })
  await second.close()
  await eventually(async () => outage.calls.length > 0 && (await world.json("sessions")).length <= 3)

  const costs = await world.json("cost")
  await world.killDaemon()
  const inFolder = (name) =>
    readdirSync(join(world.c3Home, "state", name), { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => relative(world.root, join(entry.parentPath, entry.name)))
  saveSnapshot(version, world, {
    files: [
      "c3/mappings.json",
      "c3/state/environment.json",
      ...inFolder("downloads"),
      ...inFolder("uploads"),
    ],
    repository,
    webAddress,
    outside: {
      pids: { alive: [process.pid], ended: [host.pid] },
      web: { headers: web.headers, conversation },
      messages: { cutOff: cutOff.id, taken: taken.id },
      costs,
    },
  })
}

try {
  await record()
} finally {
  await world.close()
}
