import type { Refusal } from "@c3/util/Refusal"
import type { Effect } from "effect"
import { type Features } from "./Feature.ts"
import type { Paths } from "./Paths.ts"

export interface Finding {
  readonly check: string
  readonly level: "ok" | "warning" | "failure"
  /** For anything but `ok`, the cause and the fix. */
  readonly message: string
  /** What `--fix` runs. It must lose nothing. */
  readonly fix?: Effect.Effect<unknown, Refusal, Paths | Features> | undefined
}

export type Check = Effect.Effect<ReadonlyArray<Finding>, never, Paths | Features>

const finding =
  (level: Finding["level"]) =>
  (check: string, message: string, fix?: Finding["fix"]): Finding => ({ check, level, message, fix })

export const ok = finding("ok")
export const warning = finding("warning")
export const failure = finding("failure")
