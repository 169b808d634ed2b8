// A team that spans two machines, with the real Claude Code on each and a real SSH server between them.
import { repositoryAt } from "@c3/testkit/rigs/Repository"
import { installForLogin, serveSsh } from "@c3/testkit/SshServer"
import { eventually } from "@c3/testkit/Waiting"
import { expect, onTestFinished, test } from "vitest"
import { bash, claudeWorld } from "./ClaudeCode.ts"

const LONG = { timeoutMs: 120_000 }

const onScriptedModel = ({ env: { ANTHROPIC_API_KEY, ANTHROPIC_BASE_URL } }) => ({
  agents: { runners: { claude: { env: { ANTHROPIC_API_KEY, ANTHROPIC_BASE_URL } } } },
})

test(
  "a member's part outlasts a cut link and a killed hub, and is merged there",
  { timeout: 400_000 },
  async () => {
    const hub = await claudeWorld({ install: false, daemon: false })
    const member = await claudeWorld({ install: false, daemon: false })
    onTestFinished(async () => {
      for (const { world } of [member, hub]) {
        // An orderly stop waits for the agents' processes.
        await world.run(["stop"])
        await world.close()
      }
    })
    const { dm } = hub.world
    hub.world.writeConfig({ ...hub.world.config, ...onScriptedModel(hub.world) })
    member.world.writeConfig({ schema_version: 1, ...onScriptedModel(member.world) })
    await hub.world.startDaemon()
    installForLogin(hub.world)
    const ssh = await serveSsh(hub.world, member.world)
    const joined = await member.world.run([
      "join",
      ssh.target,
      "--ssh",
      ssh.ssh,
      "--name",
      "devbox",
      "--hosts",
      "none",
    ])
    expect([joined.code, joined.stderr]).toEqual([0, ""])

    const [api, web] = [repositoryAt(hub.project), repositoryAt(member.project)]
    await hub.world.json("create", "api", api.path, "--runner", "claude")
    await member.world.json("create", "web", web.path, "--runner", "claude")
    await eventually(async () => /\/agents @devbox/.test((await dm.ask("/agents", /Tap a name/)).text))
    await dm.ask("/create_team crew --lead api --members web@devbox", /led by api, with web@devbox/)

    let [hasStarted, isCut] = [false, false]
    const task = member.plans.on(
      "write the page",
      async () => {
        hasStarted = true
        await eventually(() => isCut, LONG)
        return bash("echo page > page.txt")
      },
      { text: "The page is written." },
    )
    const job = hub.plans.on("build the site", { text: JSON.stringify([{ agent: "web@devbox", task }]) })
    hub.plans.on("The page is written.", { text: "The site is built." })
    dm.say(`/team_dispatch crew ${job}`)
    await dm.waitFor(/api split the job/, LONG)
    await eventually(() => hasStarted, LONG)

    ssh.setDown(true)
    isCut = true
    await eventually(async () => (await member.world.json("history"))[0].state === "done", LONG)
    await hub.world.restartDaemon("SIGKILL")
    ssh.setDown(false)
    await dm.waitFor(/#1 \(crew\) done[^]*#1001 \(web@devbox\) done · 1 file[^]*The site is built/, LONG)
    expect(await member.world.json("history")).toHaveLength(1)

    await dm.ask("/merge 1001", /Merged/)
    expect([web.read("page.txt"), api.read("page.txt")]).toEqual(["page\n", undefined])
    expect(hub.world.log + member.world.log).not.toMatch(/crashed|not handled/)
  },
)
