// Wires Antigravity to c3.
import { downloadFolder } from "@c3/core/runtime/Paths"
import { homeOf } from "@c3/util/system/Platform"
import { join } from "node:path"
import { allowing, fileInstaller, mcpServer } from "../shared/FileInstaller.ts"
import { HOOK_SECONDS, hookCommand } from "../shared/HookedHost.ts"

export const agyInstaller = fileInstaller({
  host: "agy",
  label: "Antigravity",
  program: "agy",
  parts: (paths, env) => {
    const folder = join(homeOf(env), ".gemini", "config")
    return [
      mcpServer(join(folder, "mcp_config.json"), paths),
      {
        path: join(folder, "hooks.json"),
        keys: ["c3"],
        as: "key",
        value: {
          Stop: [{ type: "command", command: hookCommand(paths, "agy", "Stop"), timeout: HOOK_SECONDS }],
        },
      },
      ...allowing(
        join(homeOf(env), ".gemini", "antigravity-cli", "settings.json"),
        "mcp(c3/*)",
        `read_file(${downloadFolder(paths)})`,
      ),
    ]
  },
  afterInstall: ['Start Antigravity, and tell it to "attach c3 to" a topic.'],
})
