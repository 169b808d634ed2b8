// Pairs an operator or a group by a code, which works once and is kept only in memory.
import { Outbox } from "@c3/core/outbound/Outbox"
import { say } from "@c3/core/ports/Content"
import { Routes, sameName } from "@c3/core/routes/Routes"
import { Config } from "@c3/core/runtime/Config"
import { type JsonEdit, setValues } from "@c3/util/JsonEdits"
import type { JsonObject } from "@c3/util/JsonFile"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { valueAt } from "@c3/util/Values"
import { Clock, Context, Deferred, Effect, Either, Layer, Queue, Schedule } from "effect"
import { randomInt } from "node:crypto"
import { Bot } from "../Bot.ts"
import { Chats } from "../Chats.ts"
import { nameOf, threadOf } from "../inbound/MessageText.ts"
import { PollingHealth } from "../inbound/PollingHealth.ts"
import type { Message } from "../inbound/Updates.ts"
import { telegramKey, telegramSection } from "../Settings.ts"
import type { PairingKind, PairingNews } from "./Endpoints.ts"

const WINDOW_MS = 600_000
/** A stranger is ignored after a few guesses, so one alone cannot void the code. */
const GUESSES_EACH = 5
const GUESSES_IN_ALL = 50

export const ANONYMOUS =
  "c3 ignores messages sent in the group's name, because it cannot tell who wrote them. " +
  "Turn off Remain Anonymous in your admin rights, then send it again."

/** Without 0, 1, I, L and O, which are easily misread. Eight of them make 8.5 × 10¹¹ codes. */
const ALPHABET = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"

