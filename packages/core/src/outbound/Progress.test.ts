import { makeAttached, OPERATOR, pass, PLACES } from "@c3/testkit/rigs/CoreBroker"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { SendFailed } from "../ports/Channel.ts"
import { Hooks } from "../runtime/Hooks.ts"
import { EDIT_GAP_MS, QUIET_MS } from "./Progress.ts"

const showing = Effect.gen(function* () {
  const broker = yield* makeAttached
  const shown = new Set()
  broker.channel.progress = {
    delay: () => Effect.succeed(0),
    show: (_route, _content, id = 900) => Effect.sync(() => (shown.add(id), id)),
    remove: (_route, id) => Effect.sync(() => void shown.delete(id)),
  }
  yield* broker.say("go")
  yield* broker.agent.report({ _tag: "ToolStarted", tool: "Bash" })
  yield* pass(QUIET_MS)
  expect([...shown]).toEqual([900])
  return { ...broker, shown }
})

it.scoped("removes the message that the last run left", () =>
  Effect.gen(function* () {
    const { restart, shown } = yield* showing
    yield* restart
    expect([...shown]).toEqual([])
  }),
)

it.scoped("deletes nothing by an id from before the chat moved", () =>
  Effect.gen(function* () {
    const { agent, get, routeId, shown } = yield* showing
    yield* get(Hooks).emit("messagesLost", { route: routeId(PLACES.api) })
    yield* agent.finishTurn("Done")
    expect([...shown]).toEqual([900])
  }),
)

it.scoped("stops the session that a progress message shows, and not the topic's own", () =>
  Effect.gen(function* () {
    const { accept, agent, session, channel, routeId } = yield* showing
    channel.progress.show = (_route, _content, id = 901) => Effect.succeed(id)
    const task = yield* session("task", { reportsTo: routeId(PLACES.api) })
    yield* task.report({ _tag: "TurnStarted", origin: "keyboard" })
    yield* task.report({ _tag: "ToolStarted", tool: "Edit" })
    yield* pass(2 * QUIET_MS)
    const event = { kind: "reaction", added: ["👎"], removed: [] }
    yield* accept({
      kind: "event",
      channel: "fake",
      chat: PLACES.api.chat,
      messageId: 901,
      sender: OPERATOR,
      event,
    })
    expect(agent.controls).toEqual([])
    expect(task.controls).toEqual(["interrupt"])
  }),
)

it.scoped("takes a stop reaction on the progress message", () =>
  Effect.gen(function* () {
    const { accept, agent } = yield* showing
    const sender = { id: 1, name: "Operator", role: "operator" }
    const event = { kind: "reaction", added: ["👎"], removed: [] }
    yield* accept({ kind: "event", channel: "fake", chat: PLACES.api.chat, messageId: 900, sender, event })
    expect(agent.controls).toEqual(["interrupt"])
  }),
)

it.scoped("spends less as more of a chat is busy, and after the channel has put a call off", () =>
  Effect.gen(function* () {
    const { channel, session, routeId } = yield* makeAttached
    let [calls, refusals] = [0, 0]
    channel.progress = {
      delay: () => Effect.succeed(0),
      show: (_route, _content, id = 900 + calls) =>
        refusals-- > 0
          ? new SendFailed({ kind: "later", message: "Too many." })
          : Effect.sync(() => (calls++, id)),
      remove: () => Effect.void,
    }
    const busy = []
    const start = Effect.fnUntraced(function* () {
      busy.push(yield* session(`task ${busy.length}`, { reportsTo: routeId(PLACES.api) }))
      yield* busy.at(-1).report({ _tag: "TurnStarted", origin: "chat" })
    })
    const callsInMinute = Effect.gen(function* () {
      const before = calls
      for (let step = 0; step < 12; step++) {
        for (const it of busy) yield* it.connection.report({ _tag: "ToolStarted", tool: "Bash" })
        yield* pass(EDIT_GAP_MS)
      }
      return calls - before
    })
    yield* start()
    expect(yield* callsInMinute).toBe(11)
    refusals = 1
    expect(yield* callsInMinute).toBe(4)
    yield* pass("10 minutes")
    for (let more = 0; more < 7; more++) yield* start()
    // None of the seven new turns has run for long enough to get a message.
    expect(yield* callsInMinute).toBeLessThanOrEqual(2)
  }),
)
