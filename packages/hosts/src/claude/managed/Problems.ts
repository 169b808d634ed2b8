// Turns Claude Code's login and billing errors into what the person should do about each.
import type { AccountInfo, SDKAssistantMessageError } from "@anthropic-ai/claude-agent-sdk"
import { RunnerError, runnerError } from "@c3/core/ports/Runner"

const SETTING = "agents.runners.claude.env in c3's config"

const ADVICE: Partial<Record<SDKAssistantMessageError, string>> = {
  billing_error: "Add credit or raise the spending limit in your Anthropic account's billing settings.",
  account_on_hold: "The account is on hold. Open it in a browser to see why.",
  verification_required: "The account has to be verified. Open it in a browser to do that.",
  oauth_org_not_allowed:
    "Your organization does not allow this account to use it. Ask its admin, or use an API key.",
  cloud_credential_error: "Renew your cloud provider's credentials at the desk, as with: aws sso login",
}

const given = (source: string | undefined): string | undefined => (source === "none" ? undefined : source)

/** How it is logged in. Undefined if it is not. */
export const describeLogin = (account: AccountInfo): string | undefined => {
  const { apiProvider = "firstParty", apiKeySource, tokenSource, subscriptionType, email } = account
  if (apiProvider !== "firstParty") return `through ${apiProvider}`
  const source = given(apiKeySource) ?? given(tokenSource)
  if (source) return `with ${source}`
  return (subscriptionType ?? email) ? `with a ${subscriptionType ?? "Claude"} account` : undefined
}

export const NO_LOGIN = `At the desk, run claude and then /login. An API key in your shell does not reach c3: run c3 setup keys there to save it, or put it in ${SETTING}.`

const adviceFor = (account: AccountInfo): string => {
  const source = given(account.apiKeySource) ?? given(account.tokenSource)
  if (source === "apiKeyHelper") return "Check the key that your apiKeyHelper prints."
  if (source && /^[A-Z_]+$/.test(source))
    return `The key in ${source} was refused. Put a valid one in ${SETTING}.`
  return describeLogin(account) ? "At the desk, run claude and then /login." : NO_LOGIN
}

export const isAccountError = (error: SDKAssistantMessageError): boolean =>
  error === "authentication_failed" || error in ADVICE

export const accountProblem = (
  error: SDKAssistantMessageError,
  said: string,
  account: AccountInfo,
): RunnerError => {
  // What follows the dot is advice for a terminal.
  const cause = said.split(" · ")[0] || error.replaceAll("_", " ")
  const message = ADVICE[error]
    ? `Claude Code cannot use its account (${cause}). ${ADVICE[error]}`
    : `Claude Code cannot use its login (${cause}). ${adviceFor(account)}`
  return runnerError("logged-out", message)
}

export const limitProblem = (message: string, resetsAtSeconds: number | undefined): RunnerError =>
  new RunnerError({ reason: "usage-limit", message, resetsAt: resetsAtSeconds && resetsAtSeconds * 1000 })
