import { Downloads } from "@c3/core/inbound/Downloads"
import { Preparation } from "@c3/core/inbound/Preparation"
import { Channels } from "@c3/core/outbound/Channels"
import { Outbox } from "@c3/core/outbound/Outbox"
import { SendFailed } from "@c3/core/ports/Channel"
import { say } from "@c3/core/ports/Content"
import { Config } from "@c3/core/runtime/Config"
import { OtherMachines } from "@c3/core/sessions/OtherMachines"
import { Store } from "@c3/core/store/Store"
import { OPERATOR, pass, PLACES, settle } from "@c3/testkit/rigs/CoreBroker"
import { GROUP } from "@c3/testkit/rigs/FakeChannel"
import { makeAttachedMember } from "@c3/testkit/rigs/Machines"
import { it } from "@effect/vitest"
import { Effect } from "effect"
import { expect } from "vitest"
import { Members } from "./hub/Members.ts"
import { Membership } from "./member/Membership.ts"

const API = { chat: GROUP, thread: PLACES.api.thread }
const clientOf = (member) => member.get(Membership).link().client
const posting = (key, content) => ({
  key,
  to: API,
  parcel: { content, offers: [] },
  priority: "card",
  silent: true,
  byAgent: false,
})

it.scoped("takes the second half of a double tap on a member's cards for what it is", () =>
  Effect.gen(function* () {
    const { hub, devbox, agent } = yield* makeAttachedMember
    Object.assign(hub.channel, { doubleTapMs: 1000 })
    yield* Effect.zipRight(devbox.cut, devbox.connect)
    yield* hub.say("go")
    yield* agent.askPermission("first")
    yield* hub.tap(hub.posts("Permission")[0], "Allow")
    yield* agent.askPermission("second")
    yield* hub.tap(hub.posts("Permission")[1], "Allow")
    expect([agent.verdicts.length, hub.channel.toasts.at(-1)]).toEqual([
      1,
      expect.stringContaining("too soon"),
    ])
  }),
)

it.scoped("closes the other copy of a member's card that was posted twice", () =>
  Effect.gen(function* () {
    const { hub, agent } = yield* makeAttachedMember
    yield* hub.say("go")
    hub.channel.failures.push("unknown")
    yield* agent.askPermission("call")
    yield* pass("1 second")
    const [copy, card] = hub.posts("Permission")
    yield* hub.tap(copy, "Allow")
    expect([agent.verdicts, copy.text, card.text]).toEqual([
      [{ choice: "allow" }],
      expect.stringContaining("posted twice"),
      expect.stringContaining("Allowed by"),
    ])
  }),
)

it.scoped("removes a member's progress after the hub's restart, and posts it anew on the next link", () =>
  Effect.gen(function* () {
    const { hub, devbox } = yield* makeAttachedMember
    const shown = new Set()
    let isDown = true
    const progress = {
      delay: () => Effect.succeed(0),
      show: (_route, _content, id = hub.channel.nextId++) => Effect.sync(() => (shown.add(id), id)),
      remove: (_, id) => (isDown ? Effect.never : Effect.sync(() => void shown.delete(id))),
    }
    Object.assign(hub.channel, { progress })
    const first = yield* clientOf(devbox).ShowProgress({ to: API, content: say("Working") })
    yield* devbox.cut
    isDown = false
    yield* hub.restart
    expect([...shown]).toEqual([])
    yield* devbox.connect
    const second = yield* clientOf(devbox).ShowProgress({
      to: API,
      content: say("Working"),
      messageId: first,
    })
    expect([[...shown], second === first]).toEqual([[second], false])
  }),
)

it.scoped("follows the hub's time zone, also while it is away, unless it has its own", () =>
  Effect.gen(function* () {
    const { hub, devbox } = yield* makeAttachedMember
    const setZone = (broker, zone) =>
      Effect.zipRight(
        broker.get(Config).update(() => [[["timezone"], zone]]),
        settle,
      )
    yield* setZone(hub, "Asia/Tokyo")
    yield* Effect.zipRight(devbox.cut, devbox.restart)
    expect(devbox.get(Config).zone()).toBe("Asia/Tokyo")
    yield* setZone(devbox, "Europe/Berlin")
    expect(devbox.get(Config).zone()).toBe("Europe/Berlin")
  }),
)

