import { type GrantEnd, MAX_OPEN_PER_OWNER } from "@c3/core/ports/Prompt"
import type { SessionState } from "@c3/core/ports/SessionState"
import type { PromptRow } from "@c3/core/prompts/PromptRepo"
import { Prompts } from "@c3/core/prompts/Prompts"
import { Config } from "@c3/core/runtime/Config"
import { section } from "@c3/core/runtime/ConfigKeys"
import { endpoint, Endpoints } from "@c3/core/runtime/Endpoints"
import { Hooks } from "@c3/core/runtime/Hooks"
import { Paths } from "@c3/core/runtime/Paths"
import { makeWorkers, type Next } from "@c3/core/runtime/Workers"
import { Sessions } from "@c3/core/sessions/Sessions"
import { readText } from "@c3/util/JsonFile"
import { randomId } from "@c3/util/RandomId"
import { Clock, Deferred, Duration, Effect, Predicate, Schema } from "effect"
import { isDeepStrictEqual } from "node:util"
import { keyFile } from "../install/Marketplace.ts"

/** Zero means the default, and a value out of range is clamped. */
const bounded = (fallback: number, least: number, most: number) =>
  Schema.optionalWith(
    Schema.transform(Schema.Number, Schema.Number, {
      decode: (value) => Math.min(Math.max(Math.floor(value || fallback), least), most),
      encode: (value) => value,
    }),
    { default: () => fallback },
  )

const Settings = Schema.Struct({
  enabled: Schema.optionalWith(Schema.Boolean, { default: () => false }),
  wait_seconds: bounded(300, 30, 300),
  grant_ttl_seconds: bounded(120, 30, 120),
  max_pending: bounded(5, 1, MAX_OPEN_PER_OWNER),
})

export const autoModeSection = section(
  Schema.Struct({ auto_mode_approval: Schema.optionalWith(Settings, { default: () => Settings.make({}) }) }),
)

const Text = Schema.optional(Schema.String)

/** Everything that a retry must share with the call that was denied. */
const Call = Schema.Struct({
  conversation: Schema.String,
  agent: Text,
  cwd: Schema.String,
  tool: Schema.String,
  input: Schema.Unknown,
})
const attempt = { pid: Schema.Number, call: Call, callId: Schema.String }

const Denied = endpoint(
  "claude-mod-denied",
  Schema.Struct({ ...attempt, reason: Schema.String, agentType: Text }),
  Schema.Struct({ grant: Text, key: Text }),
)
const AwaitGrant = endpoint(
  "claude-mod-await-grant",
  Schema.Struct({ grant: Schema.String }),
  Schema.Struct({ armed: Schema.Boolean, key: Text }),
)
const UseGrant = endpoint(
  "claude-mod-use-grant",
  // `reason` is there if the classifier has denied this call too.
  Schema.Struct({ ...attempt, reason: Text, grants: Schema.Array(Schema.String) }),
  Schema.Struct({ allow: Schema.Boolean, armed: Schema.Array(Schema.String), key: Text }),
)

