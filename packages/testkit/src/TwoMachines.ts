// A hub for a world that becomes its member, over a real SSH server, with homes that cannot see each other's files.
import { once } from "node:events"
import { request } from "node:http"
import { join } from "node:path"
import { text } from "node:stream/consumers"
import { LAUNCHER, type Running, type RunOptions, Sandbox } from "./Sandbox.ts"
import { installForLogin, serveSsh } from "./SshServer.ts"
import { WireClient } from "./WireClient.ts"
import type { World } from "./World.ts"

/** Its programs find the other's folder empty, and have their own files at a path that is empty for everyone else. */
class HiddenSandbox extends Sandbox {
  readonly wrap: Array<string>

  constructor(other: Sandbox) {
    super()
    this.env.C3_HOME = this.folder("inside")
    this.wrap = [
      "/usr/bin/bwrap",
      "--dev-bind",
      "/",
      "/",
      "--tmpfs",
      other.root,
      "--bind",
      this.c3Home,
      this.env.C3_HOME,
    ]
  }

  override spawn(command: string, args: ReadonlyArray<string>, options?: RunOptions): Running {
    const [program, ...own] = this.wrap
    return super.spawn(program as string, [...own, command, ...args], options)
  }
}

/** The hub takes over the world's bot, so the world's daemon must not have run. The member is named devbox. */
export const joinHub = async (member: World, command: "join" | "machine add", config: object = {}) => {
  const hub = new HiddenSandbox(member)
  member.onClose(() => hub.close())
  hub.writeConfig(member.config)
  member.writeConfig({ schema_version: 1, ...config })
  const [from, to] = command === "join" ? [member, hub] : [hub, member]
  installForLogin(to)
  const ssh = await serveSsh(to, from, { wrap: to === hub ? hub.wrap : [] })
  const flags = ["--ssh", ssh.ssh, "--name", "devbox", "--hosts", "none"]
  const { code, stdout, stderr } = await from.run([...command.split(" "), ssh.target, ...flags])
  if (code !== 0) throw new Error(`c3 ${command} failed:\n${stdout}${stderr}\n${hub.log}`)
  return { hub, ssh }
}

/** Moves a topic to the member, and leaves it with no session. */
export const holdTopic = async (member: Sandbox, name: string) => {
  const client = await WireClient.start(member)
  await client.request("attach", { name, replay: true })
  client.send("release")
  await client.request("list_topics")
  client.socket.destroy()
}

/** Calls an endpoint of the sandbox's running broker. */
const callBroker = async (box: Sandbox, name: string, body: object) => {
  const socketPath = join(box.c3Home, "run", "c3-control.sock")
  const call = request({ socketPath, method: "POST", path: `/${name}`, agent: false }).end(
    JSON.stringify(body),
  )
  const [response] = await once(call, "response")
  const answer = await text(response)
  if (response.statusCode !== 200) throw new Error(`${name} failed: ${answer}`)
  return JSON.parse(answer)
}

/** Links two running brokers as `c3 join` does, and starts nothing else. `launcher` runs the hub's end of the link. */
export const linkBrokers = async (hub: Sandbox, member: Sandbox, name: string, launcher = LAUNCHER) => {
  const server = await serveSsh(hub, member)
  const dial = { ssh: server.ssh.split(" "), target: server.target, program: [process.execPath, launcher] }
  const { id } = await callBroker(member, "machines/identify", { as: "member" })
  await callBroker(hub, "machines/add", { id, name })
  await callBroker(member, "machines/join", { hub: "hub", name, dial })
  await callBroker(member, "machines/await", {})
  return server
}
