// The web overview of a built hub, with a built member behind a real sshd.
import { McpHost } from "@c3/testkit/McpHost"
import { repositoryAt } from "@c3/testkit/rigs/Repository"
import { freeAddress, LINK, WebClient } from "@c3/testkit/rigs/WebChat"
import { Sandbox } from "@c3/testkit/Sandbox"
import { installForLogin, serveSsh } from "@c3/testkit/SshServer"
import { eventually } from "@c3/testkit/Waiting"
import { World } from "@c3/testkit/World"
import { createInterface } from "node:readline"
import { expect, it, onTestFinished } from "vitest"

it("the hub's page finds a member's terminal, attaches it, and reads its changes", async () => {
  const listen = await freeAddress()
  const hub = await World.start({
    configure: (config) => Object.assign(config.channels, { web: { listen } }),
  })
  const member = new Sandbox()
  onTestFinished(async () => {
    await member.close()
    await hub.close()
  })
  installForLogin(hub)
  const { target, ssh } = await serveSsh(hub, member)
  const joined = await member.run(["join", target, "--ssh", ssh, "--name", "devbox", "--hosts", "none"])
  expect(joined).toMatchObject({ code: 0 })
  const client = new WebClient(`http://${listen}`)
  await client.logIn(LINK.exec((await hub.run(["web", "link", "--print"])).stdout)[0])
  const stream = await client.open("/api/events")
  let overview
  const lines = createInterface(stream).on(
    "line",
    (line) => (overview = JSON.parse(line).overview ?? overview),
  )
  lines.on("error", () => {})
  onTestFinished(() => void stream.destroy())
  const onDevbox = async (name, input) =>
    (await client.ask("/api/operations/overview/on", { machine: "devbox", name, input })).json

  const repo = repositoryAt(member.folder("shop"), { "README.md": "# Shop\n" })
  repo.write({ "README.md": "# Coupons\n" })
  await McpHost.start(member, { cwd: repo.path })
  const found = await eventually(() => overview?.entries.find((entry) => entry.terminal))
  expect(found).toMatchObject({ machine: "devbox", title: "shop" })
  const { conversation } = await onDevbox("overview/attach", { terminal: found.terminal })
  const { where } = await eventually(() => overview.entries.find((entry) => entry.terminal && entry.where))
  expect(where).toEqual({ route: conversation, name: "shop", isWeb: true })
  const { view } = await onDevbox("review/changes", { target: { topic: conversation } })
  expect((await onDevbox("review/diff", { view, index: 0 })).hunks).toContain("+# Coupons")
})
