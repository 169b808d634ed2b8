// How long a person waits for a managed Claude Code. It needs the pinned host: npm run pretest:hosts
import type { Running } from "@c3/testkit/Sandbox"
import { randomUUID } from "node:crypto"
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { claudeWorld } from "../hosts/ClaudeCode.ts"
import { compare, interleave, median, timed } from "./Probes.ts"

const PROBE = fileURLToPath(new URL("stall-probe.cjs", import.meta.url))

type Setting = Awaited<ReturnType<typeof claudeWorld>> & { readonly daemon: Running }

const withAgent = async (env: Record<string, string>, measure: (it: Setting) => Promise<void>) => {
  const it = await claudeWorld({ install: false, daemon: false })
  try {
    const daemon = await it.world.startDaemon({ env })
    await it.topic.ask(`/create pear ${it.project} "Tends the pear trees"`, /Created pear/)
    await measure({ ...it, daemon })
  } finally {
    await it.world.killDaemon("SIGTERM")
    await it.world.close()
  }
}

export const coldTurn = () =>
  withAgent({}, async ({ world, topic, plans, project }) => {
    const managed = async (round: number) => {
      const text = plans.on(`chat ${round}.`, { text: `Answer ${round}.` })
      const time = await timed(() => topic.ask(text, new RegExp(`Answer ${round}\\.[^]*⏱`)))
      await topic.command("/new")
      await world.run(["kill", "pear"])
      return time
    }
    const printed = (round: number) =>
      timed(async () => {
        const text = plans.on(`shell ${round}.`, { text: "Printed." })
        const running = world.spawn(join(world.bin, "claude"), ["-p", text], { cwd: project })
        running.child.stdin.end()
        const { stdout, stderr } = await running.finished
        if (!stdout.includes("Printed.")) throw new Error(`claude -p failed: ${stdout}${stderr}`)
      })
    const [own = [], other = []] = await interleave(9, managed, printed)
    compare("A cold managed turn, until its answer is posted", "ms", median(own), median(other), "claude -p")
  })

/** About 1 MB: turns with a tool call each, and a compaction half way. */
const conversation = (cwd: string, first: string): string => {
  const row = (type: string, content: unknown) => ({
    type,
    message: { role: type, content },
    uuid: randomUUID(),
    cwd,
  })
  const words = "The pears are “ripe”, and the plums are nearly so. "
  const turns = Array.from({ length: 125 }, () => [
    row("user", words.repeat(4)),
    row("assistant", [{ type: "tool_use", name: "Bash", input: { command: "ls" } }]),
    row("user", [{ type: "tool_result", content: "src/orchard/tree.ts\n".repeat(100) }]),
    row("assistant", [{ type: "text", text: words.repeat(12) }]),
  ]).flat()
  return [row("user", first), ...turns, { type: "system", subtype: "compact_boundary" }, ...turns]
    .map((it) => `${JSON.stringify(it)}\n`)
    .join("")
}

export const find = () =>
  withAgent({ NODE_OPTIONS: `--require=${PROBE}` }, async ({ world, topic, project, daemon }) => {
    const folder = world.folder(`home/.claude/projects/${project.replace(/[^a-zA-Z\d]/g, "-")}`)
    let bytes = 0
    for (let index = 0; index < 200; index++) {
      const text = conversation(project, index === 0 ? "Graft the quince" : `Conversation ${index}`)
      writeFileSync(join(folder, `${randomUUID()}.jsonl`), text)
      bytes += Buffer.byteLength(text)
    }
    const stall = async (report: number) => {
      daemon.child.kill("SIGURG")
      const [, , processor] = await daemon.waitFor(new RegExp(`stall ${report}: (\\S+) (\\S+)\\n`))
      return Number(processor)
    }
    await stall(1)
    const [own = [], grep = []] = await interleave(
      5,
      () => timed(() => topic.ask("/find THE QUINCE", /Graft the quince[^]*Tap one/)),
      () => timed(() => world.spawn("grep", ["-ril", "THE QUINCE", folder]).finished),
    )
    compare(
      `/find in 200 conversations, ${(bytes / 1e6).toFixed(0)} MB`,
      "ms",
      median(own),
      median(grep),
      "grep -ril",
    )
    console.log(
      `The longest that it held the event loop: ${(await stall(2)).toFixed(0)} ms of processor time`,
    )
  })
