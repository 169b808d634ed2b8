// Where Claude Code keeps its settings, plugins and conversations.
import { homeOf } from "@c3/util/system/Platform"
import { join } from "node:path"

export const configFolder = (env: Readonly<Record<string, string | undefined>>): string =>
  env.CLAUDE_CONFIG_DIR || join(homeOf(env), ".claude")
