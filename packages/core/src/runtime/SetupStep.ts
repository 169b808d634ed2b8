import type { Effect } from "effect"
import type { CliServices } from "./CliCommand.ts"

export type SetupStep = Effect.Effect<unknown, never, CliServices>
