// Lets an operator overrule auto mode: a card for a denied call, and one identical retry after Allow once.
import { HostLink, type ShowEnd } from "@c3/core/ports/HostLink"
import { MAX_OPEN_PER_OWNER } from "@c3/core/ports/Prompt"
import type { SessionState } from "@c3/core/ports/SessionState"
import { Config } from "@c3/core/runtime/Config"
import { group, key, section } from "@c3/core/runtime/ConfigKeys"
import { Hooks } from "@c3/core/runtime/Hooks"
import { operation } from "@c3/core/runtime/Operation"
import { makeWorkers, type Next } from "@c3/core/runtime/Workers"
import { randomId } from "@c3/util/RandomId"
import { Clock, Context, Duration, Effect, Layer, Predicate, Schema } from "effect"
import { isDeepStrictEqual } from "node:util"
import { readKey } from "./Mods.ts"

const bounded = (fallback: number, [least, most]: [number, number], description: string) => {
  const decode = (value: number): number => Math.min(Math.max(Math.floor(value || fallback), least), most)
  const clamped = Schema.transform(Schema.Number, Schema.Number, { decode, encode: (value) => value })
  return key(clamped, fallback, `${description} Clamped to ${least}–${most}; 0 means the default.`)
}

const auto_mode_approval = group({
  enabled: key(
    Schema.Boolean,
    false,
    "Lets an operator tap Allow once on a call that Claude Code's auto mode denied. Everyone in the topic sees the call's input.",
  ),
  wait_seconds: bounded(300, [30, 300], "How long a denied call waits for a tap. Esc ends the wait."),
  grant_ttl_seconds: bounded(120, [30, 120], "How long an approval waits for the model to retry the call."),
  max_pending: bounded(
    5,
    [1, MAX_OPEN_PER_OWNER],
    "Past this many open cards in a topic, a denial gets none.",
  ),
})
export const autoModeSection = section(Schema.Struct({ auto_mode_approval }))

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

const Denied = Schema.Struct({ ...attempt, reason: Schema.String, agentType: Text })
/** `reason` is there if the classifier has denied this call too. */
const Retry = Schema.Struct({ ...attempt, reason: Text, grants: Schema.Array(Schema.String) })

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
  readonly answered: Effect.Latch
  cancelled?: true
  grant?: { readonly show: ShowEnd; readonly expiresAt: number; usedBy?: string }
}

