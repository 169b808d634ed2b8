import { makeAttached, makeBroker, pass, PLACES, settle } from "@c3/testkit/rigs/CoreBroker"
import { it } from "@effect/vitest"
import { Effect } from "effect"
import { expect } from "vitest"
import { TurnRepo } from "../sessions/TurnRepo.ts"
import { Turns } from "./Turns.ts"

const said = (text: string, rest = {}) => ({ _tag: "Said" as const, text, ...rest })
const ANALYSIS = "Two designs fit.\n\n1. A queue\n2. A lock"

it.scoped("posts the final text after a reply, silently, unless it repeats the reply", () =>
  Effect.gen(function* () {
    const { say, agent, posts, get, routeId, channel } = yield* makeAttached
    const replied = (text: string) => get(Turns).replied(agent.connection.session, routeId(PLACES.api), text)
    const message = yield* say("one")
    yield* agent.finishTurn("first answer", { turnId: "t" })
    expect(channel.marks.get(message.id)).toBe("answered")

    yield* say("two")
    yield* agent.finishTurn("first answer", { turnId: "t" })
    yield* replied("second answer")
    yield* agent.finishTurn("second  answer\n")

    yield* say("three")
    yield* replied("a screenshot")
    yield* agent.finishTurn("third answer")

    yield* say("four")
    yield* replied("on it")
    yield* pass("10 minutes")
    yield* agent.finishTurn("fourth answer")

    yield* say("five")
    yield* replied("all there is to say")
    yield* agent.finishTurn("")
    expect(channel.posts.slice(1)).toMatchObject([
      { text: "first answer", silent: false },
      { text: "third answer", silent: true },
      { text: "fourth answer", silent: false },
    ])
    expect(posts("nothing to say")).toEqual([])
  }),
)

it.scoped("posts every passage once, with narration folded, however the host repeats itself", () =>
  Effect.gen(function* () {
    const { say, agent, channel } = yield* makeAttached
    yield* say("go")
    for (const [key, text] of Object.entries({
      a: "Let me look.",
      b: "One more file.",
      c: ANALYSIS,
      d: "Which?",
    })) {
      yield* agent.report(said(text, { key }))
      yield* agent.report(said(text, { key }))
    }
    yield* agent.finishTurn("Which?")
    yield* say("again")
    yield* agent.report(said(ANALYSIS))
    yield* agent.finishTurn("")
    yield* say("and again")
    yield* Effect.forEach([ANALYSIS, "Done."], (text) => agent.report(said(text)))
    yield* agent.finishTurn(`${ANALYSIS}\nDone.`)

    const words = channel.posts
      .slice(1)
      .map(({ content }) => content.spans.filter(({ style }) => style !== "plain"))
    expect(words).toEqual([
      [
        { style: "quote", text: "Let me look.\nOne more file." },
        { style: "markdown", text: ANALYSIS },
        { style: "markdown", text: "Which?" },
      ],
      [{ style: "markdown", text: ANALYSIS }],
      [
        { style: "markdown", text: ANALYSIS },
        { style: "markdown", text: "Done." },
      ],
    ])
  }),
)

it.scoped("posts an explanation before its card, and what a cut turn had said after a restart", () =>
  Effect.gen(function* () {
    const { say, agent, channel, restart } = yield* makeAttached
    yield* say("go")
    yield* agent.report(said("This rewrites history."))
    yield* agent.askPermission("p")
    yield* agent.report({ _tag: "PromptSettled", key: "p", closure: "allowed-at-desk" })
    yield* agent.report(said(ANALYSIS))
    yield* restart
    yield* pass("61 seconds")
    expect(channel.posts.slice(1).map(({ text }) => text)).toEqual([
      "This rewrites history.",
      expect.stringContaining("Bash"),
      expect.stringMatching(/^Two designs fit.*ended before it answered/s),
    ])
  }),
)

it.scoped("never pays a chat turn with a desk turn's words, in whatever order they are reported", () =>
  Effect.gen(function* () {
    const { say, agent, channel } = yield* makeAttached
    agent.behaviour = "slow"
    const receipt = (turnId: string) =>
      agent.report({ _tag: "Received", token: agent.batches.at(-1)?.token ?? "", transport: "test", turnId })
    const turn = (turnId: string, origin: "chat" | "keyboard", text: string) =>
      Effect.all([
        agent.report({ _tag: "TurnStarted", origin, turnId }),
        agent.report(said(text, { turnId })),
        agent.finishTurn(text, { turnId }),
      ])
    yield* say("early receipt")
    yield* receipt("b")
    yield* turn("a", "keyboard", "private")
    yield* turn("b", "chat", "first")
    yield* agent.confirm
    yield* say("late receipt")
    yield* turn("c", "chat", "second")
    yield* turn("d", "keyboard", "private")
    yield* receipt("c")
    yield* agent.confirm
    yield* say("joins a desk turn")
    yield* agent.report({ _tag: "TurnStarted", origin: "keyboard", turnId: "e" })
    yield* agent.report(said("private", { turnId: "e" }))
    yield* receipt("e")
    yield* agent.finishTurn("third", { turnId: "e" })
    yield* agent.report(said("fourth", { turnId: "e" }))
    yield* agent.report(said("private, late", { turnId: "d" }))
    expect(channel.posts.slice(1).map(({ text }) => text)).toEqual(["first", "second", "third", "fourth"])
  }),
)

