import { appendFileSync } from "node:fs"
import { join } from "node:path"
import type { McpHost } from "../McpHost.ts"
import type { Script } from "../model/Script.ts"
import type { World } from "../World.ts"
import { FakeAgent, readJson, runHook, startConfigured } from "./FakeAgent.ts"

const configFile = (world: World, name: string): string => join(world.home, ".gemini/config", name)

/** Antigravity's CLI as others have reported it: one MCP process for all its conversations. */
export class FakeAntigravity {
  readonly mcp: McpHost
  /** Older builds, and its documentation, say `model_stop`. */
  normalEnd = "NO_TOOL_CALL"
  readonly #world: World

  private constructor(world: World, mcp: McpHost) {
    this.#world = world
    this.mcp = mcp
  }

  static async start(world: World): Promise<FakeAntigravity> {
    const mcp = await startConfigured(world, configFile(world, "mcp_config.json"), {
      name: "antigravity-client",
    })
    return new FakeAntigravity(world, mcp)
  }

  /** Runs the Stop hooks, and gives the text with which the turn goes on, if it does. */
  async stop(conversationId: string, fields: object = {}): Promise<string | undefined> {
    const hooks = readJson<Record<string, { Stop?: Array<{ command: string }> }>>(
      configFile(this.#world, "hooks.json"),
    )
    for (const { command } of Object.values(hooks).flatMap(({ Stop = [] }) => Stop)) {
      const { decision, reason } = await runHook(this.#world, command, {
        conversationId,
        workspacePaths: [this.#world.folder("project")],
        transcriptPath: this.#transcript(conversationId),
        terminationReason: this.normalEnd,
        modelName: "fake-model",
        fullyIdle: true,
        ...fields,
      })
      if (decision === "continue") return reason
    }
    return undefined
  }

  conversation(id: string, script: Script, history: Array<string> = []): FakeAgent {
    return new FakeAgent(this.mcp, {
      script,
      history,
      meta: { "antigravity.google/conversation_id": id },
      heard: (content) => appendFileSync(this.#transcript(id), `${JSON.stringify({ content })}\n`),
      turnEnded: (executionNum) => this.stop(id, { executionNum }),
    })
  }

  #transcript(conversation: string): string {
    return join(this.#world.folder("transcripts"), `${conversation}.jsonl`)
  }
}
