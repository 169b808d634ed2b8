import type { Runner } from "@c3/core/ports/Runner"
import { cursorDialect, untrustedInCursor } from "../../cursor/Dialect.ts"
import { geminiDialect, untrustedInGemini } from "../../gemini/Dialect.ts"
import { grokDialect } from "../../grok/managed/Dialect.ts"
import { openCodeDialect, openCodeEnvironment, untrustedInOpenCode } from "../../opencode/Dialect.ts"
import type { Dialect } from "./Dialect.ts"

export interface Preset extends Omit<Runner, "start" | "history" | "canFork">, Dialect {
  /** Start it as an ACP agent that asks before it changes anything. */
  readonly args: ReadonlyArray<string>
  readonly env?: Readonly<Record<string, string>>
  /** One sentence on how to log in. */
  readonly login: string
}

export const presets: ReadonlyArray<Preset> = [
  {
    name: "gemini",
    label: "Gemini CLI",
    program: "gemini",
    args: ["--acp", "--approval-mode", "default"],
    install: "Install it with: npm install -g @google/gemini-cli",
    login: "At the desk, run gemini and then /auth.",
    loginVariables: ["GEMINI_API_KEY"],
    deskArguments: (conversation) => ["--resume", conversation],
    untrustedCommands: untrustedInGemini,
    ...geminiDialect,
  },
  {
    name: "grok",
    label: "Grok Build",
    program: "grok",
    args: ["agent", "--no-leader", "stdio"],
    install: "Install it with: npm install -g @xai-official/grok",
    login: "At the desk, run: grok login",
    deskArguments: (conversation) => ["--resume", conversation],
    ...grokDialect,
  },
  {
    name: "cursor",
    label: "Cursor",
    program: "cursor-agent",
    args: ["acp"],
    install: "Install it from https://cursor.com/cli.",
    login: "At the desk, run: cursor-agent login",
    untrustedCommands: untrustedInCursor,
    ...cursorDialect,
  },
  {
    name: "opencode",
    label: "OpenCode",
    program: "opencode",
    args: ["acp"],
    env: openCodeEnvironment,
    install: "Install it with: npm install -g opencode-ai",
    login: "At the desk, run: opencode auth login",
    deskArguments: (conversation) => ["--session", conversation],
    untrustedCommands: untrustedInOpenCode,
    ...openCodeDialect,
  },
]

export const customPreset = (name: string): Preset => ({
  name,
  label: name,
  program: name,
  args: [],
  install: "Its command must start an agent that speaks ACP on standard input and output.",
  login: "Log in to it at the desk.",
})
