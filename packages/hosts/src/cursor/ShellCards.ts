// Cards for Cursor's shell commands. Its hook runs for each one, before Cursor has decided whether to ask.
import { deniedWith } from "@c3/core/ports/Prompt"
import type { Connection } from "@c3/core/ports/SessionState"
import { peekJson } from "@c3/util/Files"
import { Effect } from "effect"
import { join } from "node:path"
import { commandFrom, shellUse } from "../shared/CallCards.ts"
import { listOf, table } from "../shared/FolderSettings.ts"
import type { HookCards } from "../shared/HookCards.ts"
import { cliConfig } from "./Installer.ts"

interface ShellCall {
  readonly command: string
  readonly cwd: string
}

/** Whether the person's settings already allow or deny it. Then the hook says nothing, and Cursor applies them. */
const hasRule = Effect.fnUntraced(function* (env: NodeJS.ProcessEnv, project: string, command: string) {
  const own = yield* peekJson(cliConfig(env))
  if (own.approvalMode === "unrestricted") return true
  const files = [own, yield* peekJson(join(project, ".cursor", "cli.json"))]
  const names = (list: "allow" | "deny", part: string): boolean =>
    files.some(({ permissions }) =>
      listOf(table(permissions)[list]).includes(`Shell(${part.trim().split(/\s/)[0]})`),
    )
  const parts = command.split(/[;&|\n]+/).filter((part) => part.trim() !== "")
  if (parts.some((part) => names("deny", part))) return true
  return !/[$`<>()]/.test(command) && parts.every((part) => names("allow", part))
})

/** Returns the hook's output. With none, Cursor goes by its own settings. */
export const askAboutCommand = Effect.fnUntraced(function* (
  cards: HookCards,
  own: Connection,
  env: NodeJS.ProcessEnv,
  key: string,
  { command, cwd }: ShellCall,
): Effect.fn.Return<object | undefined> {
  const project = own.session.info.cwd
  if (yield* hasRule(env, project, command)) return undefined
  const use = shellUse(key, commandFrom(project, cwd, command))
  const outcome = yield* cards.ask(own, key, { kind: "permission", tool: use.tool, input: use.input }, use)
  if (outcome === "unasked") return undefined
  if (outcome !== "unanswered" && outcome.choice === "allow") return { permission: "allow" }
  if (outcome === "unanswered" || outcome.choice !== "deny") return { permission: "ask" }
  return {
    permission: "deny",
    user_message: "Denied from chat.",
    agent_message: deniedWith(outcome.feedback),
  }
})