/** A verdict of the classifier, other than its one hard rule. An outage or a settings rule reads otherwise. */
export const mayOverrule = (reason: string): boolean =>
  (reason === "Blocked by classifier" || /^\[[^\]]+\]/.test(reason)) &&
  !/\[\s*data exfiltration/i.test(reason)

/** One denial, from its card to the end of its grant. Only memory holds it, so no grant outlives the broker. */
interface Denial {
  readonly call: typeof Call.Type
  readonly session: SessionState
  /** As they were at the denial. A change in any of them cancels. */
  readonly claim: Pick<SessionState, "port" | "route" | "conversation">
  readonly answered: Deferred.Deferred<void>
  cancelled?: true
  grant?: { readonly card: PromptRow; readonly expiresAt: number; usedBy?: string }
}

/** Serves the mod's calls about auto mode: a card for a denial, and one identical retry after Allow once. */
export const serveDenials = Effect.gen(function* () {
  const config = yield* Config
  const sessions = yield* Sessions
  const prompts = yield* Prompts
  const hooks = yield* Hooks
  const endpoints = yield* Endpoints
  const readKey = readText(keyFile(yield* Paths))
  const denials = new Map<string, Denial>()
  const settings = (): typeof Settings.Type => config.read(autoModeSection).auto_mode_approval

  const stands = ({ session, claim, cancelled }: Denial): boolean =>
    !cancelled &&
    settings().enabled &&
    session.port === claim.port &&
    session.route === claim.route &&
    session.conversation === claim.conversation

  const show = (card: PromptRow, grantEnd: GrantEnd): Effect.Effect<void> =>
    prompts.amend(card, { choice: "allow", grantEnd })

  const review = Effect.fnUntraced(function* (id: string): Effect.fn.Return<Next> {
    const now = yield* Clock.currentTimeMillis
    const denial = denials.get(id)
    if (!denial) return "idle"
    const { grant, session } = denial
    if (!grant) {
      if (!stands(denial)) yield* prompts.settle(session.info.id, ({ key }) => key === id, "cancelled")
      return "idle"
    }
    if (stands(denial) && now < grant.expiresAt) return Duration.millis(grant.expiresAt - now)
    denials.delete(id)
    if (grant.usedBy === undefined) yield* show(grant.card, stands(denial) ? "unused" : "cancelled")
    return "idle"
  })
  const workers = yield* makeWorkers("The auto-mode denial", review)

  const cancel = (id: string, denial: Denial): Effect.Effect<void> =>
    Effect.suspend(() => {
      denial.cancelled = true
      return workers.wake(id)
    })
  const cancelLapsed = (): Effect.Effect<unknown> =>
    denials.size === 0
      ? Effect.void
      : Effect.forEach(
          [...denials].filter(([, denial]) => !stands(denial)),
          ([id, denial]) => cancel(id, denial),
        )
  yield* hooks.on("routeChanged", cancelLapsed)
  yield* hooks.on("configChanged", cancelLapsed)
  yield* hooks.on("sessionEvent", ({ event }) => (event._tag === "Identified" ? cancelLapsed() : Effect.void))

  // A grant is armed only once its verdict is committed.
  yield* hooks.on(
    "promptClosed",
    Effect.fnUntraced(function* ({ prompt }) {
      const denial = denials.get(prompt.key)
      if (!denial) return
      const expiresAt = (yield* Clock.currentTimeMillis) + settings().grant_ttl_seconds * 1000
      if (prompt.verdict?.choice === "allow" && !prompt.closure) denial.grant = { card: prompt, expiresAt }
      else denials.delete(prompt.key)
      yield* Deferred.succeed(denial.answered, undefined)
      yield* workers.wake(prompt.key)
    }),
  )

  yield* hooks.on(
    "started",
    Effect.fnUntraced(function* () {
      const leftOver = Effect.map(prompts.withoutClosure("denial"), (cards) =>
        cards.filter(
          ({ key, verdict }) => !denials.has(key) && !(verdict?.choice === "allow" && verdict.grantEnd),
        ),
      )
      for (const { owner, id, state } of yield* leftOver)
        if (state !== "closed") yield* prompts.settle(owner, (prompt) => prompt.id === id, "cancelled")
      for (const card of yield* leftOver) if (card.verdict?.choice === "allow") yield* show(card, "cancelled")
    }),
  )

  /** Gives the id of the grant that the card offers, or nothing when the denial gets no card. */
  const offer = Effect.fnUntraced(function* ({
    pid,
    call,
    callId,
    reason,
    agentType,
  }: typeof Denied.input.Type) {
    const spent = [...denials.values()].find(({ grant }) => grant?.usedBy === callId)?.grant
    if (spent) return yield* Effect.as(show(spent.card, "blocked"), undefined)
    const answered = yield* Deferred.make<void>()
    const { enabled, wait_seconds, max_pending } = settings()
    const [session, twin] = sessions
      .all()
      .filter(({ info, port }) => port && info.host === "claude" && info.pid === pid)
    if (!enabled || !mayOverrule(reason) || !Predicate.isRecord(call.input) || !session || twin)
      return undefined
    const { port, route, conversation } = session
    const pending = [...denials.values()].filter(({ claim, grant }) => claim.route === route && !grant)
    if (route === null || pending.length >= max_pending) return undefined

    const id = randomId()
    const denial: Denial = { call, session, claim: { port, route, conversation }, answered }
    denials.set(id, denial)
    const request = {
      kind: "denial",
      tool: call.tool,
      input: JSON.stringify(call.input, null, 2),
      cwd: call.cwd,
      reason,
      ...(call.agent ? { asker: `subagent ${agentType ?? ""}`.trim() } : {}),
    } as const
    const forget = Effect.suspend(() => {
      denials.delete(id)
      return Deferred.succeed(answered, undefined)
    })
    yield* prompts
      .open(
        {
          owner: session.info.id,
          key: id,
          route,
          request,
          expiresAfter: Duration.seconds(wait_seconds),
          outlivesTurn: !!call.agent,
        },
        (outcome) => (typeof outcome === "string" ? forget : Effect.succeed(true)),
      )
      .pipe(Effect.onError(() => forget))
    return id
  })

  const awaitGrant = Effect.fnUntraced(function* (id: string) {
    const denial = denials.get(id)
    if (!denial) return false
    yield* Effect.onInterrupt(Deferred.await(denial.answered), () => cancel(id, denial))
    return denial.grant !== undefined && stands(denial)
  })

  const use = Effect.fnUntraced(function* ({
    pid,
    call,
    callId,
    reason,
    grants,
  }: typeof UseGrant.input.Type) {
    const now = yield* Clock.currentTimeMillis
    const armed = grants.flatMap((id) => {
      const denial = denials.get(id)
      const grant = denial?.grant
      const live = grant && grant.usedBy === undefined && now < grant.expiresAt && stands(denial)
      return live && denial.session.info.pid === pid ? [{ id, grant, call: denial.call }] : []
    })
    const match = armed.find((it) => isDeepStrictEqual(it.call, call))
    const allow = match !== undefined && (reason === undefined || mayOverrule(reason))
    if (match) {
      match.grant.usedBy = callId
      yield* show(match.grant.card, allow ? "used" : "blocked")
    }
    return { allow, armed: armed.flatMap((it) => (it === match ? [] : [it.id])) }
  })

  yield* endpoints.serve(Denied, (request) => Effect.all({ key: readKey, grant: offer(request) }))
  yield* endpoints.serve(AwaitGrant, ({ grant }) => Effect.all({ key: readKey, armed: awaitGrant(grant) }))
  yield* endpoints.serve(UseGrant, (request) =>
    Effect.zipWith(readKey, use(request), (key, answer) => ({ key, ...answer })),
  )
})
