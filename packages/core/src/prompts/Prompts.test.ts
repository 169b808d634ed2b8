import { makeAttached, MEMBER, OPERATOR, pass, PLACES } from "@c3/testkit/rigs/CoreBroker"
import { it } from "@effect/vitest"
import { Effect } from "effect"
import { expect } from "vitest"
import { Store } from "../store/Store.ts"
import { Prompts } from "./Prompts.ts"

/** A permission card in a turn that began in chat. */
const withCard = (options = {}) =>
  Effect.gen(function* () {
    const broker = yield* makeAttached
    yield* broker.say("push it")
    yield* broker.agent.askPermission("call-1", options)
    const card = broker.posts("Permission")[0]!
    return { ...broker, card, asShown: { ...card } }
  })

it.scoped("lets the first verdict of an operator win, and shows it", () =>
  Effect.gen(function* () {
    const { card, asShown, tap, agent, channel } = yield* withCard()
    expect(card).toMatchObject({ text: "🔐 Permission: Bash\n\ngit push", silent: false })
    yield* tap(asShown, "Allow", MEMBER)
    yield* tap(asShown, "Allow", OPERATOR, 999)
    yield* tap(asShown, "Deny")
    yield* tap(asShown, "Allow")
    expect(agent.verdicts).toEqual([{ choice: "deny" }])
    expect(card.text).toContain("❌ Denied by Operator")
    expect(card.content.buttons).toEqual([])
    expect(channel.toasts).toEqual([
      expect.stringContaining("operator"),
      expect.stringContaining("own card"),
      "",
      "❌ Denied by Operator",
    ])
  }),
)

it.scoped("takes an operator's reply as a denial with feedback, and a member's as a message", () =>
  Effect.gen(function* () {
    const { card, say, agent, posts } = yield* withCard()
    const replyTo = { id: card.id, author: "bot", text: card.text }
    yield* say("yes", { replyTo, sender: MEMBER })
    expect(agent.verdicts).toEqual([])
    expect(posts("open card")).toHaveLength(1)
    yield* say("use a branch", { replyTo })
    expect(agent.verdicts).toEqual([{ choice: "deny", feedback: "use a branch" }])
    expect(agent.texts()).toEqual([["push it"]])
  }),
)

it.scoped("never shows a tap as accepted when the desk answered first", () =>
  Effect.gen(function* () {
    const { card, tap, agent } = yield* withCard()
    agent.waiting = false
    yield* tap(card, "Deny")
    expect(card.text).toContain("waits for the session")
    yield* agent.report({ _tag: "PromptSettled", key: "call-1", closure: "allowed-at-desk" })
    expect(card.text).toMatch(/Allowed at the desk.*too late/)
  }),
)

it.scoped("closes a card whose session ends under the hand-over", () =>
  Effect.gen(function* () {
    const { get, routeId, posts, tap } = yield* makeAttached
    const prompts = get(Prompts)
    const request = { kind: "permission", tool: "Bash", input: "git push" }
    const endSession = prompts.settle("gone", () => true, "cancelled")
    let calls = 0
    yield* prompts.open({ owner: "gone", key: "call-1", route: routeId(PLACES.api), request }, () =>
      ++calls === 1 ? Effect.zipRight(endSession, Effect.interrupt) : Effect.succeed(false),
    )
    yield* pass("1 second")
    yield* tap(posts("Permission")[0], "Allow")
    yield* pass("1 second")
    expect(posts("Permission")[0].text).toMatch(/stopped waiting.*too late/)
  }),
)

it.scoped("closes a card whose session ends under a hand-over that a restart cuts short", () =>
  Effect.gen(function* () {
    const { get, routeId, posts, tap, restart } = yield* makeAttached
    const prompts = get(Prompts)
    const request = { kind: "permission", tool: "Bash", input: "git push" }
    yield* prompts.open({ owner: "gone", key: "1", route: routeId(PLACES.api), request }, () => Effect.never)
    yield* pass("1 second")
    yield* tap(posts("Permission")[0], "Allow")
    yield* prompts.settle("gone", () => true, "cancelled")
    yield* restart
    yield* pass("1 second")
    expect(posts("Permission")[0].text).toContain("Allowed by")
  }),
)

