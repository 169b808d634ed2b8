// The runners of this build.
import type { Runner } from "../Runner.ts"
import { acpRunner } from "./acp/Acp.ts"
import { customPreset, presets } from "./acp/Presets.ts"
import { claude } from "./claude/Claude.ts"
import { codex } from "./codex/Codex.ts"
import { withSshAgent } from "./SshAgent.ts"

/** A new agent with no runner named gets the first of these that is installed. */
export const runners: ReadonlyArray<Runner> = [claude, codex, ...presets.map(acpRunner)].map(withSshAgent)

/**
 * The runner for a name that only `agents.runners` in the config knows. Its `command` there is the whole command
 * line, so it starts with `program.spawn([])`.
 */
export const configuredRunner = (name: string): Runner => withSshAgent(acpRunner(customPreset(name)))
