// How long large inputs keep the broker from everything else.
import { eventually } from "@c3/testkit/Waiting"
import { WireClient } from "@c3/testkit/WireClient"
import { World } from "@c3/testkit/World"
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { TEXT, topicNames } from "./Bridges.ts"
import { LOG, MB, repeated, SLOW, startMeter } from "./StallMeter.ts"
import { hostStalls, reviewStalls, taskStalls, terminalStalls } from "./WorkStalls.ts"

const PROSE = "## Result\n\n- **Fixed** the `retry` test, see [the log](https://example.com/log).\n\n"

/** Texts that are costly to read as Markdown, or to search for secrets. */
const TEXTS = {
  prose: PROSE,
  brackets: "[![(<",
  emphasis: "*a _b **c ",
  table: "| a | b |\n|---|---|\n",
  "one word": "A1b2",
  "near keys": "ghp_ sk- AKIA xoxb- -----BEGIN password= https://a:b ",
}

const messageStalls = async (results) => {
  const held = topicNames(20)
  const world = await World.start({ topics: ["mcp", "wire", ...held], daemon: false })
  try {
    const { ask, measure, web } = await startMeter(world, results)
    const host = await world.host()
    const onWeb = await world.host()
    await host.text("attach", { name: "mcp" })
    await onWeb.text("attach", { target: "web" })
    const wire = await WireClient.start(world)
    await wire.request("attach", { name: "wire" })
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
    await measure("its Deny button", async () => {
      world.topic("wire").tap("Deny")
      await world.topic("wire").waitFor(/Denied/, SLOW)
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
    for (const command of [
      "/status all",
      "/remind next friday at 9am tea",
      "/queue topic0",
      "/drain topic0 all to topic1",
    ])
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

export const stall = async () => {
  const results: Array<[input: string, cpu: number]> = []
  for (const group of [messageStalls, reviewStalls, taskStalls, terminalStalls, hostStalls])
    await group(results)
  const [input, cpu] = results.toSorted((one, other) => other[1] - one[1])[0]!
  const over = results.filter(([, time]) => time >= 100).length
  console.log(
    `Stalls of 100 ms or more: ${over} of ${results.length}. The longest: ${input}, ${cpu.toFixed(0)} ms of CPU`,
  )
}
