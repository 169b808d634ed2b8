// Keeps the machine from going to sleep while a turn runs or a card is open.
import { Prompts } from "@c3/core/prompts/Prompts"
import { Config } from "@c3/core/runtime/Config"
import { Hooks } from "@c3/core/runtime/Hooks"
import { makeWorkers, type Next } from "@c3/core/runtime/Workers"
import { Sessions } from "@c3/core/sessions/Sessions"
import { execute } from "@c3/util/Processes"
import { System } from "@c3/util/system/System"
import { Clock, Duration, Effect, FiberHandle } from "effect"
import { opsSection } from "./Settings.ts"

/** Most turns are over before this, and so start no program. */
const FIRST_CHECK = Duration.seconds(5)
const CHECK_AGAIN = Duration.seconds(30)
/** The system's idle time has run out by the end of a long turn, and the person needs time to reply. */
const LINGER = Duration.minutes(5)
/** A card that nobody answers must not drain a battery. */
const LONGEST_SILENCE = Duration.hours(8)

export const inhibitSleep: Effect.Effect<void> = Effect.flatMap(System, (system) =>
  Effect.forEach(system.keepAwake(process.pid), (line) =>
    Effect.catchAll(execute(line, { ownGroup: true, timeout: Infinity }), ({ message }) =>
      Effect.logDebug(`Cannot keep the machine awake: ${message}`),
    ),
  ),
)

/** `hold` keeps the machine awake until it is interrupted. */
export const keepAwakeWith = Effect.fnUntraced(function* (hold: Effect.Effect<void>) {
  const [sessions, prompts, config, hooks] = yield* Effect.all([Sessions, Prompts, Config, Hooks])
  const holder = yield* FiberHandle.make()
  let phase: "idle" | "starting" | "watching" | "holding" = "idle"
  let hasNews = false
  let [newsAt, busyAt] = [0, 0]

  const step = Effect.fnUntraced(function* (): Effect.fn.Return<Next> {
    if (phase === "starting") return ((phase = "watching"), FIRST_CHECK)
    const now = yield* Clock.currentTimeMillis
    if (hasNews) [newsAt, hasNews] = [now, false]
    const hasWork =
      sessions.all().some(({ working, port }) => working && port) || (yield* prompts.waiting).length > 0
    if (hasWork && now - newsAt < Duration.toMillis(LONGEST_SILENCE)) busyAt = now
    const lingers = phase === "holding" && now - busyAt < Duration.toMillis(LINGER)
    if (!config.read(opsSection).keep_awake || !(busyAt === now || lingers)) {
      yield* FiberHandle.clear(holder)
      phase = hasNews ? "starting" : "idle"
      return hasNews ? "again" : "idle"
    }
    if (phase !== "holding") yield* FiberHandle.run(holder, hold)
    phase = "holding"
    return CHECK_AGAIN
  })
  const workers = yield* makeWorkers("Keeping", step)

  const notice = (): Effect.Effect<void> => {
    hasNews = true
    if (phase !== "idle") return Effect.void
    phase = "starting"
    return workers.wake("awake")
  }
  yield* hooks.on("sessionEvent", ({ session }) => (session.working ? notice() : Effect.void))
  yield* hooks.on("promptChanged", notice)
  if ((yield* prompts.waiting).length > 0) yield* notice()
})

export const keepAwake = keepAwakeWith(inhibitSleep)
