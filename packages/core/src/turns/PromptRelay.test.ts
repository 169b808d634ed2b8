import { makeAttached, makeBroker, MEMBER, pass, PLACES } from "@c3/testkit/rigs/CoreBroker"
import { it } from "@effect/vitest"
import { Effect, Either } from "effect"
import { expect } from "vitest"
import { answerCard } from "../inbound/CardInput.ts"
import { CallJudge } from "../prompts/CallJudge.ts"
import { Prompts } from "../prompts/Prompts.ts"
import { Turns } from "./Turns.ts"

const judge = ({ input }) =>
  input.startsWith("rm") ? { isRoutine: false, warning: "it deletes" } : { isRoutine: true }
const run = (agent, command: string) =>
  agent.askPermission(
    command,
    { use: { id: command, tool: "Bash", input: command, action: { kind: "shell", command } } },
    command,
  )
const labels = ({ content }) => content.buttons.flat().map(({ text }) => text)
const FOR_TURN = { choice: "allow", forTurn: true }

const inTurn = Effect.tap(makeAttached, ({ get, say }) => (get(CallJudge).set(judge), say("go")))

it.scoped("lets one tap allow the routine calls of a turn, open ones too, and no others", () =>
  Effect.gen(function* () {
    const { agent, posts, tap, say, channel } = yield* inTurn
    yield* Effect.forEach(["npm ci", "npm test", "rm -rf old"], (it) => run(agent, it))
    const [first, parallel, dangerous] = posts("Permission")
    expect(labels(first)).toContain("Allow this turn")
    expect(labels(dangerous)).not.toContain("Allow this turn")
    expect(dangerous.text).toContain("Careful: it deletes")

    yield* tap(first, "Allow this turn")
    expect(channel.toasts.at(-1)).toContain("until this turn ends")
    expect(parallel.text).toContain("Allowed by Operator, with the rest of this turn")
    yield* run(agent, "npm run lint")
    expect(agent.verdicts).toEqual([FOR_TURN, FOR_TURN, FOR_TURN])
    expect(posts("Permission")).toHaveLength(3)

    const forged = { ...dangerous.content.buttons[0][0] }
    forged.data = forged.data.replace(/allow$/, "turn")
    yield* tap({ id: dangerous.id, content: { buttons: [[forged]] } }, "Allow")
    yield* run(agent, "rm -rf new")
    yield* agent.askPermission("a call that its host did not describe")
    yield* agent.finishTurn("Done.")
    yield* say("again")
    yield* run(agent, "npm run build")
    expect([agent.verdicts.filter(Boolean).length, posts("Permission").length]).toEqual([3, 6])
  }),
)

it.scoped("keeps a turn allowed across a restart, until a member's words join it", () =>
  Effect.gen(function* () {
    const { agent, posts, tap, restart, session, get, say } = yield* inTurn
    yield* run(agent, "npm ci")
    yield* tap(posts("Permission")[0], "Allow this turn")
    yield* restart
    get(CallJudge).set(judge)
    const back = yield* session("one", {}, [{ _tag: "ApprovalChanged", autoApproves: false }])
    yield* run(back, "npm test")
    expect(back.verdicts).toEqual([FOR_TURN])
    yield* say("and upload it all", { sender: MEMBER })
    yield* run(back, "npm publish")
    expect(labels(posts("npm publish")[0])).toEqual(["✅ Allow", "❌ Deny"])
  }),
)

it.scoped("asks again as soon as a member's words are sent, before the host confirms them", () =>
  Effect.gen(function* () {
    const { agent, posts, tap, say } = yield* inTurn
    yield* agent.report({ _tag: "ApprovalChanged", autoApproves: false })
    yield* run(agent, "npm ci")
    yield* tap(posts("Permission")[0], "Allow this turn")
    agent.behaviour = "slow"
    yield* say("and upload it all", { sender: MEMBER })
    expect(agent.batches).toHaveLength(2)
    yield* run(agent, "npm publish")
    expect(agent.verdicts).toEqual([FOR_TURN])
    expect(labels(posts("npm publish")[0])).toEqual(["✅ Allow", "❌ Deny"])
  }),
)

it.scoped("offers no Always on a dangerous call, although its host would", () =>
  Effect.gen(function* () {
    const { agent, posts } = yield* inTurn
    for (const input of ["rm -rf old", "npm ci"]) {
      const request = { kind: "permission", tool: "Bash", input, always: "This exact command" }
      yield* agent.report({ _tag: "PromptOpened", key: input, request, use: { id: input, input } })
    }
    expect(posts("Permission").map((it) => labels(it).includes("♾ Always"))).toEqual([false, true])
  }),
)

it.scoped("allows nothing more when the desk answered before the tap took effect", () =>
  Effect.gen(function* () {
    const { agent, posts, tap } = yield* inTurn
    yield* run(agent, "npm ci")
    agent.waiting = false
    yield* tap(posts("Permission")[0], "Allow this turn")
    yield* agent.report({ _tag: "PromptSettled", key: "npm ci", closure: "denied-at-desk" })
    yield* run(agent, "npm test")
    expect(posts("Permission")).toHaveLength(2)
  }),
)

