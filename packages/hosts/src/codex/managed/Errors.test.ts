import { refuse } from "@c3/util/Refusal"
import { expect, test } from "vitest"
import { accountFault, threadError } from "./Errors.ts"

test("a thread that is taken is told from one that is gone", () => {
  const of = (text) => threadError(refuse(`Codex said: ${text}`))
  expect(of("thread 1 already has an active writer")._tag).toBe("ThreadTaken")
  expect(of("no rollout found for thread id 1").reason).toBe("no-conversation")
  expect(of("missing field `threadId`").reason).toBe("crashed")
})

test.each([
  ["unauthorized", "", "login"],
  [{ httpConnectionFailed: { httpStatusCode: 401 } }, "", "login"],
  [{ httpConnectionFailed: { httpStatusCode: 402 } }, "", "billing"],
  ["usageLimitExceeded", "Quota exceeded. Check your plan.", "billing"],
  ["usageLimitExceeded", "", "limit"],
  [{ responseTooManyFailedAttempts: { httpStatusCode: 429 } }, "", "limit"],
  [{ responseTooManyFailedAttempts: { httpStatusCode: 500 } }, "", undefined],
  [null, "unauthorized", undefined],
])("the error %j %j is the fault %s", (codexErrorInfo, message, fault) => {
  expect(accountFault({ message, codexErrorInfo })).toBe(fault)
})
