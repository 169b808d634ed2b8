import { feature } from "@c3/core/runtime/Feature"
import { HostDrivers } from "@c3/core/runtime/HostDrivers"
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
import { hostsSetup } from "./setup/Setup.ts"

export const hosts = feature({
  title: "Hosts",
  sections: [autoModeSection],
  tables: [claudeTables, codexTables],
  layer: Layer.scopedDiscard(
    Effect.all([
      makeClaudeDriver,
      makeCodexDriver,
      makeGrokDriver,
      Effect.succeed(dcodeDriver),
      makeCursorDriver,
      makeAgyDriver,
      makeDesktopDriver,
    ]).pipe(Effect.flatMap((drivers) => Effect.flatMap(HostDrivers, ({ register }) => register(drivers)))),
  ),
  ...hostsSetup,
})
