import { Outbox } from "@c3/core/outbound/Outbox"
import { say } from "@c3/core/ports/Content"
import { pass, settle } from "@c3/testkit/Idle"
import { startPushService } from "@c3/testkit/rigs/PushService"
import { makeWebBroker } from "@c3/testkit/rigs/WebBroker"
import { eventually } from "@c3/testkit/Waiting"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { readFileSync, statSync } from "node:fs"
import { join } from "node:path"

const until = (check) =>
  Effect.zipLeft(
    Effect.promise(() => eventually(check)),
    settle,
  )

const setUp = Effect.gen(function* () {
  const service = yield* Effect.acquireRelease(Effect.promise(startPushService), (it) =>
    Effect.sync(it.close),
  )
  const broker = yield* makeWebBroker({ push_origins: [service.origin] })
  const session = yield* broker.terminalIn("shop")
  const subscribe = Effect.gen(function* () {
    const client = yield* broker.logIn
    const ask = (path, body) => Effect.promise(() => client.ask(`/api/${path}`, body))
    const device = service.device()
    const { key } = (yield* ask("push/key", {})).json
    expect((yield* ask("push/on", device.subscription)).status).toBe(200)
    return Object.assign(device, { client, ask, key })
  })
  const answer = (text, options = {}) =>
    Effect.suspend(() =>
      Effect.zipLeft(
        broker.get(Outbox).post(session.route, say(text), { priority: "answer", ...options }),
        settle,
      ),
    )
  return { broker, session, subscribe, answer, phone: yield* subscribe }
})

it.scoped("a card and an answer notify, after a restart too, and say nothing of their content", () =>
  Effect.gen(function* () {
    const { broker, session, answer, phone } = yield* setUp
    const conversation = session.route
    yield* answer("Still at it.", { alert: false })
    yield* broker.restart
    const path = join(broker.folder, "web", "push-keys.json")
    const { privateKey } = JSON.parse(readFileSync(path, "utf8"))
    yield* answer(`The key is ${privateKey}`)
    yield* until(() => phone.notices[0])
    const again = yield* broker.terminalIn("shop")
    yield* Effect.promise(() => phone.client.send({ conversation, text: "ship it" }))
    yield* until(() => again.batches[0])
    yield* again.askPermission("push")
    yield* until(() => phone.notices[1])
    expect(phone.notices).toEqual([
      { title: "shop", body: "New answer", conversation, waiting: 1 },
      { title: "shop", body: "Waiting for you", conversation, waiting: 2 },
    ])
    expect([...phone.signers]).toEqual([phone.key])
    expect(statSync(path).mode & 0o777).toBe(0o600)
    const history = yield* Effect.promise(() => phone.client.history(conversation))
    expect(history.map(({ text }) => text)).toContain("The key is ⟨secret⟩")
  }),
)

it.scoped("an answer that a page shows in time notifies nobody", () =>
  Effect.gen(function* () {
    const { broker, session, answer, phone } = yield* setUp
    const other = yield* broker.terminalIn("api")
    const stream = yield* Effect.promise(() => phone.client.open("/api/events"))
    stream.on("error", () => {}).resume()
    yield* answer("Read at once.")
    const { id } = (yield* Effect.promise(() => phone.client.history(session.route))).at(-1)
    yield* phone.ask("shown", { conversation: session.route, message: id, onlyCards: false })
    yield* pass("3 seconds")
    yield* broker.get(Outbox).post(other.route, say("Not looked at."), { priority: "answer" })
    yield* Effect.zipRight(settle, pass("3 seconds"))
    yield* until(() => phone.notices[0])
    expect(phone.notices).toEqual([
      { title: "api", body: "New answer", conversation: other.route, waiting: 1 },
    ])
  }),
)

it.scoped("a subscription ends with its login or a 410, and outlasts a busy service", () =>
  Effect.gen(function* () {
    const { subscribe, answer, phone } = yield* setUp
    const [loggedOut, gone, turnedOff] = [yield* subscribe, yield* subscribe, yield* subscribe]
    yield* loggedOut.ask("logout", {})
    yield* turnedOff.ask("push/off", {})
    gone.failures.push(410)
    phone.failures.push(503)
    yield* answer("One.")
    yield* until(async () => (await gone.client.ask("/api/push")).json.endpoint === undefined)
    yield* until(() => phone.failures.length === 0)
    yield* Effect.repeat(pass("1 second"), { until: () => phone.notices.length > 0 })
    yield* answer("Two.")
    yield* until(() => phone.notices[1])
    expect([loggedOut, gone, turnedOff].flatMap(({ notices }) => notices)).toEqual([])
  }),
)

it.scoped("a page cannot name an address that the config does not", () =>
  Effect.gen(function* () {
    const { phone } = yield* setUp
    const unlisted = yield* Effect.acquireRelease(Effect.promise(startPushService), (it) =>
      Effect.sync(it.close),
    )
    const refusal = yield* phone.ask("push/on", unlisted.device().subscription)
    expect(refusal).toMatchObject({ status: 400, text: expect.stringContaining("push_origins") })
    expect(
      (yield* phone.ask("push/on", { ...phone.subscription, keys: { p256dh: "a", auth: "b" } })).status,
    ).toBe(400)
    expect((yield* phone.ask("push")).json.endpoint).toBe(phone.subscription.endpoint)
  }),
)