it.scoped("has the hub transcribe a recording again, but only one that the member was sent", () =>
  Effect.gen(function* () {
    const { hub, devbox } = yield* makeAttachedMember
    let tries = 0
    yield* hub.get(Preparation).register({
      name: "stt",
      placeholder: "",
      wants: ({ attachments }) => attachments.some((it) => it.transcribed === undefined),
      prepare: (_, message) =>
        Effect.sync(() => {
          const attachments = message.attachments.map((it) => ({ ...it, transcribed: true }))
          return { message: { ...message, text: `try ${++tries}`, attachments } }
        }),
    })
    for (const [fileId, place] of Object.entries({ own: PLACES.api, other: PLACES.web })) {
      const attachment = { kind: "voice", fileId }
      const path = yield* hub.get(Downloads).save("fake", attachment, Buffer.from("sound"))
      yield* hub.say("", { place, attachments: [{ ...attachment, path }] })
    }
    const relay = devbox.get(OtherMachines).relay()
    expect(yield* relay.transcribe("own")).toBe("try 3")
    expect((yield* Effect.flip(relay.transcribe("other"))).message).toContain("no recording")
  }),
)

it.scoped("sends the operator what a member still says in a topic of its own former bot", () =>
  Effect.gen(function* () {
    const { hub, devbox } = yield* makeAttachedMember
    yield* devbox.get(Outbox).post(devbox.routeId(PLACES.far), say("Task done."), { priority: "answer" })
    yield* settle
    expect(hub.posts("Task done.")).toMatchObject([{ route: "dm", text: "🖥 devbox\nFor far:\nTask done." }])
  }),
)

it.scoped("posts each of a member's unstored warnings", () =>
  Effect.gen(function* () {
    const { hub, devbox } = yield* makeAttachedMember
    const route = yield* devbox.get(Channels).operatorRoute()
    const options = { priority: "card", replyTo: undefined, silent: false, repeat: false }
    for (const text of ["Disk full", "Disk full again"])
      yield* devbox.get(Channels).of(route).send(route, say(text), options)
    expect(hub.posts("Disk full")).toHaveLength(2)
  }),
)

it.scoped("says so, and goes on, when one end has written what the other's release cannot read", () =>
  Effect.gen(function* () {
    const { hub, devbox, agent } = yield* makeAttachedMember
    const newer = posting("k", { spans: [{ style: "hologram", text: "x" }] })
    expect(yield* Effect.flip(clientOf(devbox).Post(newer))).toMatchObject({ kind: "rejected" })

    devbox.faults().rewrite = (line) =>
      line.includes("novel") ? line.replace('"operator"', '"owner"') : line
    yield* Effect.forEach(["novel", "plain"], (text) => hub.say(text))
    expect([agent.texts(), hub.posts("c3 on devbox is too old").length]).toEqual([[["plain"]], 1])
  }),
)

it.scoped("says that messages are held while a connected member cannot store them", () =>
  Effect.gen(function* () {
    const { hub, devbox, agent } = yield* makeAttachedMember
    const { sql } = devbox.get(Store)
    yield* sql`pragma query_only = true`
    yield* hub.say("keep this")
    yield* pass("20 seconds")
    expect(hub.posts("c3 on devbox cannot take messages")).toHaveLength(1)
    yield* sql`pragma query_only = false`
    yield* pass("1 minute")
    expect(agent.texts()).toEqual([["keep this"]])
  }),
)

