// Translates between Claude Code's permission modes and c3's.
import type { Facts, Mode } from "@c3/core/ports/Facts"

/** The host's name for each mode that chat can choose. */
export const HOST_MODES = { plan: "plan", ask: "default", edits: "acceptEdits", auto: "auto" } as const

export const MODES: ReadonlyArray<Mode & keyof typeof HOST_MODES> = ["plan", "ask", "edits", "auto"]

/** Undefined for a mode that c3 has no word for, such as `dontAsk`, which refuses what it would ask about. */
export const modeOf = (hostMode: string): Facts["mode"] =>
  hostMode === "bypassPermissions" ? "unchecked" : MODES.find((mode) => HOST_MODES[mode] === hostMode)
