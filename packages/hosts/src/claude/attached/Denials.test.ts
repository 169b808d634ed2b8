import { Config } from "@c3/core/runtime/Config"
import { Endpoints } from "@c3/core/runtime/Endpoints"
import { Claims } from "@c3/core/turns/Claims"
import { linkLayer } from "@c3/ipc/link/Link"
import { makeBrokerWith, MEMBER, pass, settle } from "@c3/testkit/rigs/CoreBroker"
import { expect, it } from "@effect/vitest"
import { Effect, Either, Fiber } from "effect"
import { combineHosts } from "../../shared/AttachedHost.ts"
import { autoModeSection, mayOverrule } from "./Denials.ts"
import { attachedClaude } from "./Driver.ts"

const CALL = { conversation: "c", cwd: "/projects/api", tool: "Bash", input: { command: "rm a", timeout: 1 } }
const reason = "[Local Destruction] It removes a file."

/** The real core, with the test in the mod's place. */
const start = Effect.gen(function* () {
  const broker = yield* makeBrokerWith([{ layer: linkLayer }, combineHosts([attachedClaude])], {
    auto_mode_approval: { enabled: true, max_pending: 2 },
  })
  const agent = yield* broker.session("one", { host: "claude" })
  yield* agent.attach("api")
  let calls = 0
  const mod = (name, body) =>
    Effect.zipLeft(broker.get(Endpoints).call(`claude-mod-${name}`, { pid: process.pid, ...body }), settle)
  const deny = Effect.fnUntraced(function* (more = {}) {
    const { grant } = yield* mod("denied", { call: CALL, callId: `call${calls++}`, reason, ...more })
    const waiting = grant && (yield* Effect.fork(mod("await-grant", { grant })))
    yield* settle
    return grant && { grant, waiting, card: broker.posts("Auto mode denied").at(-1) }
  })
  const arm = Effect.tap(Effect.suspend(deny), ({ card }) => broker.tap(card, "Allow once"))
  const retry = ({ grant }, change = {}) =>
    mod("use-grant", { call: { ...CALL, ...change }, callId: "retry", reason, grants: [grant] }).pipe(
      Effect.map(({ allow }) => allow),
    )
  return { ...broker, agent, deny, arm, retry }
})

it("only the classifier's own verdicts can be overruled, and not its hard rule", () => {
  const reasons = ["Blocked by classifier", reason, "[Data Exfiltration] No.", "Classifier unavailable", ""]
  expect(reasons.map(mayOverrule)).toEqual([true, true, false, false, false])
})

it("it is off by default, zero is the default, and the bounds are clamped", () => {
  const read = (value) => Either.getOrThrow(autoModeSection({ auto_mode_approval: value })).auto_mode_approval
  const defaults = { enabled: false, wait_seconds: 300, grant_ttl_seconds: 120, max_pending: 5 }
  expect([read(undefined), read({ wait_seconds: 0, max_pending: 0 })]).toEqual([defaults, defaults])
  expect(read({ wait_seconds: 900, grant_ttl_seconds: 1, max_pending: -1 })).toEqual({
    ...defaults,
    grant_ttl_seconds: 30,
    max_pending: 1,
  })
})

it.scoped("an operator's grant fits one identical call, once", () =>
  Effect.gen(function* () {
    const { deny, tap, retry } = yield* start
    const denial = yield* deny()
    yield* tap(denial.card, "Allow once", MEMBER)
    expect(yield* retry(denial)).toBe(false)
    yield* tap(denial.card, "Allow once")
    expect(yield* Fiber.join(denial.waiting)).toMatchObject({ armed: true })

    const others = [{ conversation: "d" }, { agent: "a" }, { cwd: "/" }, { tool: "Monitor" }]
    for (const other of [...others, { input: { command: "rm a" } }])
      expect(yield* retry(denial, other)).toBe(false)
    const reordered = retry(denial, { input: { timeout: 1, command: "rm a" } })
    expect((yield* Effect.all([reordered, reordered], { concurrency: 2 })).sort()).toEqual([false, true])
    expect(denial.card.text).toContain("Used by a retry")

    expect(yield* deny({ callId: "retry" })).toBeUndefined()
    yield* pass("3 minutes")
    expect(denial.card.text).toContain("blocked anyway")
  }),
)

it.scoped("cards are limited and expire, and so does a grant", () =>
  Effect.gen(function* () {
    const { deny, arm, retry } = yield* start
    const armed = yield* arm
    expect(yield* deny({ call: { ...CALL, input: "rm a" } })).toBeUndefined()
    const [open, , third] = [yield* deny(), yield* deny(), yield* deny()]
    expect(third).toBeUndefined()
    yield* pass("119 seconds")
    expect(armed.card.text).toContain("Armed")
    yield* pass("1 second")
    expect([armed.card.text, yield* retry(armed)]).toEqual([expect.stringContaining("Unused"), false])
    yield* pass("179 seconds")
    expect(open.card.content.buttons).toHaveLength(1)
    yield* pass("1 second")
    expect(open.card.text).toContain("Expired")
    expect(yield* Fiber.join(open.waiting)).toMatchObject({ armed: false })
    expect(yield* deny()).toBeDefined()
  }),
)

it.scoped("a reply to the card denies it, and still reaches the session", () =>
  Effect.gen(function* () {
    const { deny, say, agent } = yield* start
    const { card, waiting } = yield* deny()
    yield* say("move it instead", { replyTo: { id: card.id, author: "c3", text: card.text } })
    expect(yield* Fiber.join(waiting)).toMatchObject({ armed: false })
    expect(agent.texts()).toEqual([["move it instead"]])
  }),
)

const cancellers = {
  "a detach": ({ get, agent }) =>
    Effect.zipRight(get(Claims).detach(agent.connection.session), agent.attach("api")),
  "a steal": ({ get, session, agent }) =>
    Effect.flatMap(session("two"), ({ connection }) =>
      get(Claims).claim(connection.session, agent.connection.session.route, "one"),
    ),
  "a reconnect": ({ session }) => session("one", { host: "claude" }),
  "a new conversation": ({ agent }) => agent.report({ _tag: "Identified", conversation: "d" }),
  "a restart": ({ restart }) => restart,
  "switching it off": ({ get }) => get(Config).update(() => [[["auto_mode_approval", "enabled"], false]]),
}
for (const [name, cancel] of Object.entries(cancellers))
  it.scoped(`${name} cancels cards and grants`, () =>
    Effect.gen(function* () {
      const broker = yield* start
      const [armed, open] = [yield* broker.arm, yield* broker.deny()]
      yield* cancel(broker)
      yield* pass("1 second")
      expect(armed.card.text).toContain("Cancelled before it was used")
      expect(open.card.text).toContain("stopped waiting")
      expect(yield* broker.retry(armed)).toBe(false)
    }),
  )