it.scoped("never leaves the twin of a card saying that its answer waits", () =>
  Effect.gen(function* () {
    const { asShown, tap, agent, channel, posts } = yield* withCard()
    const twin = { ...asShown, id: 9000 }
    channel.posts.push(twin)
    agent.waiting = false
    yield* tap(asShown, "Allow")
    yield* tap({ ...twin }, "Deny")
    expect(twin.text).toContain("posted twice")
    expect(posts("waits for the session")).toHaveLength(1)
  }),
)

it.scoped("keeps a tap made while the session is away, and reuses the card", () =>
  Effect.gen(function* () {
    const { card, tap, restart, session, posts } = yield* withCard()
    yield* pass("5 hours")
    yield* restart
    yield* tap(card, "Allow")
    const again = yield* session("one")
    yield* again.askPermission("call-1")
    expect(again.verdicts).toEqual([{ choice: "allow" }])
    expect(posts("Permission").map(({ text }) => text)).toEqual([
      expect.stringContaining("Allowed by Operator"),
    ])

    yield* again.askPermission("call-1", {}, "rm -rf \u202E/\t")
    expect(again.verdicts).toHaveLength(1)
    expect(posts("Permission")[1]?.text).toContain("rm -rf ⟨U+202E⟩/⟨U+0009⟩")
  }),
)

it.scoped("posts a keyboard turn's prompt only after 15 seconds unanswered", () =>
  Effect.gen(function* () {
    const { agent, posts } = yield* makeAttached
    yield* agent.askPermission("quick")
    yield* pass("14 seconds")
    yield* agent.report({ _tag: "PromptSettled", key: "quick", closure: "allowed-at-desk" })
    yield* agent.askPermission("slow")
    yield* pass("14 seconds")
    expect(posts("Permission")).toEqual([])
    yield* pass("1 second")
    yield* agent.finishTurn("", { outcome: "interrupted" })
    expect(posts("Permission").map(({ text }) => text)).toEqual([expect.stringContaining("stopped waiting")])
  }),
)

it.scoped("hides the host's dialog for 10 minutes in a chat turn, and not at all in a keyboard turn", () =>
  Effect.gen(function* () {
    const { card, asShown, tap, agent, posts } = yield* withCard({ hidesDialog: true })
    yield* pass("599 seconds")
    expect(agent.verdicts).toEqual([])
    yield* pass("1 second")
    yield* tap(asShown, "Allow")
    expect(agent.verdicts).toEqual([undefined])
    expect(card.text).toContain("Expired")
    expect(posts("waiting at the desk")).toHaveLength(1)
    yield* agent.finishTurn("done")
    yield* agent.askPermission("call-2", { hidesDialog: true })
    expect(agent.verdicts).toEqual([undefined, undefined])
  }),
)

it.scoped("steps through several questions on one card", () =>
  Effect.gen(function* () {
    const { say, agent, posts, tap } = yield* makeAttached
    yield* say("go")
    const question = (text: string) => ({
      text,
      multiple: false,
      options: [{ label: "Yes" }, { label: "No" }],
    })
    const request = {
      kind: "questions",
      skippable: false,
      questions: [question("Tests?"), question("Docs?")],
    } as const
    yield* agent.report({ _tag: "PromptOpened", key: "q", request })
    const card = posts("Tests?")[0]!
    const firstStep = { ...card }
    yield* tap(firstStep, "Yes")
    yield* tap(firstStep, "Yes")
    expect(card.text).toContain("2 of 2")
    yield* tap(card, "No")
    expect(agent.verdicts).toEqual([{ choice: "answer", answers: [["Yes"], ["No"]] }])
  }),
)

