import { makeAttachedWith, pass, skip } from "@c3/testkit/rigs/CoreBroker"
import { it } from "@effect/vitest"
import { Effect } from "effect"
import { expect } from "vitest"
import { keepAwakeWith } from "./KeepAwake.ts"
import { opsSection } from "./Settings.ts"

const makeWatched = Effect.fnUntraced(function* (config = {}) {
  const machine = { holds: 0, isHeld: false }
  const hold = Effect.acquireUseRelease(
    Effect.sync(() => Object.assign(machine, { holds: machine.holds + 1, isHeld: true })),
    () => Effect.never,
    () => Effect.sync(() => (machine.isHeld = false)),
  )
  return {
    machine,
    ...(yield* makeAttachedWith([{ sections: [opsSection], start: keepAwakeWith(hold) }], config)),
  }
})

it.scoped("holds the machine awake through a long turn and a little after, and not for a short one", () =>
  Effect.gen(function* () {
    const { machine, say, agent } = yield* makeWatched()
    yield* say("quick")
    yield* agent.finishTurn("Done.")
    yield* pass("1 minute")
    expect(machine.holds).toBe(0)
    yield* agent.report({ _tag: "TurnStarted", origin: "keyboard" })
    yield* pass("10 minutes")
    yield* agent.finishTurn("Done.")
    yield* pass("4 minutes")
    expect(machine).toEqual({ holds: 1, isHeld: true })
    yield* pass("2 minutes")
    expect(machine.isHeld).toBe(false)
  }),
)

it.scoped("holds it for an open card, also after a restart, but not for ever", () =>
  Effect.gen(function* () {
    const { machine, say, agent, restart, session } = yield* makeWatched()
    yield* say("push it")
    yield* agent.askPermission("call")
    yield* restart
    yield* session("one")
    yield* pass("1 minute")
    expect(machine.isHeld).toBe(true)
    yield* skip("9 hours")
    yield* pass("6 minutes")
    expect(machine.isHeld).toBe(false)
  }),
)

it.scoped("lets it sleep when the config says so", () =>
  Effect.gen(function* () {
    const { machine, say } = yield* makeWatched({ keep_awake: false })
    yield* say("work")
    yield* pass("1 minute")
    expect(machine.holds).toBe(0)
  }),
)