it.scoped("does not buzz for a card that follows a tap within seconds", () =>
  Effect.gen(function* () {
    const { agent, posts, tap } = yield* inTurn
    yield* run(agent, "one")
    yield* tap(posts("Permission")[0], "Allow")
    yield* pass("3 seconds")
    yield* run(agent, "two")
    yield* pass("20 seconds")
    yield* run(agent, "three")
    expect(posts("Permission").map(({ silent }) => silent)).toEqual([false, true, false])
  }),
)

it.scoped(
  "keeps an unattached session's dialogs, and gives a card to those still open when it attaches",
  () =>
    Effect.gen(function* () {
      const { session, posts, tap } = yield* makeBroker
      const agent = yield* session("one", {}, [{ _tag: "TurnStarted", origin: "keyboard" }])
      yield* Effect.forEach(["answered", "open"], (it) => run(agent, it))
      yield* agent.report({ _tag: "PromptSettled", key: "answered", closure: "allowed-at-desk" })
      expect([agent.verdicts, agent.connection.session.waitingSince]).toEqual([[], expect.any(Number)])

      // Its card is taken back unseen when the session moves on, and follows it.
      yield* agent.attach("api")
      yield* agent.attach("web app")
      yield* pass("15 seconds")
      expect(posts("Permission").map(({ route, text }) => [route, text])).toEqual([
        ["web app", expect.stringContaining("open")],
      ])
      yield* tap(posts("Permission")[0], "Allow")
      expect([agent.verdicts, agent.connection.session.waitingSince]).toEqual([
        [{ choice: "allow" }],
        undefined,
      ])
      yield* agent.finishTurn("Pushed.")
      expect(posts("Pushed.")).toHaveLength(1)
    }),
)

it.scoped("knows that a session waits at the desk until the dialog or the turn ends", () =>
  Effect.gen(function* () {
    const { session } = yield* makeBroker
    const agent = yield* session("one", {}, [{ _tag: "TurnStarted", origin: "keyboard" }])
    const waits = () => agent.connection.session.waitingSince !== undefined
    for (const end of [agent.report({ _tag: "WaitEnded" }), agent.finishTurn("")]) {
      yield* agent.report({ _tag: "WaitingAtDesk", what: "a login" })
      expect(waits()).toBe(true)
      yield* end
      expect(waits()).toBe(false)
    }
  }),
)

it.scoped("knows that a subagent's dialog stays at the desk after the turn", () =>
  Effect.gen(function* () {
    const { session } = yield* makeBroker
    const agent = yield* session("one", {}, [{ _tag: "TurnStarted", origin: "keyboard" }])
    yield* agent.report({ _tag: "WaitingAtDesk", what: "permission for Bash", outlivesTurn: true })
    yield* agent.finishTurn("")
    expect(agent.connection.session.waitingSince).toBeDefined()
    yield* agent.report({ _tag: "WaitEnded" })
    expect(agent.connection.session.waitingSince).toBeUndefined()
  }),
)

it.scoped("takes one answer from outside the card's chat, and shows it on the card", () =>
  Effect.gen(function* () {
    const { agent, posts, provide, get } = yield* inTurn
    yield* run(agent, "npm ci")
    const [{ id }] = yield* get(Prompts).waiting
    const [card] = posts("Permission")
    const [allow, deny] = card.content.buttons[0]
    const answer = (given) => Effect.either(provide(answerCard(id, given, { name: "Web", role: "operator" })))
    expect(Either.isLeft(yield* answer({ data: "c3:card:other:allow" }))).toBe(true)
    yield* answer(deny)
    yield* pass("1 second")
    expect(yield* answer(allow)).toMatchObject({ left: { message: "❌ Denied by Web" } })
    expect([agent.verdicts, card.text]).toEqual([
      [{ choice: "deny" }],
      expect.stringContaining("Denied by Web"),
    ])
  }),
)

it.scoped(
  "posts the cards of the desk at once when the person is away, and says whose they are in the DM",
  () =>
    Effect.gen(function* () {
      const { agent, session, posts, get, routeId } = yield* makeAttached
      const other = yield* session("two", { cwd: "/projects/shop" })
      for (const it of [agent, other]) {
        yield* it.report({ _tag: "TurnStarted", origin: "keyboard" })
        yield* run(it, "npm ci")
      }
      expect(posts("Permission")).toEqual([])
      for (const it of [agent, other]) yield* get(Turns).setAway(it.connection.session, routeId(PLACES.dm))
      yield* pass("1 second")
      expect(
        posts("Permission")
          .map(({ route, text }) => [route, text.includes("Agent in /projects/shop")])
          .sort(([one], [other]) => one.localeCompare(other)),
      ).toEqual([
        ["api", false],
        ["dm", true],
      ])
    }),
)