it.scoped("holds messages at a usage limit with one notice, and posts the turn that follows it", () =>
  Effect.gen(function* () {
    const { say, agent, channel, command } = yield* makeAttached
    yield* say("one")
    yield* agent.finishTurn("429", {
      outcome: "failed",
      limit: { resetsAt: 3_600_000 },
      backgroundWork: true,
    })
    yield* say("two")
    yield* say("three")
    yield* pass("59 minutes")
    expect(agent.texts()).toEqual([["one"]])
    expect(channel.posts.slice(1).map(({ text }) => text)).toEqual([
      expect.stringMatching(/usage limit.*\d:\d\d/),
    ])
    expect(yield* command("/status")).toContain("held, at a usage limit until")
    yield* agent.report({ _tag: "TurnStarted", origin: "background" })
    yield* pass("1 minute")
    yield* agent.finishTurn("the answer")
    expect(agent.texts()).toEqual([["one"], ["two", "three"]])
    expect(channel.posts.at(-1)?.text).toBe("the answer")
  }),
)

it.scoped("offers a message again after a usage limit that the host will not go on from", () =>
  Effect.gen(function* () {
    const { say, agent, posts } = yield* makeAttached
    yield* say("one")
    for (const _ of [1, 2]) {
      yield* agent.finishTurn("429", { outcome: "failed", limit: {} })
      yield* pass("15 minutes")
    }
    yield* agent.finishTurn("the answer")
    expect(agent.texts()).toEqual([["one"], ["one"], ["one"]])
    expect(posts("usage limit")).toHaveLength(1)
    expect(posts("the answer")).toHaveLength(1)
  }),
)

it.scoped("counts what a turn used as it streams, so that a crash loses none of it", () =>
  Effect.gen(function* () {
    const { session, get, restart } = yield* makeBroker
    const agent = yield* session("one", { account: "docs" })
    yield* agent.report({ _tag: "Used", usage: { outputTokens: 5, costUsd: 0.5, estimated: true } })
    yield* agent.finishTurn("done", { usage: { outputTokens: 10, costUsd: 1 } })
    yield* agent.report({ _tag: "Used", usage: { outputTokens: 3, costUsd: 0.25, estimated: true } })
    yield* restart
    expect(yield* get(TurnRepo).spentSince(0)).toMatchObject([
      { account: "docs", turns: 2, outputTokens: 13, costUsd: 1.25, estimated: 1 },
    ])
  }),
)

it.scoped("says in /status that the host is retrying, until the model answers", () =>
  Effect.gen(function* () {
    const { say, agent, command } = yield* makeAttached
    yield* say("go")
    yield* agent.report({ _tag: "Retrying", reason: "API error 500" })
    expect(yield* command("/status")).toContain("working, retrying: API error 500")
    yield* agent.report({ _tag: "TextStreamed", delta: "Hi" })
    expect(yield* command("/status")).toMatch(/: working\n/)
  }),
)

it.scoped("ends every chat turn in chat, however it ends", () =>
  Effect.gen(function* () {
    const { say, agent, channel } = yield* makeAttached
    for (const [text, outcome] of [
      ["", "answered"],
      ["overloaded", "failed"],
      ["half", "interrupted"],
    ] as const) {
      yield* say("go")
      yield* agent.finishTurn(text, { outcome })
    }
    yield* say("go")
    yield* Effect.zipRight(agent.connection.end, settle)
    expect(channel.posts.slice(1).map(({ text }) => text)).toEqual([
      expect.stringContaining("nothing to say"),
      expect.stringMatching(/error.\noverloaded/),
      "half\n\n⏹ Stopped.",
      expect.stringContaining("ended before it answered"),
    ])
  }),
)

it.scoped("keeps keyboard turns private, apart from mirrored ones and a chat turn's background work", () =>
  Effect.gen(function* () {
    const { say, agent, posts, command } = yield* makeAttached
    const turn = (origin: "keyboard" | "background", text: string, backgroundWork = false) =>
      Effect.zipRight(
        agent.report({ _tag: "TurnStarted", origin }),
        agent.finishTurn(text, { backgroundWork }),
      )
    yield* say("build it")
    yield* agent.finishTurn("said: started", { backgroundWork: true })
    yield* turn("keyboard", "said: private", true)
    yield* turn("background", "said: built")
    yield* turn("background", "said: someone else's")
    yield* command("/Mirror ON")
    yield* turn("keyboard", "said: mirrored")
    expect(posts("said:").map(({ text }) => text)).toEqual(["said: started", "said: built", "said: mirrored"])
  }),
)

it.scoped("answers the topic that asked, even when the claim has moved", () =>
  Effect.gen(function* () {
    const { say, agent, posts } = yield* makeAttached
    yield* say("go")
    yield* agent.attach("web app")
    yield* agent.finishTurn("the answer")
    expect(posts("the answer")).toMatchObject([{ route: "api" }])
  }),
)

it.scoped("answers every session whose receipts share a commit, even if a turn ends before that commit", () =>
  Effect.gen(function* () {
    const { say, agent, session, posts } = yield* makeAttached
    const other = yield* session("two")
    yield* other.attach("web app")
    agent.behaviour = other.behaviour = "slow"
    yield* say("go")
    yield* say("go", { place: PLACES.web })
    yield* Effect.all(
      [agent.confirm, other.confirm, agent.finishTurn("an answer"), other.finishTurn("an answer")],
      { concurrency: 4 },
    )
    expect(
      posts("an answer")
        .map(({ route }) => route)
        .sort(),
    ).toEqual(["api", "web app"])
  }),
)
