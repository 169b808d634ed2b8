import { join } from "node:path"
import type { McpHost } from "../McpHost.ts"
import type { Script } from "../model/Script.ts"
import type { World } from "../World.ts"
import { FakeAgent, startConfigured } from "./FakeAgent.ts"

const APPS = process.platform === "darwin" ? "Library/Application Support" : ".config"

/**
 * Claude Desktop as c3 meets it: an MCP client with no project and no conversation id.
 * Like the app, the MCP library cancels a call after 60 seconds.
 */
export const startDesktop = async (world: World) => {
  const mcp: McpHost = await startConfigured(
    world,
    join(world.home, APPS, "Claude/claude_desktop_config.json"),
    {
      name: "claude-ai",
      cwd: "/",
      capabilities: {
        extensions: { "io.modelcontextprotocol/ui": { mimeTypes: ["text/html;profile=mcp-app"] } },
      },
    },
  )
  return {
    mcp,
    conversation: (_id: string, script: Script, history: Array<string> = []) =>
      new FakeAgent(mcp, { script, history }),
  }
}
