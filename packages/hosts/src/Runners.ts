// The runners of this build.
import type { Runner } from "@c3/core/ports/Runner"
import { acpRunner } from "./acp/managed/Acp.ts"
import { customPreset, presets } from "./acp/managed/Presets.ts"
import { claude } from "./claude/managed/Claude.ts"
import { codex } from "./codex/managed/Codex.ts"

/** A new agent with no runner named gets the first of these that is installed. */
export const runners: ReadonlyArray<Runner> = [claude, codex, ...presets.map(acpRunner)]

/**
 * The runner for a name that only `agents.runners` in the config knows. Its `command` there is the whole command
 * line, so it starts with `program.spawn([])`.
 */
export const configuredRunner = (name: string): Runner => acpRunner(customPreset(name))
