// The runners of this build.
import type { Runner } from "@c3/core/ports/Runner"
import { acpRunner } from "./acp/managed/Acp.ts"
import { claude } from "./claude/managed/Claude.ts"
import { codex } from "./codex/managed/Codex.ts"
import { cursor } from "./cursor/managed/Cursor.ts"
import { gemini } from "./gemini/managed/Gemini.ts"
import { grok } from "./grok/managed/Grok.ts"
import { openCode } from "./opencode/managed/OpenCode.ts"

/** A new agent with no runner named gets the first of these that is installed. */
export const runners: ReadonlyArray<Runner> = [claude, codex, gemini, grok, cursor, openCode]

/**
 * The runner for a name that only `agents.runners` in the config knows. Its `command` there is the whole command
 * line, so it starts with `program.spawn([])`.
 */
export const configuredRunner = (name: string): Runner =>
  acpRunner({
    name,
    label: name,
    program: name,
    args: [],
    install: "Its command must start an agent that speaks ACP on standard input and output.",
    login: "Log in to it at the desk.",
  })
