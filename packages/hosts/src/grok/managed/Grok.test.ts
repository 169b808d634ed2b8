import { expect, test } from "vitest"
import { grok } from "./Grok.ts"

test("a turn that Grok began by itself ends with its cached tokens, and the reason that it failed", () => {
  const update = {
    sessionUpdate: "turn_completed",
    prompt_id: "p",
    stop_reason: "error",
    agent_result: "The model is overloaded.",
    usage: { inputTokens: 5, outputTokens: 2, cachedReadTokens: 900 },
  }
  expect(grok.background({ method: "session/update", params: { sessionId: "s", update } }).end).toEqual({
    turnId: "p",
    stopReason: "error",
    error: "The model is overloaded.",
    usage: { inputTokens: 5, outputTokens: 2, cachedTokens: 900 },
  })
})
