// The machine of a work campaign: its broker, its journal, and the faults that strike its processes.
import { Changes } from "@c3/fake-telegram/Changes"
import type { Running } from "@c3/testkit/Sandbox"
import { eventually } from "@c3/testkit/Waiting"
import type { World } from "@c3/testkit/World"
import { setTimeout as pause } from "node:timers/promises"
import { FILLABLE, fillDiskAt, freeDisk } from "../Disk.ts"
import { PATIENCE } from "../Fleet.ts"
import type { Entry } from "./Journal.ts"
import type { Fault } from "./Schedule.ts"

const PAUSE_MS = 1500

/** A process that has ended by itself meanwhile needs no signal. */
const kill = (pid: number): void => {
  for (const target of [-pid, pid])
    try {
      return void process.kill(target, "SIGKILL")
    } catch {}
}

export class Desk {
  readonly world: World
  readonly entries: Array<Entry> = []
  readonly changes = new Changes()
  /** Node's arguments that start c3. */
  launcher: ReadonlyArray<string> = []
  #broker: Running | undefined
  #due: Array<Omit<Fault, "from" | "skip"> & { from?: string | undefined; skip: number }> = []
  /** The faults that have landed, each until the broker runs again. */
  #recovery: Promise<unknown> = Promise.resolve()
  #serial = 0

  constructor(world: World) {
    this.world = world
    let calls = 0
    // Every other call that the broker dies in takes effect all the same.
    world.telegram.fail("*", "dropped", {
      when: ({ method }) => this.reach(method) === "killed" && ++calls % 2 === 0,
    })
  }

  /** A name that is no part of any other. */
  nextName(what: string): string {
    return `${what}-${++this.#serial}x`
  }

  record(entry: Entry): void {
    this.entries.push(entry)
    this.changes.announce()
  }

  spawn(...args: ReadonlyArray<string>): Running {
    return this.world.spawn(process.execPath, [...this.launcher, ...args])
  }

  async c3(...args: ReadonlyArray<string>): Promise<string> {
    const { code, stdout, stderr } = await this.spawn(...args).finished
    if (code !== 0) throw new Error(`c3 ${args.join(" ")} exited with ${code}: ${stderr}`)
    return stdout
  }

  async stopBroker(signal?: NodeJS.Signals): Promise<void> {
    await this.#broker?.kill(signal)
  }

  async startBroker(): Promise<void> {
    const broker = (this.#broker = this.world.spawn(process.execPath, [
      ...FILLABLE,
      ...this.launcher,
      "daemon",
    ]))
    // The next fault may land before it is up, and then starts another.
    await broker.waitFor(/^c3 is running/m, PATIENCE).catch((error) => {
      if (!broker.child.killed) throw error
    })
  }

  arm(faults: ReadonlyArray<Fault>): void {
    this.#due = faults.map((fault) => ({ skip: 0, ...fault }))
  }

  /** Drops the faults that have not landed, and waits until the broker runs. */
  async calm(): Promise<void> {
    this.#due = []
    await this.#recovery
  }

  /** Strikes if a fault is due at this moment. A number is the limit for the git that reports it. */
  reach(moment: string, pid?: number): "killed" | number | undefined {
    const [fault] = this.#due
    if (!fault) return undefined
    if (fault.from !== undefined) {
      if (moment.startsWith(fault.from)) fault.from = undefined
      return undefined
    }
    if (!moment.startsWith("torn")) {
      if (!moment.startsWith(fault.moment) || fault.skip-- > 0) return undefined
      if (fault.tearAt !== undefined) return fault.tearAt
    }
    this.#due.shift()
    const { victim, afterMs, commit = 1 } = fault
    const strike = (): Promise<void> =>
      victim === "disk" ? this.#fillDisk(commit, moment) : this.#strike(victim, moment, pid)
    this.#recovery = Promise.all([this.#recovery, afterMs ? pause(afterMs).then(strike) : strike()])
    // `calm` reports a failure.
    this.#recovery.catch(() => {})
    return !afterMs && victim === "broker" ? "killed" : undefined
  }

  /** The fault is dropped if its commit does not come soon, or if another fault ends the broker first. */
  async #fillDisk(commit: number, moment: string): Promise<void> {
    const broker = this.#broker as Running
    const order = (at: number): Promise<boolean> => fillDiskAt(broker, at, PATIENCE).catch(() => false)
    // This order may replace one that has just filled the disk.
    const wasFull = await order(commit)
    await pause(PAUSE_MS)
    if (!(await order(0)) && !wasFull) return
    this.record({ kind: "struck", victim: "disk", moment })
    freeDisk(String(broker.child.pid), this.world.env)
    // Until then c3 refuses new work.
    await eventually(async () => !(await this.spawn("status").finished).stdout.includes("DISABLED"), PATIENCE)
  }

  async #strike(victim: Fault["victim"], moment: string, pid: number | undefined): Promise<void> {
    const broker = this.#broker as Running
    this.record({ kind: "struck", victim, moment })
    if (victim === "pause") {
      broker.child.kill("SIGSTOP")
      return pause(PAUSE_MS).then(() => void broker.child.kill("SIGCONT"))
    }
    const exited = victim !== "caller" && broker.kill(victim === "stop" ? "SIGTERM" : "SIGKILL")
    if (pid && (victim === "caller" || victim === "both")) kill(pid)
    if (!exited) return
    await exited
    if (this.#broker === broker) await this.startBroker()
  }
}
