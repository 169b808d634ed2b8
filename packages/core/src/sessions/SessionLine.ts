// Sums a session up in one line: its host, model, mode, branch and share of context used.
import { preview } from "@c3/util/Text"
import type { Facts } from "../ports/Facts.ts"
import type { SessionState } from "../ports/SessionState.ts"
import { branchOf } from "./GitBranch.ts"

export const MODE_WORDS: Record<NonNullable<Facts["mode"]>, string> = {
  plan: "plans only",
  ask: "asks first",
  edits: "edits freely",
  sandbox: "works in a sandbox",
  auto: "auto",
  unchecked: "never asks",
}

/** Each is ready to show. What the host has not confirmed is undefined. */
export interface SessionParts {
  readonly host: string
  readonly model?: string | undefined
  readonly effort?: string | undefined
  readonly mode?: string | undefined
  readonly branch?: string | undefined
  readonly contextPercent?: number | undefined
}

export const sessionParts = ({ info, facts }: Pick<SessionState, "info" | "facts">): SessionParts => {
  const branch = branchOf(info.cwd)
  return {
    host: info.label,
    model: facts.model && preview(facts.model.label),
    effort: facts.effort && preview(facts.effort),
    mode: facts.mode && MODE_WORDS[facts.mode],
    branch: branch && preview(branch),
    contextPercent: facts.contextPercent === undefined ? undefined : Math.round(facts.contextPercent),
  }
}

export const partsLine = ({ host, model, effort, mode, branch, contextPercent }: SessionParts): string => {
  const context = contextPercent !== undefined && `${contextPercent}% of context`
  return [host, model, effort && `${effort} effort`, mode, branch, context].filter(Boolean).join(" · ")
}

export const sessionLine = (session: Pick<SessionState, "info" | "facts">): string =>
  partsLine(sessionParts(session))
