// How long large inputs keep the broker from everything else.
import { freeAddress, LINK, WebClient } from "@c3/testkit/rigs/WebChat"
import { eventually } from "@c3/testkit/Waiting"
import { WireClient } from "@c3/testkit/WireClient"
import { World } from "@c3/testkit/World"
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { TEXT, topicNames } from "./Bridges.ts"

const MB = 2 ** 20
const SLOW = { timeoutMs: 300_000 }
const PROBE = fileURLToPath(new URL("stall-probe.cjs", import.meta.url))

const repeated = (text: string, length: number) => text.repeat(length / text.length)

const PROSE = "## Result\n\n- **Fixed** the `retry` test, see [the log](https://example.com/log).\n\n"
const LOG = "2027-01-01 10:00:00 INFO request id=7f3a9c2e token_count=512 path=/api/orders status=200\n"

/** Texts that are costly to read as Markdown, or to search for secrets. */
const TEXTS = {
  prose: PROSE,
  brackets: "[![(<",
  emphasis: "*a _b **c ",
  table: "| a | b |\n|---|---|\n",
  "one word": "A1b2",
  "near keys": "ghp_ sk- AKIA xoxb- -----BEGIN password= https://a:b ",
}

const webLink = async (world: World) => {
  await world.run(["web", "link"])
  return (await world.dm.waitFor(LINK)).text
}

export const stall = async () => {
  const listen = await freeAddress()
  const held = topicNames(20)
  const world = await World.start({
    topics: ["mcp", "wire", ...held],
    daemon: false,
    configure: (config) => {
      config.channels.telegram.rate_limits = false
      Object.assign(config.channels, { web: { enabled: true, listen } })
    },
  })
  try {
    const daemon = await world.startDaemon({ env: { NODE_OPTIONS: `--require=${PROBE}` } })
    let reports = 0
    const longest = async () => {
      daemon.child.kill("SIGURG")
      return (await daemon.waitFor(new RegExp(`stall ${++reports}: (\\S+) (\\S+)\n`), SLOW))
        .slice(1)
        .map(Number)
    }
    const ask = (text: string) => world.dm.waitFor(undefined, { after: world.dm.say(text), ...SLOW })
    const measure = async (input: string, action: () => Promise<unknown>) => {
      await longest()
      await action()
      await ask("/help")
      const [clock = 0, cpu = 0] = await longest()
      console.log(`Longest stall, ${input}: ${clock.toFixed(0)} ms (${cpu.toFixed(0)} ms of CPU)`)
    }

    const host = await world.host()
    const onWeb = await world.host()
    await host.text("attach", { name: "mcp" })
    await onWeb.text("attach", { target: "web" })
    const wire = await WireClient.start(world)
    await wire.request("attach", { name: "wire" })
    const web = new WebClient(`http://${listen}`)
    await web.logIn(LINK.exec(await webLink(world))![0])
    const conversation = (await world.json("status")).routes.find(({ name }) => name === "web").id

    for (const [kind, sample] of Object.entries(TEXTS))
      for (const [size, length] of [
        ["39 kB", 39_000],
        ["1 MB", MB],
      ] as const) {
        const text = repeated(sample, length)
        await measure(`a reply of ${size}, ${kind}`, () => host.text("reply", { text }))
        await measure("the same on the web", () => onWeb.text("reply", { text }))
      }
    await measure("loading that conversation", () => web.history(conversation))
    const longestReply = { text: repeated(LOG, 2_900_000) }
    await measure("a reply of 2.9 MB, about the limit", () => host.text("reply", longestReply))
    await measure("the same on the web", () => onWeb.text("reply", longestReply))

    await measure("a card for a command of 3 MB", async () => {
      wire.send("permission_request", { request_id: "1", tool_name: "Bash", preview: repeated(LOG, 3 * MB) })
      await world.topic("wire").waitForButton("Allow", SLOW)
    })
    await measure("sending a log of 45 MB", async () => {
      const path = join(world.folder("project"), "big.log")
      writeFileSync(path, repeated(LOG, 45 * MB))
      await host.text("reply", { media: [{ kind: "file", path }] })
    })
    await measure("receiving a file of 19 MB", async () => {
      world.topic("mcp").sendFile({ name: "in.log", content: repeated(LOG, 19 * MB) })
      await eventually(async () => (await host.text("fetch_queue")).includes("<c3-attachment"), SLOW)
    })
    await measure("uploading 24 MB on the web", () =>
      web.send({ conversation, text: "" }, [new File([repeated(LOG, 24 * MB)], "up.log")]),
    )

    await measure("a backlog of 20,000 messages", async () => {
      for (let index = 0; index < 20_000; index++)
        world.topic(held[index % held.length]).say(index < 1000 ? repeated(TEXT, 4000) : TEXT)
      await world.telegram.confirmed(SLOW)
    })
    for (const command of ["/status all", "/queue topic0", "/drain topic0 all to topic1"])
      await measure(command, () => ask(command))
    for (const args of [
      ["status"],
      ["queue", "export"],
      ["queue", "restore", "topic1"],
      ["backup"],
      ["doctor"],
    ])
      await measure(`c3 ${args.join(" ")}`, () => world.run(args))
  } finally {
    await world.close()
  }
}
