// Drives a runner on its real host with no broker, for what chat cannot set or see exactly.
import { makeProgram } from "@c3/agents/Launcher"
import { eventually } from "@c3/testkit/Waiting"
import { Effect } from "effect"
import { join } from "node:path"

/** `env` is added to the world's. */
export const runnerRig = (runner, { world, project }, env = {}) => {
  const found = { path: join(world.bin, runner.program), cwd: project, env: { ...world.env, ...env } }
  const withProgram = (use) => Effect.runPromise(Effect.scoped(Effect.flatMap(makeProgram(found), use)))
  return {
    withProgram,
    /** Gives `use` the events so far, and `turn`, which sends a text and gives the end of its turn. */
    withConversation: (launch, use) =>
      withProgram((program) => {
        const events = []
        const started = runner.start({
          program,
          report: (event) => Effect.sync(() => void events.push(event)),
          unreadable: (change) => void events.push({ _tag: "Unreadable", ...change }),
          approve: () => Effect.succeed({ allow: true }),
          mustAsk: () => false,
          deniedPaths: Effect.succeed({ c3: [], keys: [] }),
          tools: { command: process.execPath, args: ["-e", `(${String(emptyServer)})()`], env: {} },
          ...launch,
        })
        return Effect.flatMap(started, (conversation) => {
          const turn = async (text) => {
            const token = crypto.randomUUID()
            await Effect.runPromise(conversation.send({ token, text, isCommand: false }))
            // A turn that the host started by itself may have ended before this one's receipt.
            const from = events.findIndex((event) => event.token === token)
            return eventually(() => events.slice(from).find(({ _tag }) => _tag === "TurnFinished"))
          }
          return Effect.promise(() => use({ events, turn, conversation }))
        })
      }),
  }
}

/** Runs in a process of its own: an MCP server with no tools, whose hook lets everything pass. */
const emptyServer = () => {
  const lines = process.getBuiltinModule("node:readline").createInterface(process.stdin)
  lines.on("line", (line) => {
    const { id, method, params } = JSON.parse(line)
    const result = {
      initialize: {
        protocolVersion: params?.protocolVersion,
        capabilities: { tools: {} },
        serverInfo: { name: "c3", version: "1" },
      },
      "tools/list": { tools: [] },
      "tools/call": { content: [] },
    }[method]
    const answer = result ? { result } : { error: { code: -32601, message: "Unknown" } }
    if (id !== undefined) process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, ...answer })}\n`)
  })
}

/** The texts that the bot has posted since this message. */
export const postedAfter = (topic, message) =>
  topic.botMessages
    .filter((it) => topic.messages.indexOf(it) > topic.messages.indexOf(message))
    .map(({ text }) => text)

/** Matches the message that ends a turn with these words. */
export const ending = (words) => new RegExp(`${words}[^]*⏱`)
