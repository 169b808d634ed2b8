import { HostDrivers } from "@c3/core/ports/HostDriver"
import { Effect, Layer } from "effect"
import { makeAgyDriver } from "./agy/Driver.ts"
import { autoModeSection } from "./claude/attached/Denials.ts"
import { makeClaudeDriver } from "./claude/attached/Driver.ts"
import { claudeTables } from "./claude/attached/Memos.ts"
import { makeCodexDriver } from "./codex/attached/Driver.ts"
import { codexTables } from "./codex/attached/Records.ts"
import { makeCursorDriver } from "./cursor/Driver.ts"
import { dcodeDriver } from "./dcode/Driver.ts"
import { makeDesktopDriver } from "./desktop/Driver.ts"
import { makeGrokDriver } from "./grok/attached/Driver.ts"

export const hosts = {
  sections: [autoModeSection],
  tables: [claudeTables, codexTables],
  layer: Layer.scoped(
    HostDrivers,
    Effect.all([
      makeClaudeDriver,
      makeCodexDriver,
      makeGrokDriver,
      Effect.succeed(dcodeDriver),
      makeCursorDriver,
      makeAgyDriver,
      makeDesktopDriver,
    ]),
  ),
}
