import type { Capabilities, Desk, Harness } from "../conformance/Harness.ts"
import type { McpHost } from "../McpHost.ts"
import { Plans } from "../model/Plans.ts"
import type { ModelStep, Script } from "../model/Script.ts"
import type { World } from "../World.ts"
import { type FakeAgent, fakeModel } from "./FakeAgent.ts"

export interface FakeHost {
  readonly mcp: Pick<McpHost, "close">
  /** Quits as a person does, where that is more than ending the MCP server. */
  quit?(): Promise<void>
  /** Settles once the host has opened the conversation. */
  opened?(): Promise<unknown>
  conversation(id: string, script: Script, history?: Array<string>): FakeAgent
}

/** Puts a fake host before the conformance suite. */
export const fakeHarness = (
  world: World,
  can: Capabilities,
  start: (world: World) => Promise<FakeHost>,
): Harness => {
  const plans = new Plans()
  const open = async (history: Array<string> = []): Promise<Desk> => {
    const host = await start(world)
    const agent = host.conversation("conversation-1", plans.script, history)
    await host.opened?.()
    return {
      type: async (line) => void agent.prompt(line),
      idle: () => agent.idle(),
      quit: () => host.quit?.() ?? host.mcp.close(),
      resume: () => open(history),
    }
  }
  const runCommand = (command: string): ModelStep => ({ calls: [{ name: "shell", input: { command } }] })
  return {
    ...fakeModel,
    ...(can.approvals && { runCommand }),
    can,
    world,
    project: world.folder("project"),
    plans,
    open,
  }
}
