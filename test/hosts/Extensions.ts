// What the tests of Pi and Copilot CLI share.
import { chatCompletions } from "@c3/testkit/model/ChatCompletions"
import { startModelServer } from "@c3/testkit/model/ModelServer"
import { Plans } from "@c3/testkit/model/Plans"
import { openTerminal } from "@c3/testkit/Terminal"
import { eventually } from "@c3/testkit/Waiting"
import { existsSync } from "node:fs"
import { join } from "node:path"
import { call, quietWorld } from "./grokBuild.ts"

export const c3Tool = (name, input = {}) => call(`c3_${name}`, input)

/** A world with a scripted model, and c3 installed in the host. */
export const extensionWorld = async (host, { open = false } = {}) => {
  const world = await quietWorld({ open })
  const plans = new Plans()
  // It asks for a summary with no tools.
  const model = await startModelServer(chatCompletions, (request, hangUp) =>
    request.tools.length > 0 ? plans.script(request, hangUp) : { text: "A side answer" },
  )
  world.onClose(() => model.close())
  const { code, stderr } = await world.run(["install", host])
  if (code !== 0) throw new Error(`c3 install ${host} failed:\n${stderr}`)
  const project = world.folder("project")

  return {
    world,
    plans,
    model,
    project,
    topic: world.topic(),
    exists: (name) => existsSync(join(project, name)),
    transcript: () => model.requests.findLast(({ tools }) => tools.length > 0).transcript,
    /** Settles once the terminal takes messages. `first` answers what it asks at its start. */
    start: async (command, env, first = async (_terminal) => {}) => {
      const terminal = await openTerminal({ command, cwd: project, env: { ...world.env, ...env } })
      world.onClose(() => terminal.close())
      await first(terminal)
      const isLive = async () =>
        (await world.json("sessions")).some(({ delivery }) => delivery.startsWith("live"))
      await eventually(isLive, { timeoutMs: 90_000, what: `${host} to connect` }).catch(async (cause) => {
        throw new Error(await terminal.screen(), { cause })
      })
      return { ...terminal, type: (line) => terminal.enter(line), quit: () => terminal.close() }
    },
  }
}

export const CONFORMANCE = {
  can: { delivery: "push", finalAnswer: true, approvals: true, stop: true, resume: true },
  callTool: c3Tool,
  offeredTools: ({ tools }) => tools.flatMap((name) => /^c3_(.*)/.exec(name)?.[1] ?? []),
} as const
