// Turns Codex's errors into tags. No other module of the runner reads an error's text.
import { crashed, type RunnerError, runnerError } from "@c3/core/ports/Runner"
import type { Refusal } from "@c3/util/Refusal"
import { Data, Predicate } from "effect"
import { table } from "../../shared/FolderSettings.ts"
import type { Turn } from "../protocol/Protocol.ts"

/** Another Codex has the thread open. */
export class ThreadTaken extends Data.TaggedError("ThreadTaken") {}

/** Why a thread did not open. Codex answers all of these with the JSON-RPC code -32600, so only the text differs. */
export const threadError = ({ message }: Refusal): ThreadTaken | RunnerError => {
  if (message.includes("active writer")) return new ThreadTaken()
  const isGone = /no rollout found|invalid (thread|session) id|is archived/i.test(message)
  return isGone ? runnerError("no-conversation", message) : crashed(message)
}

/** What about the account failed a turn, if anything. `codexErrorInfo` is a code, or `{ CODE: { httpStatusCode } }`. */
export const accountFault = ({ message, codexErrorInfo: info }: NonNullable<Turn["error"]>) => {
  const [code = "", details] = Predicate.isString(info) ? [info] : (Object.entries(table(info))[0] ?? [])
  const status = table(details).httpStatusCode
  if (code === "unauthorized" || status === 401) return "login"
  // That the credit has run out may show only in the text.
  if (code.endsWith("SpendLimitExceeded") || status === 402 || /^Quota exceeded|out of credits/.test(message))
    return "billing"
  return code === "usageLimitExceeded" || code === "rateLimitExceeded" || status === 429 ? "limit" : undefined
}

/** Takes the reason of a `Retrying`, which has the HTTP status only in its text. */
export const isAccountRetry = (reason: string): boolean => /\b(40[123]|429)\b/.test(reason)
