// What a feature adds to `c3 doctor`.
import type { JsonObject } from "@c3/util/JsonFile"
import type { Refusal } from "@c3/util/Refusal"
import type { Effect } from "effect"
import type { Features } from "./Feature.ts"
import type { Paths } from "./Paths.ts"

export interface Finding {
  readonly check: string
  readonly level: "ok" | "warning" | "failure"
  /** For anything but `ok`, the cause and the fix. */
  readonly message: string
  /** What `--fix` runs. It must lose nothing. */
  readonly fix?: Effect.Effect<unknown, Refusal, Paths | Features> | undefined
}

export type Findings = Effect.Effect<ReadonlyArray<Finding>, never, Paths | Features>

export interface Examined {
  readonly config: JsonObject
  /** The `codes` of the channels' health. Undefined when no broker runs. */
  readonly problemCodes: ReadonlyArray<string> | undefined
}

/** The doctor lists the findings in this order. */
export interface Checks {
  /** Runs only if the config is valid. */
  readonly channel?: (examined: Examined) => Findings
  readonly agents?: () => Findings
  readonly optional?: () => Findings
}

const finding =
  (level: Finding["level"]) =>
  (check: string, message: string, fix?: Finding["fix"]): Finding => ({ check, level, message, fix })

export const ok = finding("ok")
export const warning = finding("warning")
export const failure = finding("failure")
