import type { Call } from "@c3/fake-telegram/Call"
import { Changes } from "@c3/fake-telegram/Changes"
import type { Running } from "@c3/testkit/Sandbox"
import { eventually } from "@c3/testkit/Waiting"
import { World } from "@c3/testkit/World"
import { cpSync, mkdtempSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { preparePrograms, type Programs } from "./Build.ts"
import { check, isAtRest, type Violation } from "./check/Check.ts"
import { fillDiskAt, freeDisk } from "./Disk.ts"
import { Fleet, type Host, PATIENCE } from "./Fleet.ts"
import { append, type Entry, readJournal, type Victim } from "./Journal.ts"
import { Phone } from "./Phone.ts"
import type { Plant } from "./Plants.ts"
import {
  type FullDisk,
  type Kill,
  MEMBER_ROUTES,
  type Moment,
  ROUTE_NAMES,
  type RouteName,
  type Step,
  UNATTENDED,
} from "./Schedule.ts"

/** A kill whose moment does not come within this time lands all the same. */
const MOMENT_WAIT_MS = 15_000
/** A commit that one message does not reach is brought on by others. */
const MORE_TRAFFIC_MS = 1000
const NEEDS_CARD: ReadonlyArray<Moment> = ["asking", "card", "tapped", "verdict", "edit"]

class Campaign {
  readonly #world: World
  readonly #journal: string
  readonly #phone: Phone
  readonly #fleet: Fleet
  readonly #entries = new Changes<Entry>()
  /** Looks at each moment while a kill is due, and gives true if it has killed. */
  #trap: ((moment: string, about: string) => boolean) | undefined
  /** The loser of the last steal lives on, so that anything which still reaches it is seen. */
  #loser: Host | undefined

  constructor(world: World, programs: Programs, journal: string, seed: number) {
    this.#world = world
    this.#journal = journal
    this.#phone = new Phone(world, seed, (entry) => this.#record(entry))
    this.#fleet = new Fleet(world, programs, journal, (entry) => this.#heard(entry))
    let calls = 0
    // Every other call that the broker dies in takes effect all the same.
    world.telegram.fail("*", "dropped", { when: (call) => this.#called(call) && ++calls % 2 === 0 })
  }

  get memberState(): string | undefined {
    return this.#fleet.memberState
  }

  async run(steps: ReadonlyArray<Step>, withMember: boolean): Promise<void> {
    await this.#fleet.startBroker()
    this.#phone.isUnhurried = withMember
    if (withMember) await this.#fleet.addMember()
    for (const route of ROUTE_NAMES) {
      const machine = withMember && MEMBER_ROUTES.includes(route) ? "member" : "broker"
      this.#fleet.holders.set(route, this.#fleet.startHost(route, machine))
    }
    await this.#ready(...ROUTE_NAMES)
    for (const step of steps)
      if (step.kind === "kill") await this.#kill(step)
      else if (step.kind === "steal") await this.#steal(step.route, step.crashAt)
      else if (step.kind === "move") await this.#move(step.route)
      else if (step.kind === "disk") await this.#fillDisk(step)
      else await this.#phone.breakTelegram(step.fault, step.times)
    await this.#calmDown()
  }

  #record(entry: Entry): void {
    append(this.#journal, entry)
    this.#heard(entry)
  }

  #heard(entry: Entry): void {
    const about =
      "session" in entry ? entry.session : entry.kind === "tapped" ? this.#textOf(entry.message) : ""
    this.#trap?.(entry.kind, about ?? "")
    const fetcher = entry.kind === "said" && entry.route === "mill" && this.#fleet.holder("mill")
    if (fetcher && fetcher.attached) fetcher.running.child.kill("SIGUSR2")
    this.#entries.announce(entry)
  }

  #textOf(message: number): string {
    return this.#world.forum.chat.byId.get(message)?.text ?? ""
  }

  #called({ method, params }: Call): boolean {
    const { updates } = this.#world.telegram
    const [text] = /desk-\w+-\d+/.exec(JSON.stringify(params)) ?? []
    if (text) this.#record({ kind: "disclosed", text })
    const moment = {
      getUpdates: updates.pending > 0 && params.offset === updates.nextId ? "confirm" : "",
      sendMessage: params.reply_markup?.inline_keyboard?.length ? "card" : "send",
      editMessageText: "edit",
    }[method]
    return this.#trap?.(moment ?? "", params.text ?? "") ?? false
  }

  #until(what: string, condition: (entry: Entry | undefined) => unknown): Promise<unknown> {
    const errors = (): string =>
      [...this.#fleet.brokers.values(), ...[...this.#fleet.holders.values()].map(({ running }) => running)]
        .map((running) => running.stderr)
        .join("")
    return this.#entries.until(condition, errors, { what, ...PATIENCE })
  }

  #ready(...routes: ReadonlyArray<RouteName>): Promise<unknown> {
    const hosts = routes.map((route) => this.#fleet.holder(route))
    return this.#until(`sessions on ${routes.join(", ")}`, () =>
      hosts.every((it) => it.attached && it.connected),
    )
  }

  #strike(victim: Victim, host: Host, moment: string): void {
    append(this.#journal, {
      kind: "killed",
      victim,
      session: victim === "host" || victim === "adapter" ? host.session : undefined,
      moment,
    })
    if (victim === "link") this.#fleet.cutLink()
    else if (victim !== "adapter")
      (victim === "host" ? host.running : this.#fleet.brokers.get(victim))?.child.kill("SIGKILL")
    else {
      process.kill(host.adapter as number, "SIGKILL")
      Object.assign(host, { attached: false, connected: false })
    }
  }

  /** Kills when the moment comes for this host. Its name is in its cards and its answers. */
  #strikeAt({ victim, moment, afterMs }: Omit<Kill, "kind" | "route">, host: Host): Promise<void> {
    const concerns = new RegExp(moment === "said" || moment === "confirm" ? "" : `\\b${host.session}\\b`)
    return new Promise((done) => {
      const strike = (when: string): void => {
        this.#trap = undefined
        clearTimeout(timer)
        done(this.#strike(victim, host, when))
      }
      let timer = setTimeout(strike, MOMENT_WAIT_MS, "timer")
      this.#trap = (now, about) => {
        if (now !== moment || !concerns.test(about)) return false
        this.#trap = undefined
        clearTimeout(timer)
        if (afterMs > 0) timer = setTimeout(strike, afterMs, moment)
        else strike(moment)
        return afterMs === 0 && victim === "broker"
      }
    })
  }

  async #kill(step: Kill): Promise<void> {
    const { victim, route, moment } = step
    // An adapter that dies unseen by any broker leaves its claim for a minute, which would only slow the run.
    if (victim === "adapter" || moment === "typed") await this.#ready(route)
    const host = this.#fleet.holder(route)
    const struck = this.#strikeAt(step, host)
    if (moment === "typed") host.running.child.kill("SIGHUP")
    this.#phone.say(route, { card: NEEDS_CARD.includes(moment) })
    this.#phone.chatter()
    await struck
    if (victim === "broker" || victim === "member") await this.#fleet.startBroker(victim)
    if (victim === "host") this.#fleet.holders.set(route, this.#fleet.startHost(route, host.machine))
  }

  /** A member can ask for a topic only while its link is up. */
  async #move(route: RouteName): Promise<void> {
    await this.#ready(...ROUTE_NAMES)
    await eventually(
      async () => (await this.#fleet.c3("member", "machine", "list").finished).stdout.includes("connected"),
      PATIENCE,
    )
    await this.#steal(route, undefined, this.#fleet.holder(route).machine === "member" ? "broker" : "member")
  }

  async #steal(
    route: RouteName,
    moment: Moment | undefined,
    machine = this.#fleet.holder(route).machine,
  ): Promise<void> {
    await this.#ready(route)
    if (this.#loser) this.#strike("host", this.#loser, "idle")
    this.#record({ kind: "fault", name: machine === this.#fleet.holder(route).machine ? "steal" : "move" })
    const thief = this.#fleet.startHost(route, machine, true)
    const request = `steal-${thief.session}`
    const decided = this.#until(request, (entry) => entry?.kind === "verdict" && entry.request === request)
    const crash = async (at: Moment): Promise<void> => {
      await this.#strikeAt({ victim: machine, moment: at, afterMs: at === "tapped" ? 8 : 0 }, thief)
      await this.#fleet.startBroker(machine)
    }
    this.#phone.say(route, { card: true })
    await Promise.all([decided, moment && crash(moment)])
    this.#loser = thief.attached ? this.#fleet.holder(route) : thief
    if (thief.attached) this.#fleet.holders.set(route, thief)
    this.#phone.say(route)
  }

  /** The broker then either gets room again or dies. */
  async #fillDisk({ route, commit, crash }: FullDisk): Promise<void> {
    const { dm, env } = this.#world
    const broker = this.#fleet.brokers.get("broker") as Running
    await this.#ready(...ROUTE_NAMES)
    const after = dm.botMessages.at(-1)
    this.#record({ kind: "disk", full: true })
    await fillDiskAt(broker, commit, PATIENCE)
    this.#phone.say(route, { card: true })
    const traffic = setInterval(() => this.#phone.chatter(), MORE_TRAFFIC_MS)
    const warning = await dm
      .waitFor("DISABLED", { ...PATIENCE, ...(after && { after }) })
      .finally(() => clearInterval(traffic))
    const note = this.#phone.say("orchard", { card: true })
    const delivered = this.#until(note, (entry) => entry?.kind === "got" && entry.note === note)
    if (crash) {
      this.#strike("broker", this.#fleet.holder("orchard"), "disk full")
      await this.#fleet.startBroker()
    } else {
      freeDisk(String(broker.child.pid), env)
      await dm.waitFor("works again", { ...PATIENCE, after: warning })
    }
    this.#record({ kind: "disk", full: false })
    await delivered
  }

  async #export(...flags: ReadonlyArray<string>): Promise<Array<string>> {
    const rows: Array<string> = []
    for (const machine of this.#fleet.machines) {
      const { code, stdout, stderr } = await this.#fleet.c3(machine, "queue", "export", ...flags).finished
      if (code !== 0) throw new Error(`c3 queue export failed: ${stderr}`)
      rows.push(...stdout.split("\n").slice(0, -1))
    }
    return rows
  }

  /** A wait that runs out here is no failure yet: the checker says what is missing. */
  async #calmDown(): Promise<void> {
    const settled = (condition: () => unknown): Promise<unknown> =>
      eventually(condition, PATIENCE).catch(() => {})
    // These notes must be answered, so none may go to a dying host, where a planted bug would lose it.
    await this.#ready(...ROUTE_NAMES)
    const last = ROUTE_NAMES.map((route) => this.#phone.say(route))
    await settled(() => isAtRest(readJournal(this.#journal), last))
    let unsent: Array<string> = []
    await settled(async () =>
      (unsent = await this.#export("--unsent")).every((row) => JSON.parse(row).failure),
    )
    this.#record({ kind: "calm" })
    for (const card of this.#phone.openCards) this.#phone.tapLate(card)
    await settled(() => isAtRest(readJournal(this.#journal), last))
    await this.#world.telegram.confirmed(PATIENCE)
    for (const text of unsent) this.#record({ kind: "kept", state: "unsent", text })
    for (const row of await this.#export()) {
      const { route, state, message } = JSON.parse(row)
      this.#record({ kind: "kept", route, state, text: message.text })
    }
  }
}

export interface Outcome<E = Entry> {
  readonly entries: ReadonlyArray<E>
  readonly violations: ReadonlyArray<Violation>
  /** After a failure, the folder with the journal, the broker's log and its database. */
  readonly evidence: string | undefined
}

export interface Options {
  readonly plant?: Plant | undefined
  /** Two of the topics begin on a second machine. */
  readonly withMember?: boolean
  /** Is given a way to end the run's processes, for a caller that may give up on it. */
  readonly onClose?: ((close: () => Promise<void>) => void) | undefined
}

export const runCampaign = async (
  seed: number,
  steps: ReadonlyArray<Step>,
  { plant, withMember = false, onClose }: Options = {},
): Promise<Outcome> => {
  const world = await World.start({
    daemon: false,
    topics: [...ROUTE_NAMES, UNATTENDED],
    configure: ({ channels: { telegram } }) => {
      telegram.rate_limits = false
      Object.assign(telegram.groups.home ?? {}, { open: true })
    },
  })
  onClose?.(() => world.close())
  try {
    const state = world.folder("c3/state")
    const journal = join(state, "journal.jsonl")
    const campaign = new Campaign(world, await preparePrograms(world.folder("build"), plant), journal, seed)
    const stuck = await campaign.run(steps, withMember).then(
      () => undefined,
      (error: Error) => error.message,
    )
    const entries = readJournal(journal)
    const violations = stuck === undefined ? check(entries) : [{ rule: "progress", detail: stuck }]
    const evidence = violations.length > 0 ? mkdtempSync(join(tmpdir(), `c3-chaos-${seed}-`)) : undefined
    if (evidence) cpSync(state, evidence, { recursive: true })
    if (evidence && campaign.memberState)
      cpSync(campaign.memberState, join(evidence, "member"), { recursive: true })
    return { entries, violations, evidence }
  } finally {
    await world.close()
  }
}