it.scoped("bounds what a member can queue on the hub, take from it, and do to other topics", () =>
  Effect.gen(function* () {
    const { hub, devbox } = yield* makeAttachedMember
    const client = clientOf(devbox)
    const { id } = yield* hub.say("private", { place: PLACES.web })
    yield* client.Mark({ to: API, messageIds: [id], state: "answered" })
    expect(yield* Effect.isFailure(client.React({ to: API, messageId: id, emoji: "👍" }))).toBe(true)
    expect(hub.channel.marks.has(id)).toBe(false)

    hub.channel.sendGate.unsafeClose()
    for (let key = 0; key < 30; key++) yield* Effect.fork(client.Post(posting(`${key}`, say("Flood"))))
    yield* settle
    expect(yield* hub.get(Outbox).unsent).toHaveLength(20)

    const to = { chat: GROUP, thread: PLACES.web.thread }
    yield* (yield* hub.session("local")).attach("web app")
    const refusals = yield* Effect.replicateEffect(Effect.flip(client.Hold({ to, ifFree: true })), 120)
    expect(
      refusals.slice(-2).map(({ message }) => /answers there|120 topics an hour/.exec(message)[0]),
    ).toEqual(["answers there", "120 topics an hour"])
    hub.channel.sendGate.unsafeOpen()
  }),
)

it.scoped("drops the link of a member whose open calls hold too much memory", () =>
  Effect.gen(function* () {
    const { hub, devbox } = yield* makeAttachedMember
    const client = clientOf(devbox)
    hub.channel.sendGate.unsafeClose()
    for (let key = 0; key < 6; key++) {
      yield* Effect.fork(client.Post(posting(`${key}`, say("x".repeat(3_000_000)))))
      yield* settle
    }
    expect(hub.get(Members).linkTo("devbox")).toBeUndefined()
    hub.channel.sendGate.unsafeOpen()
  }),
)

it.scoped("lets a member's later posts pass one that the hub cannot get through", () =>
  Effect.gen(function* () {
    const { hub, post } = yield* makeAttachedMember
    const { send } = hub.channel
    hub.channel.send = (route, content, options) =>
      content.spans[0].text === "Poison"
        ? new SendFailed({ kind: "unknown", message: "The connection was lost." })
        : send(route, content, options)
    yield* Effect.forEach(["Poison", "Sound"], (text) => post(say(text)))
    yield* pass("5 minutes")
    expect(hub.posts("Sound")).toMatchObject([{ repeat: false }])
    expect(yield* hub.get(Outbox).unsent).toHaveLength(1)
  }),
)

it.scoped("gives a member the first of a backlog of taps, on whichever copy of its card", () =>
  Effect.gen(function* () {
    const { hub, devbox, agent } = yield* makeAttachedMember
    yield* hub.say("go")
    hub.channel.failures.push("unknown")
    yield* agent.askPermission("call")
    yield* devbox.cut
    yield* pass("1 second")
    const [copy, card] = hub.posts("Permission")
    const [allow, deny] = copy.content.buttons[0]
    const tap = { kind: "tap", channel: "fake", chat: GROUP, messageId: copy.id, sender: OPERATOR }
    yield* hub.accept(...[deny, allow].map(({ data }) => ({ ...tap, tapId: data, data })))
    yield* devbox.connect
    yield* pass("20 seconds")
    expect([agent.verdicts, copy.text, card.text]).toEqual([
      [{ choice: "deny" }],
      expect.stringContaining("posted twice"),
      expect.stringContaining("Denied by"),
    ])
  }),
)

it.scoped("closes a card that was answered at the desk before the member learned that it was posted", () =>
  Effect.gen(function* () {
    const { hub, devbox, agent } = yield* makeAttachedMember
    yield* hub.say("go")
    devbox.faults().lose = (line) => line.includes('"_tag":"Exit"')
    yield* agent.askPermission("call")
    yield* devbox.cut
    yield* agent.report({ _tag: "PromptSettled", key: "call", closure: "allowed-at-desk" })
    yield* devbox.connect
    yield* pass("20 seconds")
    expect(hub.posts("Permission").map(({ text }) => text)).toEqual([
      expect.stringContaining("Allowed at the desk"),
    ])
  }),
)
