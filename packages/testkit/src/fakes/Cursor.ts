import { randomUUID } from "node:crypto"
import { appendFileSync } from "node:fs"
import { join } from "node:path"
import type { McpHost } from "../McpHost.ts"
import type { Script, ToolResult } from "../model/Script.ts"
import type { World } from "../World.ts"
import { FakeAgent, FakeDialog, readJson, runHook, runInProject, startConfigured } from "./FakeAgent.ts"

type Hooks = Record<string, Array<{ command: string; loop_limit?: number | null }>>

const EVENTS =
  /^(stop|sessionStart|sessionEnd|beforeSubmitPrompt|afterAgentResponse|(before|after)(Shell|MCP)Execution)$/

/** Cursor's Agent CLI as its documentation describes it, reading the files under `~/.cursor`. */
export class FakeCursor {
  readonly mcp: McpHost
  readonly #world: World
  readonly #hooks: Hooks
  /** Switches for what a real Cursor may or may not do. */
  keepsTranscripts = true
  takesFollowUps = true
  readonly dialog = new FakeDialog()
  #generation = randomUUID()

  private constructor(world: World, mcp: McpHost) {
    this.#world = world
    this.mcp = mcp
    const { version, hooks } = readJson<{ version: number; hooks: Hooks }>(
      join(world.home, ".cursor/hooks.json"),
    )
    // One unknown event disables the whole file.
    this.#hooks = version === 1 && Object.keys(hooks).every((event) => EVENTS.test(event)) ? hooks : {}
  }

  static async start(world: World): Promise<FakeCursor> {
    return new FakeCursor(
      world,
      await startConfigured(world, join(world.home, ".cursor/mcp.json"), { name: "Cursor" }),
    )
  }

  async hook(
    event: string,
    conversation: string,
    fields: object = {},
    signal?: AbortSignal,
  ): Promise<Record<string, string>> {
    const payload = {
      hook_event_name: event,
      conversation_id: conversation,
      generation_id: this.#generation,
      model: "fake-model",
      workspace_roots: [this.#world.folder("project")],
      transcript_path: this.keepsTranscripts ? this.#transcript(conversation) : null,
      ...fields,
    }
    const outputs = (this.#hooks[event] ?? []).map(({ command }) =>
      runHook(this.#world, command, payload, signal),
    )
    return Object.assign({}, ...(await Promise.all(outputs))) as Record<string, string>
  }

  conversation(id: string, script: Script, history: Array<string> = []): FakeAgent {
    const { loop_limit: limit = 5 } = this.#hooks.stop?.[0] ?? {}
    return new FakeAgent(this.mcp, {
      script,
      history,
      heard: (text) => appendFileSync(this.#transcript(id), `${JSON.stringify({ role: "user", text })}\n`),
      // Its documentation does not say that a follow-up runs this hook.
      began: async (prompt, isFollowUp) => {
        this.#generation = randomUUID()
        if (!isFollowUp) await this.hook("beforeSubmitPrompt", id, { prompt })
      },
      said: (text) => this.hook("afterAgentResponse", id, { text }),
      beforeTool: async ({ name, input }, signal) =>
        name === "shell" ? this.#shell(id, input, signal) : undefined,
      afterTool: (name, input, result) =>
        this.hook("afterMCPExecution", id, {
          tool_name: name,
          tool_input: JSON.stringify(input),
          result_json: JSON.stringify(result),
        }),
      turnEnded: async (followUps, { status }) => {
        const output = await this.hook("stop", id, { status, loop_count: followUps })
        return this.takesFollowUps && followUps < (limit ?? Infinity) ? output.followup_message : undefined
      },
    })
  }

  /** The hook runs for every command, before Cursor's own rules. */
  async #shell(
    id: string,
    input: Record<string, unknown>,
    signal: AbortSignal,
  ): Promise<ToolResult | "stop"> {
    const command = String(input.command)
    const fields = { cwd: this.#world.folder("project"), sandbox: false, ...input }
    const { permission, agent_message: text = "" } = await this.hook(
      "beforeShellExecution",
      id,
      fields,
      signal,
    )
    if (signal.aborted) return "stop"
    if (permission === "deny") return { text, failed: true }
    const { allow } = readJson<{ permissions: { allow: Array<string> } }>(
      join(this.#world.home, ".cursor/cli-config.json"),
    ).permissions
    const isListed = input.sandbox === true || allow.includes(`Shell(${command.split(" ")[0]})`)
    const runs = permission === "allow" || (!permission && isListed) || (await this.dialog.ask(command))
    return runs ? runInProject(this.#world, command) : { text: "Skipped.", failed: true }
  }

  #transcript(conversation: string): string {
    return join(this.#world.folder("transcripts"), `${conversation}.jsonl`)
  }
}
