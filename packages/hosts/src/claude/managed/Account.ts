// Asks Claude Code for its models and its login, in a process that takes no prompt.
import type { SDKControlInitializeResponse, Settings } from "@anthropic-ai/claude-agent-sdk"
import type { Program } from "@c3/core/ports/Program"
import { crashed, looksLikeModelId, type Runner, runnerError, RunnerError } from "@c3/core/ports/Runner"
import { Effect, type Scope } from "effect"
import { describeLogin, NO_LOGIN } from "./Problems.ts"
import { openQuery } from "./Query.ts"

/** Names that it takes and leaves out of its list. */
const UNLISTED = /^(claude-[\w.@-]+|opusplan|best)$/

/** A process that runs nothing of the person's, and takes no prompt. */
export const openIdle = Effect.fnUntraced(function* (program: Program, settings: Settings = {}) {
  const { query } = yield* openQuery(program, {
    settingSources: ["user"],
    settings: { ...settings, disableAllHooks: true },
    strictMcpConfig: true,
    persistSession: false,
  })
  return query
})

const greet = (program: Program): Effect.Effect<SDKControlInitializeResponse, RunnerError, Scope.Scope> =>
  Effect.tryMapPromise(openIdle(program), { try: (query) => query.initializationResult(), catch: crashed })

export const modelsIn = ({ models: all, account }: SDKControlInitializeResponse, { env }: Program) => {
  const names = all.flatMap(({ value, resolvedModel = value }) => [value, resolvedModel])
  const isGateway =
    (account.apiProvider ?? "firstParty") !== "firstParty" || env.ANTHROPIC_BASE_URL !== undefined
  const bare = (name: string): string => name.toLowerCase().replace(/\[1m\]$/, "")
  return {
    listed: all.flatMap(({ value, displayName, supportedEffortLevels }) =>
      value === "default" ? [] : { id: value, label: displayName, efforts: supportedEffortLevels },
    ),
    accepts: (name: string): boolean =>
      names.map(bare).includes(bare(name)) ||
      UNLISTED.test(bare(name)) ||
      (isGateway && looksLikeModelId(name)),
  }
}

export const models: NonNullable<Runner["models"]> = (program) =>
  Effect.map(greet(program), (greeting) => modelsIn(greeting, program))

export const checkLogin: NonNullable<Runner["checkLogin"]> = (program) =>
  Effect.flatMap(greet(program), ({ account }) => {
    const how = describeLogin(account)
    return how
      ? Effect.succeed(`Logged in ${how}.`)
      : runnerError("logged-out", `Claude Code is not logged in. ${NO_LOGIN}`)
  })
