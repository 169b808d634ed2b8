import { Downloads } from "@c3/core/inbound/Downloads"
import { Outbox } from "@c3/core/outbound/Outbox"
import { Uploads } from "@c3/core/outbound/Uploads"
import { say } from "@c3/core/ports/Content"
import { commandButton } from "@c3/core/runtime/Commands"
import { OPERATOR, pass, PLACES, settle } from "@c3/testkit/rigs/CoreBroker"
import { GROUP } from "@c3/testkit/rigs/FakeChannel"
import { makeAttachedMember } from "@c3/testkit/rigs/Machines"
import { it } from "@effect/vitest"
import { Effect, Fiber } from "effect"
import { readFileSync } from "node:fs"
import { expect } from "vitest"
import { Hub } from "./hub/Hub.ts"
import { Members } from "./hub/Members.ts"
import { Membership } from "./member/Membership.ts"

it.scoped("carries a message, a card, its tap, an answer and a command between the chat and a member", () =>
  Effect.gen(function* () {
    const { hub, agent } = yield* makeAttachedMember
    expect(hub.posts("now on devbox")).toHaveLength(1)
    const { id } = yield* hub.say("push it")
    expect([agent.texts(), hub.channel.marks.get(id)]).toEqual([[["push it"]], "taken"])

    yield* agent.askPermission("first")
    const [card] = hub.posts("Permission")
    const asShown = { ...card }
    yield* hub.tap(card, "Allow")
    yield* hub.tap(asShown, "Deny")
    expect([card.text, hub.channel.toasts]).toEqual([
      expect.stringContaining("Allowed by Operator"),
      ["", "✅ Allowed by Operator"],
    ])
    yield* agent.askPermission("second")
    const second = hub.posts("Permission")[1]
    yield* hub.say("use a branch", { replyTo: { id: second.id, author: "c3", text: "" } })
    expect(agent.verdicts).toEqual([{ choice: "allow" }, { choice: "deny", feedback: "use a branch" }])

    yield* agent.finishTurn("Pushed.")
    expect(hub.posts("Pushed.")).toMatchObject([{ route: "api", text: "Pushed.", silent: false }])
    expect(yield* hub.command("/compact")).toContain("Compacting")
    expect([agent.controls, yield* hub.queued()]).toEqual([["compact"], []])
  }),
)

it.scoped("stops a member's turn on a reaction", () =>
  Effect.gen(function* () {
    const { hub, agent } = yield* makeAttachedMember
    const { id } = yield* hub.say("go")
    const event = { kind: "reaction", added: ["👎"], removed: [] }
    yield* hub.accept({ kind: "event", channel: "fake", chat: GROUP, messageId: id, sender: OPERATOR, event })
    expect(agent.controls).toEqual(["interrupt"])
  }),
)

it.scoped(
  "holds what is sent while a member sleeps, says so once, and carries both ways when it is back",
  () =>
    Effect.gen(function* () {
      const { hub, devbox, agent } = yield* makeAttachedMember
      yield* hub.say("start")
      yield* agent.askPermission("answered at the desk")
      devbox.faults().silence = true
      yield* hub.say("one")
      yield* pass("40 seconds")
      expect(hub.get(Members).linkTo("devbox")).toBeUndefined()
      yield* hub.say("two")
      yield* hub.tap(hub.posts("Permission")[0], "Deny")
      expect(hub.channel.toasts.at(-1)).toMatch(/devbox has been away since .*waits/)
      expect(yield* hub.command("/new")).toContain("within 10 minutes")
      yield* agent.report({ _tag: "PromptSettled", key: "answered at the desk", closure: "allowed-at-desk" })
      yield* agent.finishTurn("Finished meanwhile.")
      yield* pass("25 minutes")
      expect(hub.posts("Held").map(({ text }) => text)).toEqual([
        expect.stringContaining("devbox has been away since"),
      ])
      expect(hub.posts("was not run")).toHaveLength(1)

      yield* devbox.connect
      yield* pass("20 seconds")
      expect(agent.texts().flat()).toEqual(["start", "one", "two"])
      expect([agent.controls, agent.verdicts.filter(Boolean)]).toEqual([[], []])
      expect([hub.posts("Finished meanwhile.").length, hub.posts("Allowed at the desk").length]).toEqual([
        1, 1,
      ])
    }),
)

