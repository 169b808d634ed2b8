// What Codex says of its login, its models and its limits, and what the person should do when a turn fails on them.
import type { Program } from "@c3/core/ports/Program"
import { crashed, looksLikeModelId, type Runner, runnerError, RunnerError } from "@c3/core/ports/Runner"
import { Effect, Predicate } from "effect"
import { type Table, table } from "../../shared/FolderSettings.ts"
import type { Client } from "../protocol/Client.ts"
import { resetOf } from "../protocol/Limits.ts"
import { catalogOf, choicesIn } from "../protocol/Models.ts"
import type { Turn } from "../protocol/Protocol.ts"
import { accountFault } from "./Errors.ts"
import { startServer } from "./Server.ts"

const SETTING = "agents.runners.codex.env in c3's config"
const LOG_IN = "At the desk, run: codex login"

interface Account {
  /** The person's settings, as they hold in the program's directory. */
  readonly config: Table
  readonly login: string
  /** What to do when the service refuses the login. */
  readonly advice: string
}

const waitsForPerson = (message: string): RunnerError => runnerError("logged-out", message)

const configOf = (client: Client, { cwd }: Program): Effect.Effect<Table, RunnerError> =>
  Effect.mapBoth(client.call("config/read", { cwd }), {
    onFailure: crashed,
    onSuccess: ({ config }) => config,
  })

/** Fails if Codex has no login at all. */
export const readAccount = Effect.fnUntraced(function* (
  client: Client,
  program: Program,
): Effect.fn.Return<Account, RunnerError> {
  const config = yield* configOf(client, program)
  const { account, requiresOpenaiAuth } = yield* Effect.mapError(client.call("account/read", {}), crashed)
  const provider = Predicate.isString(config.model_provider) ? config.model_provider : "openai"
  const variable = table(table(config.model_providers)[provider]).env_key
  if (Predicate.isString(variable))
    return program.env[variable]
      ? { config, login: `with ${variable}`, advice: `Put a valid ${variable} in ${SETTING}.` }
      : yield* waitsForPerson(
          `Codex needs ${variable}, and a key in your shell does not reach c3. Put it in ${SETTING}.`,
        )
  if (!requiresOpenaiAuth)
    return {
      config,
      login: `through ${provider}`,
      advice: `Check the provider "${provider}" in Codex's config.toml.`,
    }
  if (!account) return yield* waitsForPerson(`Codex is not logged in. ${LOG_IN}`)
  return account.type === "apiKey"
    ? { config, login: "with an API key", advice: `The key was refused. ${LOG_IN} --with-api-key` }
    : { config, login: "with an account", advice: LOG_IN }
})

export const checkLogin: NonNullable<Runner["checkLogin"]> = Effect.fnUntraced(function* (program) {
  const { client } = yield* startServer(program)
  return `Logged in ${(yield* readAccount(client, program)).login}.`
})

/** What a new conversation would get. A resumed one keeps the model that it last had, unless it is given this. */
export const defaultModel = (
  client: Client,
  { model }: Table,
): Effect.Effect<string | undefined, RunnerError> =>
  Predicate.isString(model)
    ? Effect.succeed(model)
    : Effect.mapBoth(catalogOf(client), {
        onFailure: crashed,
        onSuccess: (all) => all.find(({ isDefault }) => isDefault)?.model,
      })

export const models: NonNullable<Runner["models"]> = Effect.fnUntraced(function* (program) {
  const { client } = yield* startServer(program)
  const { model: own, model_provider: provider } = yield* configOf(client, program)
  const all = yield* Effect.mapError(catalogOf(client), crashed)
  const listed = choicesIn(all, own)
  // The list holds only the models that Codex recommends.
  const isUnlisted =
    (provider ?? "openai") === "openai"
      ? (name: string) => /^(gpt-|o\d|codex-)\S*$/.test(name)
      : looksLikeModelId
  return {
    listed,
    accepts: (name) => name === own || all.some(({ model }) => model === name) || isUnlisted(name),
  }
})

const readReset = (client: Client): Effect.Effect<number | undefined> =>
  client.call("account/rateLimits/read", {}).pipe(
    Effect.map((it) => resetOf(it.rateLimits, ...Object.values(it.rateLimitsByLimitId ?? {}))),
    Effect.orElseSucceed(() => undefined),
  )

/** The login, the bill or the usage limit that failed a turn, if one did. */
export const problemOf = Effect.fnUntraced(function* (client: Client, { advice }: Account, { error }: Turn) {
  if (!error) return undefined
  const [fault, { message }] = [accountFault(error), error]
  if (fault === "login") return waitsForPerson(`Codex cannot use its login (${message}). ${advice}`)
  if (fault === "billing")
    return waitsForPerson(
      `Codex cannot use its account (${message}). Add credit or raise the spending limit in its billing settings.`,
    )
  if (fault !== "limit") return undefined
  const resetsAt = resetOf(client.limits()) ?? (yield* readReset(client))
  return new RunnerError({ reason: "usage-limit", message, resetsAt })
})
