import { Effect, Random } from "effect"
import type { Victim } from "./Journal.ts"

export type HostKind = "wire" | "mcp" | "claude"

export const ROUTES = {
  orchard: { kind: "wire", checksTools: true },
  barn: { kind: "wire", checksTools: false },
  mill: { kind: "mcp", checksTools: false },
  forge: { kind: "claude", checksTools: true },
} as const satisfies Record<string, { kind: HostKind; checksTools: boolean }>
export type RouteName = keyof typeof ROUTES
export const ROUTE_NAMES = Object.keys(ROUTES) as Array<RouteName>
export type Machine = "broker" | "member"
/** With a member, these begin on it. */
export const MEMBER_ROUTES: ReadonlyArray<RouteName> = ["barn", "forge"]
/** No session ever attaches here. */
export const UNATTENDED = "cellar"

/** A kill comes at one of these. Most are kinds of journal entry; the rest are calls that reach Telegram. */
const HOST_MOMENTS = ["offered", "got", "answering", "asking", "tapped", "verdict", "send"] as const
const BROKER_MOMENTS = [...HOST_MOMENTS, "said", "confirm", "card", "edit"] as const
/** `typed` is in a turn that someone began at the desk, which only the imitation of Claude Code has. */
export type Moment = (typeof BROKER_MOMENTS)[number] | "typed"

const TELEGRAM_FAULTS = [
  "429",
  "5xx",
  "409",
  "lost poll",
  "lost send",
  "lost edit",
  "dropped answers",
  "lower ids",
] as const
export type TelegramFault = (typeof TELEGRAM_FAULTS)[number]

export interface Kill {
  readonly kind: "kill"
  readonly victim: Victim
  readonly route: RouteName
  readonly moment: Moment
  /** With none, the kill lands while the host or the call is held at the moment. */
  readonly afterMs: number
}

/** The disk fills while this route's host is asked something, just before the broker's Nth commit. */
export interface FullDisk {
  readonly kind: "disk"
  readonly route: RouteName
  readonly commit: number
  readonly crash: boolean
}

/** More than a message, its card, the tap and the answer take together. */
const MAX_COMMIT = 30

export type Step =
  | Kill
  | { readonly kind: "telegram"; readonly fault: TelegramFault; readonly times: number }
  | { readonly kind: "steal"; readonly route: RouteName; readonly crashAt: Moment | undefined }
  /** A steal by a session on the other machine. */
  | { readonly kind: "move"; readonly route: RouteName }
  | FullDisk

export class Dice {
  readonly #random: Random.Random

  constructor(seed: string) {
    this.#random = Random.make(seed)
  }

  /** Both ends included. */
  between(low: number, high: number): number {
    return Effect.runSync(this.#random.nextIntBetween(low, high + 1))
  }

  oneIn(odds: number): boolean {
    return this.between(1, odds) === 1
  }

  pick<A>(choices: ReadonlyArray<A>): A {
    return choices[this.between(0, choices.length - 1)] as A
  }
}

const isKill = (step: Step): boolean =>
  step.kind === "kill" || (step.kind === "steal" && !!step.crashAt) || (step.kind === "disk" && step.crash)

const drawMachineStep = (dice: Dice): Step =>
  dice.oneIn(5)
    ? { kind: "move", route: dice.pick(ROUTE_NAMES) }
    : {
        kind: "kill",
        victim: dice.pick(["member", "link", "link"]),
        route: dice.pick(ROUTE_NAMES),
        moment: dice.pick(BROKER_MOMENTS),
        afterMs: dice.oneIn(2) ? 0 : dice.between(1, 15),
      }

const drawStep = (dice: Dice): Step => {
  const roll = dice.between(1, 100)
  if (roll <= 24) return { kind: "telegram", fault: dice.pick(TELEGRAM_FAULTS), times: dice.between(1, 3) }
  if (roll <= 29)
    return { kind: "steal", route: dice.pick(ROUTE_NAMES), crashAt: dice.pick([undefined, "card", "tapped"]) }
  if (roll <= 35)
    return {
      kind: "disk",
      route: dice.pick(ROUTE_NAMES),
      commit: dice.between(1, MAX_COMMIT),
      crash: dice.oneIn(3),
    }
  // A broker takes ten times as long to start as the others.
  const victim = dice.pick(["broker", "host", "host", "adapter", "adapter"] as const)
  if (roll <= 43)
    return { kind: "kill", victim, route: "forge", moment: "typed", afterMs: dice.between(0, 30) }
  return {
    kind: "kill",
    victim,
    // A wire v1 adapter is its host's own process.
    route: dice.pick(ROUTE_NAMES.filter((name) => victim !== "adapter" || ROUTES[name].kind !== "wire")),
    moment: dice.pick(victim === "broker" ? BROKER_MOMENTS : HOST_MOMENTS),
    afterMs: dice.oneIn(2) ? 0 : dice.between(1, 15),
  }
}

/** A longer schedule from the same seed starts with the shorter one. */
export const drawSchedule = (seed: number, kills: number, withMember = false): Array<Step> => {
  const dice = new Dice(`schedule ${seed}`)
  const steps: Array<Step> = []
  for (let left = kills; left > 0;) {
    const step = withMember && dice.oneIn(3) ? drawMachineStep(dice) : drawStep(dice)
    steps.push(step)
    if (isKill(step)) left--
  }
  return steps
}