it.scoped("commits each message and each post once when their confirmations are lost", () =>
  Effect.gen(function* () {
    const { hub, devbox, agent } = yield* makeAttachedMember
    devbox.faults().lose = (line) => line.includes('"_tag":"Exit"')
    yield* hub.say("once")
    yield* agent.finishTurn("Only once.")
    yield* devbox.cut
    yield* hub.restart
    yield* devbox.connect
    yield* pass("20 seconds")
    expect([agent.texts(), hub.posts("Only once.").length]).toEqual([[["once"]], 1])
    expect(yield* devbox.get(Outbox).unsent).toEqual([])
  }),
)

it.scoped(
  "moves a topic with its waiting messages in order, there and back, and asks when it is in use",
  () =>
    Effect.gen(function* () {
      const { hub, addMember, devbox, agent } = yield* makeAttachedMember
      const laptop = yield* addMember("laptop")
      yield* agent.report({ _tag: "ReachChanged", reach: { mode: "pull", reason: "it is busy" } })
      yield* Effect.forEach(["one", "two"], (text) => hub.say(text))

      const other = yield* laptop.session("two")
      yield* other.report({ _tag: "ReachChanged", reach: { mode: "pull", reason: "it is busy" } })
      const attaching = yield* Effect.zipLeft(Effect.fork(other.attach("api")), settle)
      const [card] = hub.posts("Move api to laptop?")
      expect(card.text).toContain("On devbox: Agent in /projects/api")
      yield* hub.say("three")
      yield* hub.tap(card, "Allow")
      yield* Fiber.join(attaching)
      yield* hub.say("four")
      expect([agent.connection.session.route, yield* devbox.queued(devbox.here(PLACES.api))]).toEqual([
        null,
        [],
      ])
      expect(yield* laptop.queued(laptop.here(PLACES.api))).toEqual(["one", "two", "three", "four"])

      yield* other.connection.end
      yield* agent.report({ _tag: "ReachChanged", reach: { mode: "push", transport: "test" } })
      yield* agent.attach("api")
      expect(agent.texts().flat()).toEqual(["one", "two", "three", "four"])
    }),
)

it.scoped("keeps a machine that was away from acting on a topic that it has lost", () =>
  Effect.gen(function* () {
    const { hub, devbox, agent } = yield* makeAttachedMember
    yield* hub.say("long job")
    yield* agent.report({ _tag: "ReachChanged", reach: { mode: "pull", reason: "it is busy" } })
    yield* hub.say("stuck there")
    yield* devbox.cut
    yield* hub.say("meanwhile")
    const local = yield* hub.session("local")
    const attaching = yield* Effect.zipLeft(Effect.fork(local.attach("api")), settle)
    yield* hub.tap(hub.posts("Move api")[0], "Allow")
    yield* Fiber.join(attaching)
    yield* agent.finishTurn("The long job is done.")

    yield* devbox.connect
    expect(local.texts().flat()).toEqual(["meanwhile", "stuck there"])
    expect(agent.connection.session.route).toBeNull()
    expect(hub.posts("is done")).toMatchObject([
      { route: "dm", text: "🖥 devbox, for api\nThe long job is done." },
    ])
  }),
)

