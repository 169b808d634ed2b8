import { McpHost } from "@c3/testkit/McpHost"
import { Sandbox } from "@c3/testkit/Sandbox"
import { installForLogin, makeKey, serveSsh } from "@c3/testkit/SshServer"
import { linkBrokers } from "@c3/testkit/TwoMachines"
import { eventually } from "@c3/testkit/Waiting"
import { World } from "@c3/testkit/World"
import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it, onTestFinished } from "vitest"

const twoMachines = async () => {
  const hub = await World.start({ configure: (config) => (config.channels.telegram.rate_limits = false) })
  const member = new Sandbox()
  onTestFinished(async () => {
    await member.close()
    await hub.close()
  })
  return { hub, member }
}
const stateOf = async (hub) =>
  (await hub.json("machine", "list")).find(({ role }) => role === "member")?.state

it.each(["join", "machine add"])(
  "links two machines with c3 %s, and goes on after cuts and restarts",
  async (command) => {
    const { hub, member } = await twoMachines()
    const [from, to] = command === "join" ? [member, hub] : [hub, member]
    installForLogin(to)
    const ssh = await serveSsh(to, from)
    const flags = ["--ssh", ssh.ssh, "--name", "DevBox", "--hosts", "none", "--link-key"]
    const joined = await from.run([...command.split(" "), ssh.target, ...flags])
    expect([joined.code, joined.stderr, joined.stdout]).toEqual([0, "", expect.stringContaining("devbox")])

    const topic = hub.topic("orchard")
    await topic.ask("Waiting from before", "Held")
    const host = await McpHost.start(member)
    await host.text("attach", { name: "orchard" })
    await eventually(async () => (await host.text("fetch_queue")).includes("Waiting from before"))
    await host.text("reply", { text: "Hello from the member" })
    await topic.waitFor("Hello from the member")
    await hub.dm.ask("/machines", /devbox: connected · orchard/)
    const findings = async (box) =>
      JSON.parse((await box.run(["doctor", "--json"])).stdout).map(
        (it) => `${it.level} ${it.check}: ${it.message}`,
      )
    const status = async (box) => (await box.run(["status"])).stdout
    const healthy = await findings(member)
    expect(await status(member)).toContain("Hub: connected to")
    expect(healthy).toContainEqual(expect.stringMatching(/^ok Hub: connected/))
    expect(healthy.filter((it) => /^(failure|warning) (Token|Broker|Config|Voice)/.test(it))).toEqual([])

    // From here on only the key that allows nothing but the link lets it in.
    const [, restricted] = readFileSync(ssh.authorizedKeys, "utf8").split("\n")
    expect(restricted).toMatch(/^restrict,command=".* link (member devbox|hub)" ssh-ed25519 /)
    writeFileSync(ssh.authorizedKeys, `${restricted}\n`)
    ssh.setDown(true)
    await eventually(async () => (await stateOf(hub)) === "away")
    expect(await status(hub)).toMatch(/devbox.*away/)
    expect(await findings(hub)).toContainEqual(
      expect.stringMatching(/^warning Machine devbox: It has been away/),
    )
    expect(await findings(member)).toContainEqual(
      expect.stringMatching(/^failure Broker: This machine cannot reach/),
    )
    topic.say("Sent while it was away")
    await hub.telegram.confirmed()
    await hub.restartDaemon("SIGKILL")
    ssh.setDown(false)
    await eventually(async () => (await host.text("fetch_queue")).includes("Sent while it was away"), {
      timeoutMs: 30_000,
    })

    expect((await hub.run(["machine", "remove", "devbox"])).stdout).toContain("Removed devbox")
    await eventually(async () => (await member.json("machine", "list")).length === 0)
    await topic.ask("Back on the hub", "Held")
  },
)

it("keeps a member's open card and waiting messages through a restore of either machine", async () => {
  const { hub, member } = await twoMachines()
  await member.startDaemon()
  await linkBrokers(hub, member, "devbox")
  const restore = async (box) => {
    const { code, stderr } = await box.run(["restore", join(box.home, "backup.db"), "--yes"])
    expect([code, stderr]).toEqual([0, ""])
  }
  for (const box of [hub, member]) await box.run(["backup", join(box.home, "backup.db")])
  const topic = hub.topic("orchard")
  const host = await McpHost.start(member)
  await host.text("attach", { name: "orchard" })
  await topic.ask("Waiting on the member", "Held")
  const asked = host.text("ask", { question: "Which tree?", options: ["Medlar", "Damson"] })
  const card = await topic.waitForButton("Damson")

  await restore(hub)
  topic.tap("Damson", { on: card })
  expect(await asked).toContain("Damson")
  await topic.until(() => card.text.includes("Answered by"))

  await host.close()
  await eventually(async () => (await member.json("sessions")).length === 0)
  await restore(member)
  await eventually(async () => (await member.run(["machine", "list"])).stdout.includes("connected"))
  const local = await hub.host()
  await local.text("attach", { name: "orchard" })
  expect(await local.text("fetch_queue")).toContain("Waiting on the member")
  expect(topic.botTexts.filter((text) => text.includes("Which tree?"))).toHaveLength(1)
})

it("names the cause and the fix when it cannot join", async () => {
  const { hub, member } = await twoMachines()
  const ssh = await serveSsh(hub, member)
  const failure = async (...more) => {
    const { code, stderr } = await member.run([
      "join",
      ssh.target,
      "--ssh",
      ssh.ssh,
      "--hosts",
      "none",
      ...more,
    ])
    expect(code).toBe(1)
    return stderr
  }
  const swapping = async (path, text) => {
    const before = readFileSync(path)
    writeFileSync(path, text)
    return failure().finally(() => writeFileSync(path, before))
  }
  const stranger = makeKey(join(member.root, "stranger"))
  expect(await swapping(ssh.knownHosts, "")).toMatch(/does not know the host key of server.*ssh -F .* server/)
  expect(
    await swapping(ssh.knownHosts, readFileSync(ssh.knownHosts, "utf8").replace(/ssh-ed25519.*/s, stranger)),
  ).toContain("has changed")
  expect(await swapping(ssh.authorizedKeys, stranger)).toContain("ssh-copy-id server")
  expect(await failure("--c3", "c3-by-another-name")).toContain("c3 is not installed on server")

  const old = join(hub.root, "old c3")
  writeFileSync(
    old,
    '#!/bin/sh\n[ "$1" = --version ] && echo 0.1.0 && exit\necho "No such command" >&2; exit 2\n',
    { mode: 0o755 },
  )
  expect(await failure("--c3", old)).toContain("c3 0.1.0 on server is too old")
  expect(await failure("--name", "my laptop")).toContain("cannot name a machine")
  expect([await hub.json("machine", "list"), await member.json("machine", "list")]).toEqual([[], []])
})
