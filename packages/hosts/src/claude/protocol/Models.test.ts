import { expect, test } from "vitest"
import { modelOf } from "./Models.ts"

test.each([
  ["claude-sonnet-5-6", "sonnet", "Sonnet 5.6"],
  ["claude-opus-4-20250514", "opus", "Opus 4"],
  ["us.anthropic.claude-haiku-4-5-20251001-v1:0", "haiku", "Haiku 4.5"],
  ["claude-opus-5-6[1m]", "opus[1m]", "Opus 5.6 (1M context)"],
  ["our-gateway-model", "our-gateway-model", "our-gateway-model"],
])("%s", (name, id, label) => expect(modelOf(name)).toEqual({ id, label }))
