import { Members } from "@c3/machines/hub/Members"
import { labelsOf, makeAwayBroker } from "@c3/testkit/rigs/AwayBroker"
import { pass, PLACES } from "@c3/testkit/rigs/CoreBroker"
import { makeHub } from "@c3/testkit/rigs/Machines"
import { it } from "@effect/vitest"
import { Effect } from "effect"
import { expect } from "vitest"
import { awayOnMachines } from "./Feature.ts"

const twoDesks = Effect.gen(function* () {
  const { hub, addMember } = yield* makeHub((features) => makeAwayBroker({}, [...features, awayOnMachines]))
  const devbox = yield* addMember("devbox")
  const [local, remote] = [
    yield* hub.terminal("local", "/work/api"),
    yield* devbox.terminal("remote", "/srv/api"),
  ]
  yield* pass("2 seconds")
  return { hub, devbox, local, remote, own: hub.get(Members).ownName() }
})

it.scoped(
  "finds a member's terminal on a dialog, attaches it in its project's topic, and lists it there",
  () =>
    Effect.gen(function* () {
      const { hub, remote, own } = yield* twoDesks
      yield* remote.type("Deploy it")
      yield* remote.askPermission("deploy")
      yield* pass("2 seconds")
      const status = yield* hub.ask("/status", PLACES.general)
      expect(labelsOf(status)).toEqual(["🔔 api@devbox", `💤 api@${own}`])
      expect((yield* hub.ask("/board", PLACES.general)).text).toMatch(
        /Waiting for you\napi · on devbox · Agent · not attached/,
      )
      expect((yield* hub.ask("/attach api", PLACES.general)).text).toContain(
        `Say which one: api@${own} or api@devbox`,
      )

      yield* hub.press(status, "api@devbox")
      expect(remote.topic()).toBe("api")
      yield* hub.press(hub.posts("Permission")[0], "Allow")
      expect(remote.verdicts).toEqual([{ choice: "allow" }])
      yield* pass("2 seconds")
      expect((yield* hub.ask("/status", PLACES.general)).text).toContain("api: working · Agent in api@devbox")
      expect((yield* hub.ask("/status api", PLACES.general)).text).toContain("/srv/api")
      expect((yield* hub.ask("/last")).text).toContain("Deploy it")
    }),
)

it.scoped("replaces a member's terminal with the hub's only after a card that names it", () =>
  Effect.gen(function* () {
    const { hub, local, remote, own } = yield* twoDesks
    yield* hub.press(yield* hub.ask("/attach"), "api@devbox")
    yield* pass("2 seconds")
    const offer = yield* hub.ask("/attach")
    expect([offer.text, labelsOf(offer)]).toEqual([
      expect.stringContaining("api@devbox (Agent) is attached here"),
      [`💤 api@${own}`],
    ])
    yield* hub.press(offer, `api@${own}`)
    expect([local.topic(), remote.topic()]).toEqual([undefined, "api"])
    yield* hub.press(hub.posts("On devbox: Agent in /srv/api")[0], "Allow")
    expect([local.topic(), remote.topic()]).toEqual(["api", undefined])
  }),
)

it.scoped("follows every machine's terminals under /away, and says which machine is away", () =>
  Effect.gen(function* () {
    const { hub, devbox, remote } = yield* twoDesks
    yield* remote.type("Run the tests")
    expect((yield* hub.ask("/away", PLACES.general)).text).toContain("api@devbox")
    yield* remote.end("All pass.")
    expect(hub.posts("All pass.")).toMatchObject([{ route: "dm", text: expect.stringContaining("devbox") }])

    yield* hub.press(yield* hub.ask("/attach"), "api@devbox")
    yield* devbox.cut
    expect((yield* hub.ask("/status")).text).toContain("It is on devbox, which is away")
    const { text } = yield* hub.ask("/status", PLACES.general)
    expect([text.includes("api@devbox"), text]).toEqual([
      false,
      expect.stringContaining("Away, so not listed: devbox"),
    ])
  }),
)