const makeDenials = Effect.gen(function* () {
  const [config, link, hooks] = yield* Effect.all([Config, HostLink, Hooks])
  const denials = new Map<string, Denial>()
  const settings = () => config.read(autoModeSection).auto_mode_approval

  const isValid = ({ session, claim, cancelled }: Denial): boolean =>
    !cancelled &&
    settings().enabled &&
    session.port === claim.port &&
    session.route === claim.route &&
    session.conversation === claim.conversation

  const review = Effect.fnUntraced(function* (id: string): Effect.fn.Return<Next> {
    const now = yield* Clock.currentTimeMillis
    const denial = denials.get(id)
    if (!denial) return "idle"
    const { grant, session } = denial
    if (!grant) {
      if (!isValid(denial)) yield* link.closePrompts(session.info.id, (it) => it === id, "cancelled")
      return "idle"
    }
    if (isValid(denial) && now < grant.expiresAt) return Duration.millis(grant.expiresAt - now)
    denials.delete(id)
    if (grant.usedBy === undefined) yield* grant.show(isValid(denial) ? "unused" : "cancelled")
    return "idle"
  })
  const workers = yield* makeWorkers("The auto-mode denial", review)

  const cancel = (id: string, denial: Denial): Effect.Effect<void> =>
    Effect.suspend(() => {
      denial.cancelled = true
      return workers.wake(id)
    })
  const cancelInvalid = (): Effect.Effect<unknown> =>
    denials.size === 0
      ? Effect.void
      : Effect.forEach(
          [...denials].filter(([, denial]) => !isValid(denial)),
          ([id, denial]) => cancel(id, denial),
        )
  yield* hooks.on("routeChanged", cancelInvalid)
  yield* hooks.on("configChanged", cancelInvalid)
  yield* hooks.on("sessionEvent", ({ event }) =>
    event._tag === "Identified" ? cancelInvalid() : Effect.void,
  )

  /** Returns the id of the grant that the card offers, or nothing when the denial gets no card. */
  const offer = Effect.fnUntraced(function* ({ pid, call, callId, reason, agentType }: typeof Denied.Type) {
    const spent = [...denials.values()].find(({ grant }) => grant?.usedBy === callId)?.grant
    if (spent) return yield* Effect.as(spent.show("blocked"), undefined)
    const { enabled, wait_seconds, max_pending } = settings()
    const [session, twin] = link.sessions("claude").filter(({ info, port }) => port && info.pid === pid)
    if (!enabled || !mayOverrule(reason) || !Predicate.isRecord(call.input) || !session || twin)
      return undefined
    const { port, route, conversation } = session
    const pending = [...denials.values()].filter(({ claim, grant }) => claim.route === route && !grant)
    if (route === null || pending.length >= max_pending) return undefined

    const [id, answered] = [randomId(), Effect.unsafeMakeLatch()]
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
    const expiresAfter = Duration.seconds(wait_seconds)
    yield* link.denials.open(
      { owner: session.info.id, key: id, route, request, expiresAfter, outlivesTurn: !!call.agent },
      Effect.fnUntraced(function* (show) {
        const expiresAt = (yield* Clock.currentTimeMillis) + settings().grant_ttl_seconds * 1000
        if (show) denial.grant = { show, expiresAt }
        else denials.delete(id)
        yield* Effect.zipRight(answered.open, workers.wake(id))
      }),
    )
    return id
  })

  const awaitGrant = Effect.fnUntraced(function* (id: string) {
    const denial = denials.get(id)
    if (!denial) return false
    yield* Effect.onInterrupt(denial.answered.await, () => cancel(id, denial))
    return denial.grant !== undefined && isValid(denial)
  })

  const use = Effect.fnUntraced(function* ({ pid, call, callId, reason, grants }: typeof Retry.Type) {
    const now = yield* Clock.currentTimeMillis
    const armed = grants.flatMap((id) => {
      const denial = denials.get(id)
      const grant = denial?.grant
      const live = grant && grant.usedBy === undefined && now < grant.expiresAt && isValid(denial)
      return live && denial.session.info.pid === pid ? [{ id, grant, call: denial.call }] : []
    })
    const match = armed.find((it) => isDeepStrictEqual(it.call, call))
    const allow = match !== undefined && (reason === undefined || mayOverrule(reason))
    if (match) {
      match.grant.usedBy = callId
      yield* match.grant.show(allow ? "used" : "blocked")
    }
    return { allow, armed: armed.flatMap((it) => (it === match ? [] : [it.id])) }
  })

  return { offer, awaitGrant, use, recover: link.denials.keepOnly((id) => denials.has(id)) }
})

export class Denials extends Context.Tag("c3/hosts/claude/Denials")<
  Denials,
  Effect.Effect.Success<typeof makeDenials>
>() {
  static readonly layer = Layer.scoped(Denials, makeDenials)
}

export const denialOperations = [
  operation({
    name: "claude-mod-denied",
    input: Denied,
    output: Schema.Struct({ grant: Text, key: Text }),
    run: (denied) =>
      Effect.flatMap(Denials, ({ offer }) => Effect.all({ key: readKey, grant: offer(denied) })),
  }),
  operation({
    name: "claude-mod-await-grant",
    input: Schema.Struct({ grant: Schema.String }),
    output: Schema.Struct({ armed: Schema.Boolean, key: Text }),
    run: ({ grant }) =>
      Effect.flatMap(Denials, (it) => Effect.all({ key: readKey, armed: it.awaitGrant(grant) })),
  }),
  operation({
    name: "claude-mod-use-grant",
    input: Retry,
    output: Schema.Struct({ allow: Schema.Boolean, armed: Schema.Array(Schema.String), key: Text }),
    run: Effect.fnUntraced(function* (retry) {
      return { key: yield* readKey, ...(yield* (yield* Denials).use(retry)) }
    }),
  }),
]
