import type { Call } from "@c3/fake-telegram/Call"
import type { Shown } from "@c3/fake-telegram/Chat"
import type { World } from "@c3/testkit/World"
import type { Message, User } from "grammy/types"
import type { Entry } from "./Journal.ts"
import { Dice, ROUTE_NAMES, type TelegramFault, UNATTENDED } from "./Schedule.ts"

/** Other buttons are left alone: one of them starts a managed agent. All of a member's look alike, so its text decides. */
const isOpenCard = ({ keyboard, text }: Shown): boolean =>
  keyboard.some(
    (button) =>
      "callback_data" in button &&
      (button.callback_data.startsWith("c3:card:") ||
        (button.callback_data.startsWith("c3:m:") && /^(🔐|❓)/mu.test(text))),
  )

/** Longer than c3 takes two taps for a double tap. */
const UNHURRIED_MS = 1200

/** The Telegram side: an operator and a member who write and tap, and a record of all that the bot shows them. */
export class Phone {
  readonly #world: World
  readonly #record: (entry: Entry) => void
  readonly #dice: Dice
  readonly #member: User
  readonly #seen = new Map<Shown, Message>()
  readonly #timers = new Set<NodeJS.Timeout>()
  /** By topic. */
  readonly #lastTapAt = new Map<string, number>()
  #notes = 0
  /** A machine that was away cannot say that a tap came too soon, so with one a topic's cards are tapped apart. */
  isUnhurried = false

  constructor(world: World, seed: number, record: (entry: Entry) => void) {
    this.#world = world
    this.#record = record
    this.#dice = new Dice(`phone ${seed}`)
    this.#member = world.telegram.user("Member")
    world.telegram.onChange((message) => message?.fromBot && this.#changed(message))
    world.onClose(() => this.#timers.forEach(clearTimeout))
  }

  /** Gives the note's name. With `card`, its host will ask before it answers. */
  say(route: string, { card = false, member = false } = {}): string {
    const note = `note-${++this.#notes}`
    this.#world.topic(route).say(card ? `${note} card` : note, member ? { from: this.#member } : {})
    this.#record({ kind: "said", route, note, member })
    return note
  }

  /** The traffic that goes on beside each fault. */
  chatter(): void {
    const dice = this.#dice
    for (let left = dice.between(1, 3); left > 0; left--)
      this.say(dice.oneIn(20) ? UNATTENDED : dice.pick(ROUTE_NAMES), {
        card: dice.oneIn(5),
        member: dice.oneIn(12),
      })
  }

  get openCards(): Array<Shown> {
    return [...this.#seen.keys()].filter(isOpenCard)
  }

  /** Taps the first button, which is Allow on a permission card. */
  tapLate(message: Shown): void {
    this.#tap(message, message.wire, 0)
  }

  /** The fault stays armed until it has hit that many calls, so it overlaps the steps that follow. */
  async breakTelegram(fault: TelegramFault, times: number): Promise<void> {
    const { telegram } = this.#world
    const cut = ({ params }: Call): true => (this.#record({ kind: "cut", text: params.text ?? "" }), true)
    const anyCall = this.#dice.pick(["sendMessage", "editMessageText", "getUpdates"])
    this.#record({ kind: "fault", name: fault })
    switch (fault) {
      case "429":
        return void telegram.fail(anyCall, { retryAfter: 1 }, { times: 1 })
      case "5xx":
        return void telegram.fail(anyCall, this.#dice.pick(["server-error", "not-json"] as const), { times })
      case "409":
        return void telegram.fail("getUpdates", "conflict", { times })
      case "lost poll":
        return void telegram.fail("getUpdates", "lost-response", { times })
      case "lost send":
        return void telegram.fail("sendMessage", "lost-response", { times, when: cut })
      case "lost edit":
        return void telegram.fail("editMessageText", this.#dice.pick(["lost-response", "dropped"] as const), {
          times,
        })
      case "dropped answers":
        return void telegram.fail("sendMessage", "dropped", {
          times,
          when: (call) => /answer-/.test(call.params.text ?? "") && cut(call),
        })
      case "lower ids":
        while (telegram.updates.pending > 0) await telegram.confirmed({ timeoutMs: 120_000 })
        telegram.updates.nextId -= 1_000_000
    }
  }

  #routeOf(message: Shown): string {
    return message.chat.threadOf(message)?.name ?? ""
  }

  #changed(message: Shown): void {
    const before = this.#seen.get(message)
    if (message.chat.isPrivate || before === message.wire) return
    this.#seen.set(message, message.wire)
    const buttons = isOpenCard(message)
    this.#record({
      kind: "shown",
      route: this.#routeOf(message),
      message: message.id,
      text: message.text,
      buttons,
    })
    if (buttons && !before) this.#answer(message)
  }

  /** Sometimes the member is first, a tap comes twice, or the other button is tapped late from a stale screen. */
  #answer(message: Shown): void {
    const dice = this.#dice
    const { wire } = message
    const button = dice.oneIn(3) ? 1 : 0
    const route = this.#routeOf(message)
    const rest = this.isUnhurried ? (this.#lastTapAt.get(route) ?? 0) + UNHURRIED_MS - Date.now() : 0
    const [wait, twice] = [dice.between(5, 120) + Math.max(rest, 0), dice.oneIn(4)]
    this.#lastTapAt.set(route, Date.now() + wait)
    if (dice.oneIn(4) && !message.text.includes("Question"))
      this.#after(0, () => this.#tap(message, wire, 0, { member: true }))
    this.#after(wait, () => this.#tap(message, wire, button, { twice }))
    if (dice.oneIn(3)) this.#after(wait + dice.between(0, 1000), () => this.#tap(message, wire, 1 - button))
  }

  #after(ms: number, action: () => void): void {
    const timer = setTimeout(() => (this.#timers.delete(timer), action()), ms)
    this.#timers.add(timer)
  }

  #tap(message: Shown, on: Message, button: number, { member = false, twice = false } = {}): void {
    const label = on.reply_markup?.inline_keyboard.flat()[button]?.text ?? ""
    const tapped = { message: message.id, choice: label.replace(/^\W+/, "") }
    const whenTooSoon = (): void => {
      this.#record({ kind: "too soon", ...tapped })
      this.#after(1000, () => this.#tap(message, on, button))
    }
    const from = member ? { from: this.#member } : {}
    this.#world.topic(this.#routeOf(message)).tap(label, { on, twice, whenTooSoon, ...from })
    this.#record({ kind: "tapped", ...tapped, member })
  }
}
