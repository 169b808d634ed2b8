// Works out how long a call must wait to stay within Telegram's rate limits.
import type { Priority } from "@c3/core/ports/Channel"

/**
 * `burst` calls may go at once. Each further one, up to `depth`, needs the oldest of them to be one more
 * `stepMs` in the past. So calls slow down before they reach the limit.
 */
interface Pace {
  readonly burst: number
  readonly depth: number
  readonly stepMs: number
}

/** A second longer than Telegram's minute, which starts when a call arrives and not when it leaves. */
const MINUTE = 61_000

const GROUP_CARD: Pace = { burst: 20, depth: 20, stepMs: MINUTE }
/** 17 a minute, so that notices always leave room for answers and cards. */
const GROUP_OTHER: Pace = { burst: 12, depth: 17, stepMs: Math.ceil(MINUTE / 6) }
/** 19 a minute: a card can always go at once, and one more about every ten seconds. */
const GROUP_ANSWER: Pace = { burst: 14, depth: 19, stepMs: Math.ceil(MINUTE / 6) }
/**
 * Telegram does not say whether edits share a chat's limit with sends. So progress is paced on both together, and
 * takes only what others leave: nothing past the eighth call of a minute in a group, or the twentieth elsewhere.
 */
const GROUP_PROGRESS: Pace = { burst: 4, depth: 8, stepMs: Math.ceil(MINUTE / 5) }
const PRIVATE_PROGRESS: Pace = { burst: 5, depth: 20, stepMs: Math.ceil(MINUTE / 16) }
/** For this long after a 429, all sends and edits of the chat are counted together, and progress is slower. */
const CAUTION_MS = 600_000
const SLOW_PROGRESS: Pace = { burst: 2, depth: 2, stepMs: MINUTE }
const ONE_A_SECOND: Pace = { burst: 5, depth: 60, stepMs: Math.ceil(MINUTE / 56) }
const OVERALL: Pace = { burst: 30, depth: 30, stepMs: 1000 }

export type CallKind = "send" | "edit" | "reaction" | "typing"

const isMessage = (kind: CallKind): boolean => kind === "send" || kind === "edit"

/** `log` holds the times of past calls, newest first. */
const readyAt = (log: ReadonlyArray<number>, { burst, depth, stepMs }: Pace): number =>
  Math.max(0, ...log.slice(burst - 1, depth).map((at, index) => at + (index + 1) * stepMs))

const paceOf = (chat: number, isCautious: boolean, messages: number, priority?: Priority): Pace => {
  if (priority === "progress")
    return isCautious ? SLOW_PROGRESS : chat < 0 ? GROUP_PROGRESS : PRIVATE_PROGRESS
  if (chat > 0) return ONE_A_SECOND
  const { burst, depth, stepMs } =
    priority === "card" ? GROUP_CARD : priority === "answer" ? GROUP_ANSWER : GROUP_OTHER
  // An album needs room for all of its messages.
  return { burst: Math.max(1, burst - messages + 1), depth: Math.max(1, depth - messages + 1), stepMs }
}

/** Each kind of call is counted apart in each chat. Pauses hold even when `enabled` says no. */
export const makeRateLimits = (enabled: () => boolean) => {
  const logs = new Map<string, ReadonlyArray<number>>()
  const pauses = new Map<string, number>()
  const cautiousUntil = new Map<number, number>()
  const record = (key: string, now: number): void =>
    void logs.set(key, [now, ...logOf(key, now).slice(0, ONE_A_SECOND.depth - 1)])
  // Calls dated in the future are left from before the clock was set back.
  const logOf = (key: string, now: number): ReadonlyArray<number> =>
    logs.get(key)?.filter((at) => at <= now) ?? []

  return {
    /** Milliseconds until such a call is within the limits. */
    delay: (now: number, chat: number, kind: CallKind, priority?: Priority, messages = 1): number => {
      const times = [now, pauses.get(`${chat}`) ?? 0, pauses.get(`${chat}:${kind}`) ?? 0]
      if (priority === "progress") times.push(pauses.get(`${chat}:progress`) ?? 0)
      if (enabled()) {
        const isCautious = now < (cautiousUntil.get(chat) ?? 0)
        const isShared = isMessage(kind) && (isCautious || priority === "progress")
        const log = (isShared ? ["send", "edit"] : [kind]).flatMap((one) => logOf(`${chat}:${one}`, now))
        const pace = isMessage(kind) ? paceOf(chat, isCautious, messages, priority) : ONE_A_SECOND
        log.sort((one, other) => other - one)
        times.push(readyAt(log, pace), readyAt(logOf("all", now), OVERALL))
      }
      return Math.max(...times) - now
    },
    spend: (now: number, chat: number, kind: CallKind): void => {
      if (!enabled()) return
      record(`${chat}:${kind}`, now)
      if (isMessage(kind)) record("all", now)
    },
    /** Takes back a call that Telegram never counted, so that an outage does not use up the allowance. */
    refund: (spentAt: number, chat: number, kind: CallKind): void => {
      const log = logs.get(`${chat}:${kind}`) ?? []
      if (log.includes(spentAt)) logs.set(`${chat}:${kind}`, log.toSpliced(log.indexOf(spentAt), 1))
    },
    /** Records a 429. One for typing, a reaction or progress pauses only its own kind. */
    pause: (until: number, chat: number, kind: CallKind, priority?: Priority): void => {
      const key = isMessage(kind) ? `${chat}${priority === "progress" ? ":progress" : ""}` : `${chat}:${kind}`
      pauses.set(key, Math.max(until, pauses.get(key) ?? 0))
      if (isMessage(kind)) cautiousUntil.set(chat, until + CAUTION_MS)
    },
  }
}