/** The code that a message holds, typed in any letter case and spacing, or sent by a link as `/start CODE`. */
export const readCode = (text: string): string | undefined => {
  if (text.length > 100) return undefined
  const code = text
    .normalize("NFKC")
    .replace(/^\s*\/(start|pair)(@\w+)?(?=\s|$)/i, "")
    .replace(/[\s\p{Pd}\p{Cf}"'`‘’“”.]/gu, "")
    .toUpperCase()
  return /^[A-Z\d]{8}$/.test(code) ? code : undefined
}

/** The time in which one code works. There is one for a DM and one for a group. */
interface Window {
  readonly kind: PairingKind
  readonly code: string
  readonly expiresAt: number
  readonly groupName: string | undefined
  /** Wrong guesses by sender. */
  readonly guesses: Map<number, number>
  readonly hints: Queue.Queue<string>
  readonly outcome: Deferred.Deferred<PairingNews, Refusal>
}

const appended = (file: JsonObject, list: "users" | "groups", id: number) => {
  const ids = (valueAt(file, ["allowlist", list]) ?? []) as ReadonlyArray<unknown>
  return [["allowlist", list], ids.map(Number).includes(id) ? ids : [...ids, id]] as const
}

const addOperator = (file: JsonObject, id: number): ReadonlyArray<JsonEdit> => {
  const isFirst = Either.getOrThrow(telegramSection(file)).operators.length === 0
  const firstKeys = isFirst ? ["dm_chat_id", "master_user_id"] : []
  return setValues(file, [
    appended(file, "users", id),
    ...firstKeys.map((it) => [telegramKey(it), id] as const),
  ])
}

const addGroup = (
  file: JsonObject,
  chat: number,
  title: string,
  wanted?: string,
): ReadonlyArray<JsonEdit> => {
  const { groups } = Either.getOrThrow(telegramSection(file))
  const known = groups.find((it) => it.chat === chat && valueAt(file, telegramKey("groups", it.name)))
  const words = title.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu)
  const base = wanted?.trim() || (words?.join("-") ?? "group")
  const isFree = (name: string): boolean => ![...groups, { name: "dm" }].some((it) => sameName(it.name, name))
  let name = known?.name ?? base
  for (let suffix = 2; !known && !isFree(name); suffix++) name = `${base}-${suffix}`
  const hasDefault = groups.some((it) => it.isDefault && it.paired)
  return setValues(file, [
    appended(file, "groups", chat),
    ...(known ? [] : [[telegramKey("groups", name), { chat_id: chat, title }] as const]),
    ...(hasDefault ? [] : [[telegramKey("default_group"), name] as const]),
  ])
}

/** While a person waits to pair, they must hear at once if their code cannot arrive. */
const healthCheck = Schedule.spaced("1 second")

const make = Effect.gen(function* () {
  const { settings } = yield* Bot
  const chats = yield* Chats
  const config = yield* Config
  const outbox = yield* Outbox
  const polling = yield* PollingHealth
  const routes = yield* Routes
  const windows = new Map<PairingKind, Window>()
  let lastProblem: string | undefined

  const close = ({ kind, outcome }: Window, why: string): Effect.Effect<void> =>
    Deferred.fail(outcome, refuse(`${why} Get a new code with: c3 pair ${kind}`))

  const activeWindow = Effect.fnUntraced(function* (kind: PairingKind) {
    const window = windows.get(kind)
    if (!window || (yield* Deferred.isDone(window.outcome))) return undefined
    return (yield* Clock.currentTimeMillis) < window.expiresAt ? window : undefined
  })

  const open = Effect.fn("Pairing.open")(function* (kind: PairingKind, groupName?: string) {
    const now = yield* Clock.currentTimeMillis
    lastProblem = undefined
    const before = yield* activeWindow(kind)
    if (before) {
      const isFresh = before.expiresAt - now > WINDOW_MS / 2 && before.guesses.size === 0
      if (isFresh && before.groupName === groupName) return before
      yield* close(before, "A newer code has replaced this one.")
    }
    const window: Window = {
      kind,
      code: Array.from({ length: 8 }, () => ALPHABET[randomInt(ALPHABET.length)]).join(""),
      expiresAt: now + WINDOW_MS,
      groupName,
      guesses: new Map(),
      hints: yield* Queue.sliding<string>(1),
      outcome: yield* Deferred.make<PairingNews, Refusal>(),
    }
    windows.set(kind, window)
    return window
  })

  const nextProblem = polling.problems.pipe(
    Effect.flatMap(([problem]) => Effect.fromNullable(problem === lastProblem ? undefined : problem)),
    Effect.retry(healthCheck),
    Effect.orDie,
    Effect.map((problem) => (lastProblem = problem)),
    Effect.delay("100 millis"),
  )

  const wait = Effect.fn("Pairing.wait")(function* (kind: PairingKind) {
    const window = windows.get(kind)
    if (!window) return yield* refuse(`No code is waiting. Get one with: c3 pair ${kind}`)
    if (yield* Deferred.isDone(window.outcome)) return yield* window.outcome
    const left = window.expiresAt - (yield* Clock.currentTimeMillis)
    const expiry = Effect.delay(close(window, "The code has expired."), left)
    const hint = Effect.raceFirst(window.hints.take, nextProblem)
    return yield* window.outcome.pipe(
      Effect.raceFirst(Effect.map(hint, (message): PairingNews => ({ state: "hint", message }))),
      Effect.raceFirst(Effect.zipRight(expiry, window.outcome)),
    )
  })

  const pair = Effect.fnUntraced(function* ({ kind, groupName }: Window, message: Message) {
    const id = chats.current(message.chat.id)
    const name = nameOf(kind === "dm" ? (message.from ?? {}) : message.chat)
    yield* config.update((file) =>
      kind === "dm" ? addOperator(file, id) : addGroup(file, id, name, groupName),
    )
    yield* Effect.logInfo(`Paired the Telegram ${kind === "dm" ? "user" : "group"} ${id}`)
    const route = yield* routes.ensure(chats.place(id, threadOf(message)))
    const welcome = kind === "dm" ? "You are now an operator of this c3." : "c3 now listens in this group."
    yield* outbox.post(route.id, say(`✅ Paired. ${welcome}`), { priority: "notice" })
    return { state: "paired", id, name } satisfies PairingNews
  })

  const isOperator = ({ from }: Message): boolean => settings().operators.includes(from?.id ?? 0)

  const offerGroupCode = (window: Window, message: Message): Effect.Effect<unknown> => {
    if ("sender_chat" in message) return window.hints.offer(ANONYMOUS)
    if (!isOperator(message))
      return window.hints.offer(
        "Someone who is not an operator sent the code. Send it from your paired account.",
      )
    return message.chat.type === "private"
      ? window.hints.offer("That code is for the group. Send it there, not in the private chat.")
      : Effect.intoDeferred(pair(window, message), window.outcome)
  }

  const offerDmCode = Effect.fnUntraced(function* (window: Window, message: Message, code: string) {
    const isPrivate = message.chat.type === "private" && message.from?.is_bot === false
    const guesses = window.guesses.get(message.chat.id) ?? 0
    if (code === window.code && !isPrivate)
      return yield* close(window, "The code was posted in a group, where others could use it.")
    if (!isPrivate || guesses >= GUESSES_EACH) return
    if (code === window.code) return yield* Effect.intoDeferred(pair(window, message), window.outcome)
    if (isOperator(message)) return
    window.guesses.set(message.chat.id, guesses + 1)
    if (guesses + 1 === GUESSES_EACH)
      yield* window.hints.offer(
        "Someone sent too many wrong codes. If it was you, start again for a new one.",
      )
    if ([...window.guesses.values()].reduce((sum, next) => sum + next) >= GUESSES_IN_ALL)
      yield* close(window, "Too many wrong codes were sent.")
  })

  const offerCode = Effect.fnUntraced(function* (message: Message, code: string) {
    const [dm, group] = [yield* activeWindow("dm"), yield* activeWindow("group")]
    if (group?.code === code) yield* offerGroupCode(group, message)
    else if (dm) yield* offerDmCode(dm, message, code)
    return [...windows.values()].some((window) => window.code === code)
  })

  /** Sees every message, even a stranger's. True if it held a code, and so must go no further. */
  const offer = (message: Message): Effect.Effect<boolean> => {
    const code = readCode(message.text ?? "")
    return code === undefined ? Effect.succeed(false) : offerCode(message, code)
  }

  return { open, wait, offer, isInUse: () => windows.size > 0 }
})

export class Pairing extends Context.Tag("c3/telegram/Pairing")<
  Pairing,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(Pairing, make)
}
