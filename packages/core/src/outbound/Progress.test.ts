import { makeAttached, OPERATOR, pass, PLACES } from "@c3/testkit/rigs/CoreBroker"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { Hooks } from "../runtime/Hooks.ts"
import { QUIET_MS } from "./Progress.ts"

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
    yield* pass(QUIET_MS)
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