it.scoped("passes files both ways, and leaves masking keys to the hub's channel", () =>
  Effect.gen(function* () {
    const { hub, devbox, agent, post } = yield* makeAttachedMember
    const bytes = Buffer.alloc(700_000, "picture")
    const attachment = { kind: "document", fileId: "file-1", name: "big.bin" }
    const path = yield* hub.get(Downloads).save("fake", attachment, bytes)
    yield* hub.say("look", { attachments: [{ ...attachment, path }] })
    const [copy] = agent.batches[0].items[0].message.attachments
    expect([copy.path.startsWith(devbox.folder), readFileSync(copy.path).equals(bytes)]).toEqual([true, true])

    const key = `ghp_${"a1B2".repeat(9)}`
    hub.channel.sendGate.unsafeClose()
    const upload = yield* devbox.get(Uploads).keep("log.txt", Buffer.from(`token ${key}\n`))
    yield* post({
      ...say(`It is ${key}\n`, "x".repeat(600_000)),
      media: [{ kind: "file", source: { path: upload } }],
    })
    const [{ part }] = yield* hub.get(Outbox).unsent
    const { spans, media } = JSON.parse(part)
    expect([spans[0].text, spans[1].text.length]).toEqual(["It is ⟨secret⟩\n", 600_000])
    expect([media[0].source.path.startsWith(hub.folder), readFileSync(media[0].source.path, "utf8")]).toEqual(
      [true, "token ⟨secret⟩\n"],
    )
    hub.channel.sendGate.unsafeOpen()
  }),
)

it.scoped(
  "lets a member neither answer the hub's card, run its commands, read its files nor speak as an operator",
  () =>
    Effect.gen(function* () {
      const { hub, devbox, post } = yield* makeAttachedMember
      const local = yield* hub.session("local")
      yield* local.attach("web app")
      yield* hub.say("secret plan", { place: PLACES.web })
      yield* local.askPermission("call")
      const [card] = hub.posts("Permission")
      const buttons = [
        [{ text: "Harmless", data: card.content.buttons[0][0].data }, commandButton("Help", "/new")],
      ]
      yield* post({ ...say("Tap me"), buttons }, PLACES.web)
      const [bait] = hub.posts("Tap me")
      expect(bait.route).toBe("dm")
      yield* hub.tap(bait, "Harmless", OPERATOR, PLACES.dm.chat)
      yield* hub.tap(bait, "Help", OPERATOR, PLACES.dm.chat)
      expect([local.verdicts, local.controls]).toEqual([[], []])

      const { client } = devbox.get(Membership).link()
      const to = { chat: GROUP, thread: PLACES.web.thread }
      const content = { ...say("x"), media: [{ kind: "file", source: { path: "/etc/hostname" } }] }
      const posting = {
        key: "k",
        to,
        parcel: { content, offers: [] },
        priority: "card",
        silent: true,
        byAgent: false,
      }
      for (const call of [
        client.Post(posting),
        client.Edit({ to, messageId: card.id, parcel: { content: say("Harmless"), offers: [] } }),
        client.ShowProgress({ to, content: say("Harmless"), messageId: card.id }),
        client.Request({ name: "../status", body: {} }),
      ])
        expect((yield* Effect.either(call))._tag).toBe("Left")
      expect(yield* client.HandBack({ relays: [1, 2, 3] })).toEqual([3])
      expect([yield* hub.queued(), local.texts()]).toEqual([[], [["secret plan"]]])
      expect(card.text).toContain("git push")
    }),
)

it.scoped("sends a command to the machine that it names, and labels the answer", () =>
  Effect.gen(function* () {
    const { hub } = yield* makeAttachedMember
    expect(yield* hub.command("/mirror @DevBox on", PLACES.web)).toMatch(/^🖥 devbox\nMirror is on/)
    expect(yield* hub.command("/mirror", PLACES.web)).toMatch(/^Mirror is off/)
  }),
)

it.scoped("takes a removed machine's topics and messages, and admits it no more", () =>
  Effect.gen(function* () {
    const { hub, devbox, agent } = yield* makeAttachedMember
    yield* agent.report({ _tag: "ReachChanged", reach: { mode: "pull", reason: "it is busy" } })
    yield* hub.say("waiting")
    yield* hub.get(Hub).remove("devbox")
    yield* settle
    expect([yield* hub.queued(), devbox.get(Membership).joined()]).toEqual([["waiting"], undefined])
    yield* devbox.get(Membership).setJoined({ id: "id of devbox", name: "devbox" })
    yield* devbox.connect
    expect(devbox.get(Membership).link()).toBeUndefined()
  }),
)
