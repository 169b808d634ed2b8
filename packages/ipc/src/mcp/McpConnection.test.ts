import { Prompts } from "@c3/core/prompts/Prompts"
import { makeAttachedWith, pass, PLACES, settle } from "@c3/testkit/rigs/CoreBroker"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { duplexPair } from "node:stream"
import { ipc } from "../Feature.ts"
import { serveConnection } from "./McpConnection.ts"

it.scoped("closes the card of a call that is not repeated to the next broker", () =>
  Effect.gen(function* () {
    const { get, routeId, restart, provide, posts } = yield* makeAttachedWith([ipc])
    for (const [id, text] of ["Repeated?", "Abandoned?"].entries()) {
      const request = {
        kind: "questions",
        skippable: false,
        questions: [{ text, options: [], multiple: false }],
      }
      const spec = { owner: "one", key: `call:one:${id}`, route: routeId(PLACES.api), request }
      yield* get(Prompts).open(spec, () => Effect.succeed(false))
    }
    yield* Effect.zipRight(settle, restart)

    const [adapter, socket] = duplexPair()
    const hello = { instance: "one", parentPid: process.pid, cwd: "/", client: { name: "" }, reconnect: true }
    yield* Effect.forkScoped(provide(serveConnection(socket, hello)))
    const params = { name: "ask", arguments: { question: "Repeated?" } }
    adapter.resume().write(`${JSON.stringify({ jsonrpc: "2.0", id: 0, method: "tools/call", params })}\n`)
    yield* pass("5 seconds")
    expect(posts("Closed").map(({ text }) => text)).toEqual([expect.stringContaining("Abandoned?")])
    expect(yield* get(Prompts).waiting).toMatchObject([{ key: "call:one:0" }])
  }),
)
