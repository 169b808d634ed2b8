import { type Running, Sandbox } from "@c3/testkit/Sandbox"
import { linkBrokers } from "@c3/testkit/TwoMachines"
import type { World } from "@c3/testkit/World"
import { createInterface } from "node:readline"
import type { Programs } from "./Build.ts"
import { FILLABLE } from "./Disk.ts"
import type { Orders } from "./hosts/Witness.ts"
import type { Entry } from "./Journal.ts"
import { type Machine, type RouteName, ROUTES } from "./Schedule.ts"

/** Long, because a campaign shares its machine. Only a run that fails ever waits this long. */
export const PATIENCE = { timeoutMs: 180_000 }

export interface Host {
  readonly session: string
  readonly machine: Machine
  readonly running: Running
  attached: boolean
  connected: boolean
  adapter: number | undefined
}

/** The processes of a campaign. */
export class Fleet {
  readonly holders = new Map<RouteName, Host>()
  readonly brokers = new Map<Machine, Running>()
  cutLink = (): void => {}
  readonly #boxes: Map<Machine, Sandbox>
  readonly #programs: Programs
  readonly #journal: string
  readonly #heard: (entry: Entry) => void
  #hosts = 0

  /** A host stands still until `heard` returns. */
  constructor(world: World, programs: Programs, journal: string, heard: (entry: Entry) => void) {
    this.#boxes = new Map([["broker", world]])
    this.#programs = programs
    this.#journal = journal
    this.#heard = heard
  }

  get machines(): Array<Machine> {
    return [...this.#boxes.keys()]
  }

  #box(machine: Machine): Sandbox {
    return this.#boxes.get(machine) as Sandbox
  }

  c3(machine: Machine, ...args: ReadonlyArray<string>): Running {
    return this.#box(machine).spawn(process.execPath, [this.#programs.c3, ...args])
  }

  /** It dials the hub through a real SSH server. */
  async addMember(): Promise<void> {
    const [hub, member] = [this.#box("broker"), new Sandbox()]
    hub.onClose(() => member.close())
    this.#boxes.set("member", member)
    await this.startBroker("member")
    this.cutLink = (await linkBrokers(hub, member, "devbox", this.#programs.adapter)).cut
  }

  /** The state folder of the member, if there is one. */
  get memberState(): string | undefined {
    return this.#boxes.get("member")?.folder("c3/state")
  }

  holder(route: RouteName): Host {
    return this.holders.get(route) as Host
  }

  async startBroker(machine: Machine = "broker"): Promise<void> {
    await this.brokers.get(machine)?.kill()
    for (const host of this.holders.values()) if (host.machine === machine) host.connected = false
    const broker = this.#box(machine).spawn(process.execPath, [...FILLABLE, this.#programs.c3, "daemon"])
    this.brokers.set(machine, broker)
    await broker.waitFor(/^c3 is running/m, PATIENCE)
  }

  startHost(route: RouteName, machine: Machine, steal = false): Host {
    const box = this.#box(machine)
    const session = `${route}${++this.#hosts}`
    const { adapter, host: program } = this.#programs
    const orders: Orders = { ...ROUTES[route], session, route, steal, adapter, journal: this.#journal }
    const running = box.spawn(process.execPath, [program, JSON.stringify(orders)], {
      cwd: box.folder(`projects/${session}`),
    })
    // Its adapter shares its stderr, so this also waits for the adapter, which would make the folders again.
    box.onClose(() => running.kill().then(() => running.finished))
    const host: Host = { session, machine, running, attached: false, connected: false, adapter: undefined }
    createInterface({ input: running.child.stdout }).on("line", (line) => {
      const entry = JSON.parse(line) as Entry
      if (entry.kind === "attached") host.attached = true
      if (entry.kind === "connected") Object.assign(host, { connected: true, adapter: entry.adapter })
      this.#heard(entry)
      running.child.stdin.write("\n")
    })
    return host
  }
}
