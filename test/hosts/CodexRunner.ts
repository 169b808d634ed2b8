// Drives the Codex runner with no broker. Unlike the common rig, it passes the hook's calls on to the runner.
import { codex } from "@c3/hosts/codex/managed/Codex"
import { Effect } from "effect"
import { once } from "node:events"
import { createServer } from "node:net"
import { createInterface } from "node:readline"
import { runnerRig } from "./RunnerRig.ts"

const PIPE = "process.stdin.pipe(net.connect(+process.argv[1], '127.0.0.1')).pipe(process.stdout)"

/** `use` also gets the `conversation`. */
export const withCodex = async (place, launch, use) => {
  let conversation
  const results = {
    initialize: ({ protocolVersion }) => ({
      protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: "c3", version: "1" },
    }),
    "tools/list": () => ({ tools: [] }),
    "tools/call": async (params) => ({
      content: [{ type: "text", text: await Effect.runPromise(conversation.hook(params.arguments)) }],
    }),
  }
  const server = createServer((socket) =>
    createInterface(socket)
      .on("error", () => {})
      .on("line", async (line) => {
        const { id, method, params } = JSON.parse(line)
        const result = await results[method]?.(params)
        const answer = result ? { result } : { error: { code: -32601, message: "Unknown" } }
        if (id !== undefined) socket.write(`${JSON.stringify({ jsonrpc: "2.0", id, ...answer })}\n`)
      }),
  )
  await once(server.listen(0, "127.0.0.1"), "listening")
  const tools = { command: process.execPath, args: ["-e", PIPE, String(server.address().port)], env: {} }
  const runner = {
    ...codex,
    start: (given) => Effect.tap(codex.start(given), (it) => void (conversation = it)),
  }
  return runnerRig(runner, place)
    .withConversation({ tools, ...launch }, (rig) => use({ ...rig, conversation }))
    .finally(() => server.close())
}