it.scoped("leaves no live buttons on the twin of a card that was sent twice", () =>
  Effect.gen(function* () {
    const { say, agent, posts, tap, channel } = yield* makeAttached
    yield* say("go")
    channel.failures.push("unknown")
    yield* agent.askPermission("call-1")
    yield* pass("1 second")
    yield* tap(posts("Permission")[0]!, "Allow")
    expect(agent.verdicts).toEqual([{ choice: "allow" }])
    expect(channel.posts.filter(({ content }) => content.buttons?.length)).toEqual([])
  }),
)

it.scoped("closes both copies of a card whose first is tapped while the second is on its way", () =>
  Effect.gen(function* () {
    const { say, agent, posts, tap, channel } = yield* makeAttached
    yield* say("go")
    const { send } = channel
    channel.send = (route, content, options) =>
      Effect.tap(send(route, content, options), () => Effect.sleep("1 second"))
    yield* agent.askPermission("call-1")
    const first = { ...posts("Permission")[0], id: 9000 }
    channel.posts.push(first)
    yield* tap({ ...first }, "Allow")
    yield* pass("2 seconds")
    expect(first.text).toContain("Allowed by")
    expect(channel.posts.filter(({ content }) => content.buttons?.length)).toEqual([])
    expect(posts("posted twice")).toHaveLength(1)
  }),
)

it.scoped("posts an open card again in the DM when its topic is deleted", () =>
  Effect.gen(function* () {
    const { say, channel, posts, tap, agent } = yield* withCard()
    channel.failures.push("unreachable")
    yield* say("/status")
    expect(posts("git push").map(({ route }) => route)).toEqual(["api", "dm"])
    yield* tap(posts("git push")[1]!, "Allow", OPERATOR, 1)
    expect(agent.verdicts).toEqual([{ choice: "allow" }])
  }),
)

it.scoped.each(["later", "unknown"])("shows the verdict on a card whose edits fail at first (%s)", (kind) =>
  Effect.gen(function* () {
    const { card, asShown, tap, agent, channel, posts } = yield* withCard()
    channel.editFailures.push("later", kind, kind)
    yield* tap(asShown, "Deny")
    expect(agent.verdicts).toEqual([{ choice: "deny" }])
    expect(card.text).not.toContain("Denied")
    yield* pass("1 minute")
    expect(channel.editFailures).toEqual([])
    expect(posts("Permission")).toMatchObject([
      { text: expect.stringContaining("Denied"), content: { buttons: [] } },
    ])
  }),
)

it.scoped("hands a verdict over once, and closes its card, when the disk fills under the hand-over", () =>
  Effect.gen(function* () {
    const { get, routeId, posts, tap } = yield* makeAttached
    const { sql } = get(Store)
    const request = { kind: "permission", tool: "Bash", input: "git push" }
    let calls = 0
    yield* get(Prompts).open({ owner: "host", key: "call-1", route: routeId(PLACES.api), request }, () =>
      ++calls === 1 ? Effect.as(sql`pragma query_only = true`, true) : Effect.succeed(false),
    )
    yield* pass("1 second")
    yield* Effect.fork(tap(posts("Permission")[0], "Allow"))
    yield* pass("5 seconds")
    yield* sql`pragma query_only = false`
    yield* pass("5 seconds")
    expect(calls).toBe(1)
    expect(posts("Permission")[0].text).toContain("✅ Allowed by Operator")
  }),
)

it.scoped("opens and closes a card once a full disk has room", () =>
  Effect.gen(function* () {
    const { get, routeId, posts, onFullDisk } = yield* makeAttached
    const { open, settle } = get(Prompts)
    const request = { kind: "permission", tool: "Bash", input: "git push" }
    const spec = { owner: "host", key: "call-1", route: routeId(PLACES.api), request }
    yield* onFullDisk(open(spec, () => Effect.succeed(true)))
    yield* onFullDisk(settle("host", () => true, "cancelled"))
    expect(posts("Permission").map(({ text }) => text)).toEqual([expect.stringContaining("stopped waiting")])
  }),
)
