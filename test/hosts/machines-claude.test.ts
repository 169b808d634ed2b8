import type { Desk } from "@c3/testkit/conformance/Harness"
import { runConformance } from "@c3/testkit/conformance/Suite"
import { SpeechServer } from "@c3/testkit/speech/SpeechServer"
import { holdTopic, joinHub } from "@c3/testkit/TwoMachines"
import { eventually } from "@c3/testkit/Waiting"
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { test } from "vitest"
import { bash, c3Tool, call, claudeWorld, echo } from "./ClaudeCode.ts"

const PREFIX = "mcp__plugin_c3_c3__"

test.runIf(process.platform === "linux").concurrent.for(["join", "machine add"] as const)(
  "Claude Code works on a member that was linked with c3 %s",
  { timeout: 400_000 },
  async (command, { expect, onTestFinished }) => {
    const claude = await claudeWorld({ daemon: false })
    const { world, topic, project, plans } = claude
    const speech = await SpeechServer.start()
    onTestFinished(() => Promise.all([world.close(), speech.close()]).then(() => {}))
    const { ANTHROPIC_API_KEY, ANTHROPIC_BASE_URL } = world.env
    const env = { ANTHROPIC_API_KEY, ANTHROPIC_BASE_URL }
    const { hub } = await joinHub(world, command, { agents: { runners: { claude: { env } } } })
    writeFileSync(join(hub.c3Home, "speech.env"), speech.keyFile("groq"))
    const shell = async (box, line) => (await box.spawn("sh", ["-c", line]).finished).code
    expect([await shell(hub, `test -e ${world.configFile}`), readdirSync(hub.env.C3_HOME)]).toEqual([1, []])

    await holdTopic(world, "orchard")
    let terminal
    const open = async (...args: Array<string>): Promise<Desk> => {
      terminal = await claude.open(...args)
      await eventually(async () => (await world.json("sessions")).some(({ host }) => host === "claude"))
      const conversation = terminal.conversation()
      return {
        type: (line) => terminal.enter(line),
        idle: terminal.idle,
        allow: () => terminal.choose("Enter"),
        quit: () => terminal.enter("/exit"),
        resume: () => open("--resume", conversation),
      }
    }
    await runConformance({
      can: { delivery: "push", finalAnswer: true, approvals: true, stop: true, resume: true },
      world,
      project,
      plans,
      open,
      callTool: c3Tool,
      runCommand: bash,
      offeredTools: ({ tools }) =>
        tools.flatMap((name) => (name.startsWith(PREFIX) ? name.slice(PREFIX.length) : [])),
    })

    // Files, both ways.
    const read = ({ transcript }) =>
      call("Read", { file_path: /path=\\?"([^"\\]+notes\.txt)/.exec(transcript)?.[1] })
    topic.sendFile({
      name: "notes.txt",
      content: "plant the pears",
      caption: plans.on("read these", read, echo("It says")),
    })
    await topic.waitFor(/It says.*plant the pears/s)
    const harvest = "Twelve baskets.\n".repeat(40_000)
    writeFileSync(join(project, "harvest.txt"), harvest)
    const media = [{ kind: "file", path: join(project, "harvest.txt") }]
    await topic.ask(
      plans.on("send the list", c3Tool("reply", { text: "The list", media }), { text: "Sent it." }),
      "Sent it.",
    )
    const sent = await topic.until(() => topic.botMessages.find(({ file }) => file?.name === "harvest.txt"))
    expect(sent.file.bytes.toString() === harvest).toBe(true)

    // Only the hub has a speech key.
    await shell(
      world,
      'espeak-ng --stdout "Run the tests." | ffmpeg -v error -i - -c:a libopus -f ogg note.oga',
    )
    plans.on("[Transcribed voice]: Run the tests.", { text: "All twelve pass." })
    const note = topic.sendFile({
      kind: "voice",
      name: "note.oga",
      content: readFileSync(join(world.home, "note.oga")),
    })
    await topic.waitFor("All twelve pass.")
    speech.transcript = () => "Run the rest."
    const again = plans.on("listen again", c3Tool("retranscribe", { file_id: note.file.id }), echo("Heard"))
    await topic.ask(again, /Heard:.*Run the rest\./)

    await terminal.idle()
    await terminal.enter(plans.on("count the trees", { text: "Forty trees." }))
    await terminal.waitFor("Forty trees.")
    await terminal.idle()
    await topic.ask("/last", /count the trees[^]*Forty trees/)

    const git = "git -c user.name=Operator -c user.email=operator@example.com"
    await shell(
      world,
      `cd ${project} && git init -q && git add . && ${git} commit -qm Begin && echo quince > trees.txt`,
    )
    await topic.ask("/diff", /trees\.txt/)
    await topic.ask("/sh cat trees.txt | tr a-z A-Z", /QUINCE/)

    await terminal.enter("/exit")
    await eventually(async () => (await world.json("sessions")).every(({ route }) => route === null))
    await topic.ask(`/create pear ${project} "Tends the pear trees" --runner claude`, /Created pear/)
    const after = topic.say(plans.on("mark a tree", bash("touch marked"), { text: "It is marked." }))
    topic.tap("Allow", { on: await topic.waitForButton("Allow", { after }) })
    await topic.waitFor(/It is marked\.[^]*⏱/)
    expect(existsSync(join(project, "marked"))).toBe(true)
    // An orderly stop waits for the agent's processes, which would otherwise write into a folder being removed.
    await world.run(["stop"])
    expect(hub.log + world.log).not.toMatch(/crashed|not handled/)
  },
)
