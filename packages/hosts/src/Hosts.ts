// The one list of hosts.
import type { Runner } from "@c3/core/ports/Runner"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"
import { acpRunner } from "./acp/managed/Acp.ts"
import { attachedAgy } from "./agy/Driver.ts"
import { agyInstaller } from "./agy/Installer.ts"
import { attachedClaude } from "./claude/attached/Driver.ts"
import { claudeInstaller } from "./claude/install/Installer.ts"
import { claude } from "./claude/managed/Claude.ts"
import { attachedCodex } from "./codex/attached/Driver.ts"
import { codexInstaller } from "./codex/install/Installer.ts"
import { codex } from "./codex/managed/Codex.ts"
import { attachedCopilot } from "./copilot/Driver.ts"
import { copilotInstaller } from "./copilot/Installer.ts"
import { attachedCursor } from "./cursor/Driver.ts"
import { cursorInstaller } from "./cursor/Installer.ts"
import { cursor } from "./cursor/managed/Cursor.ts"
import { attachedDcode } from "./dcode/Driver.ts"
import { dcodeInstaller } from "./dcode/Installer.ts"
import { attachedDesktop } from "./desktop/Driver.ts"
import { desktopInstaller } from "./desktop/Installer.ts"
import { gemini } from "./gemini/managed/Gemini.ts"
import { attachedGrok } from "./grok/attached/Driver.ts"
import { grokInstaller } from "./grok/install/Installer.ts"
import { grok } from "./grok/managed/Grok.ts"
import { attachedOpenCode } from "./opencode/attached/Driver.ts"
import { openCodeInstaller } from "./opencode/install/Installer.ts"
import { openCode } from "./opencode/managed/OpenCode.ts"
import { attachedPi } from "./pi/Driver.ts"
import { piInstaller } from "./pi/Installer.ts"
import type { AttachedHost } from "./shared/AttachedHost.ts"
import type { Installer } from "./shared/Installer.ts"

interface Host {
  /** For sessions that a person starts. */
  readonly attached?: AttachedHost
  readonly installer?: Installer
  /** For sessions that c3 starts. */
  readonly runner?: Runner
}

/** The first driver that recognises an adapter serves it. A new agent gets the first runner that is installed. */
const HOSTS: ReadonlyArray<Host> = [
  { attached: attachedClaude, installer: claudeInstaller, runner: claude },
  { attached: attachedCodex, installer: codexInstaller, runner: codex },
  { runner: gemini },
  { attached: attachedGrok, installer: grokInstaller, runner: grok },
  { attached: attachedDcode, installer: dcodeInstaller },
  { attached: attachedCursor, installer: cursorInstaller, runner: cursor },
  { attached: attachedAgy, installer: agyInstaller },
  { attached: attachedDesktop, installer: desktopInstaller },
  { attached: attachedOpenCode, installer: openCodeInstaller, runner: openCode },
  { attached: attachedCopilot, installer: copilotInstaller },
  { attached: attachedPi, installer: piInstaller },
]

export const attachedHosts: ReadonlyArray<AttachedHost> = HOSTS.flatMap((it) => it.attached ?? [])
export const installers: ReadonlyArray<Installer> = HOSTS.flatMap((it) => it.installer ?? [])
export const runners: ReadonlyArray<Runner> = HOSTS.flatMap((it) => it.runner ?? [])

export const findInstaller = (name: string): Effect.Effect<Installer, Refusal> => {
  const typed = name.trim().toLowerCase()
  const found = installers.find((it) =>
    [it.host, it.label.toLowerCase().replaceAll(" ", "-")].includes(typed),
  )
  const known = installers.map(({ host }) => host).join(", ")
  return found ? Effect.succeed(found) : refuse(`c3 knows no host "${name}". Choose from: ${known}.`)
}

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
