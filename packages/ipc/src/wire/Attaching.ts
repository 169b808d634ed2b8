import { mayRead } from "@c3/core/inbound/Delivery"
import { Inbox } from "@c3/core/inbound/Inbox"
import type { Route } from "@c3/core/ports/Route"
import { Routes, sameName } from "@c3/core/routes/Routes"
import { Attach, type AttachRequest, type AttachResult } from "@c3/core/turns/Attach"
import { Claims } from "@c3/core/turns/Claims"
import { SessionHub } from "@c3/core/turns/SessionHub"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect, Schema } from "effect"
import { basename } from "node:path"
import { toSummary } from "./Inbound.ts"
import { manifestOf } from "./Manifest.ts"
import { always, type Answer, field, type Ops, type Peer, withFields } from "./Peer.ts"
import { DEFAULT_CHANNEL, makePlaces, placeFields, toHolder } from "./Places.ts"

const PREVIEWS = 3

const Request = Schema.Struct({
  ...placeFields,
  expr: field.text,
  cwd: field.text,
  chat_id: field.integer,
  create: field.flag,
  steal: field.flag,
  replay: field.flag,
  policy_rejected: field.flag,
})
type Request = typeof Request.Type

const Recover = Schema.Struct({ stable_session_id: field.id })

/** `attach`, `release`, `list_topics` and `recover_session`. */
export const makeAttaching = Effect.fnUntraced(function* (peer: Peer) {
  const attach = yield* Attach
  const claims = yield* Claims
  const hub = yield* SessionHub
  const inbox = yield* Inbox
  const routes = yield* Routes
  const { place, topic, groups, hasChannel, isSetUp } = yield* makePlaces
  const { session } = peer
  const answered = yield* Effect.makeLatch(true)
  let routeBefore = session.route
  let hasRecovered = false

  /** Sends the answer to a request that may claim a route, ahead of that route's first push. */
  const claiming = (op: string, claim: Effect.Effect<Answer, Refusal>): Effect.Effect<void, Refusal> => {
    routeBefore = session.route
    answered.unsafeClose()
    return Effect.zipRight(hub.sweep, claim).pipe(
      Effect.map((answer) => void peer.send({ op, ...answer })),
      Effect.ensuring(answered.open),
    )
  }

  const placeAndBacklog = Effect.fnUntraced(function* (route: Route) {
    const queued = yield* inbox.countQueued(route.id)
    const oldest = (yield* inbox.list(route.id, "queued", PREVIEWS)).filter((row) => mayRead(session, row))
    return {
      ...(yield* place(route)),
      ...(queued > 0 && { queued_count: queued, queued_summary: oldest.map(toSummary) }),
    }
  })

  /** Topic ids repeat across groups, so a `chat_id` must agree with the group, or else it picks one. */
  const groupFor = Effect.fnUntraced(function* ({ group, chat_id: chat, topic_id: thread }: Request) {
    if (chat === 0 || thread === 0) return group || undefined
    const found = (yield* groups).find((it) => it.chat === chat && (!group || sameName(it.name, group)))
    if (found) return found.name
    return yield* refuse(
      `chat_id ${chat} is not ${group ? `the group "${group}"` : "a paired group"}. Attach by name.`,
    )
  })

  const translate = Effect.fnUntraced(function* (request: Request): Effect.fn.Return<AttachRequest, Refusal> {
    const { name, target, channel, steal, replay } = request
    if (channel && !hasChannel(channel)) return yield* refuse(`c3 has no channel named "${channel}".`)
    const expr = sameName(request.expr, DEFAULT_CHANNEL) ? "" : request.expr
    // On this wire only `steal` or a replay says that "dm" is not the topic of that name.
    const vagueDm = sameName(target, "dm") && !steal && !replay
    if (channel && channel !== DEFAULT_CHANNEL) return { expr: channel, steal, replay }
    return {
      expr: vagueDm ? target : expr,
      target: vagueDm ? undefined : target,
      name: vagueDm ? undefined : name || undefined,
      topicId: request.topic_id || undefined,
      group: yield* groupFor(request),
      cwd: request.cwd || undefined,
      create: request.create || undefined,
      steal,
      replay,
    }
  })

  const propose = Effect.fnUntraced(function* (
    result: Exclude<AttachResult, { kind: "attached" }>,
    cwd: string,
  ): Effect.fn.Return<object> {
    const create = (name: string, group: string): object => ({
      action: "create",
      channel: DEFAULT_CHANNEL,
      group,
      name,
    })
    if (result.kind === "create") return create(result.name, result.group)
    if (result.kind === "pick_topic") {
      const all = yield* groups
      const group = (all.find(({ isDefault }) => isDefault) ?? all[0])?.name ?? ""
      const existing = yield* Effect.forEach(result.suggestions, ({ route, reason }) =>
        Effect.map(topic(route), (fields) => ({
          kind: "attach_existing",
          reason,
          ...fields,
        })),
      )
      const shown = new Set(result.suggestions.map(({ route }) => route))
      return {
        ...create("", group),
        action: result.kind,
        project: basename(cwd),
        has_more: topics().some((route) => !shown.has(route)),
        suggestions: [
          ...existing,
          ...(result.create ? [{ kind: "create", name: result.create, group }] : []),
        ],
      }
    }
    const existing = yield* topic(result.route)
    return {
      action: result.kind,
      channel: existing.channel,
      group: existing.group ?? "",
      name: existing.name,
      existing: result.route.kind === "topic" ? existing : undefined,
      ...(result.kind === "use_existing_other_group" && { alternative: create(result.name, result.group) }),
      ...(result.kind === "force_steal" && { holder: toHolder(result.holder) }),
    }
  })

  const answerAttach = Effect.fnUntraced(function* (request: Request): Effect.fn.Return<Answer, Refusal> {
    if (request.policy_rejected)
      return {
        ok: false,
        status: "policy_rejected",
        err: "The host's policy refused the call. Allow it there.",
      }
    if (!(yield* isSetUp))
      return { ok: false, status: "no_topics_configured", err: "c3 is not set up yet. Run: c3 setup" }
    const result = yield* attach.attach(session, yield* translate(request), peer.callKey())
    if (result.kind !== "attached")
      return {
        ok: false,
        needs_confirmation: true,
        proposal: yield* propose(result, request.cwd || session.info.cwd),
      }
    const capabilities = manifestOf(result.route.channel)
    return { ok: true, status: "ok", ...(yield* placeAndBacklog(result.route)), capabilities }
  })

  const recover = Effect.fnUntraced(function* (conversation: string): Effect.fn.Return<Answer, Refusal> {
    if (hasRecovered) return yield* refuse("recover_session may be sent only once on a connection.")
    hasRecovered = true
    const wasAttached = session.route !== null
    yield* peer.report({ _tag: "Identified", conversation })
    if (wasAttached || session.route === null) return { recovered: false }
    return { recovered: true, ...(yield* placeAndBacklog(routes.get(session.route))) }
  })

  const topics = (): ReadonlyArray<Route> =>
    routes.all().filter(({ kind, unreachable }) => kind === "topic" && unreachable === null)

  const ops: Ops = {
    attach: {
      run: withFields(Request, (request) => claiming("attached", answerAttach(request))),
      answer: { op: "attached", failure: (err) => ({ ok: false, err }) },
      slow: ({ steal }) => steal === true,
      needsSameVersion: always,
    },
    recover_session: {
      run: withFields(Recover, ({ stable_session_id: id }) =>
        claiming("recover_session_result", recover(id)),
      ),
      answer: { op: "recover_session_result", failure: (err) => ({ recovered: false, err }) },
      needsSameVersion: always,
    },
    release: { run: () => claims.detach(session), needsSameVersion: always },
    list_topics: {
      run: Effect.fnUntraced(function* () {
        yield* hub.sweep
        return { topics: yield* Effect.forEach(topics(), topic) }
      }),
      answer: { op: "topics_list", failure: (err) => ({ topics: [], err }) },
    },
  }

  /** Returns once the adapter has been told of the route that it holds. */
  const told = Effect.suspend(() => (session.route === routeBefore ? Effect.void : answered.await))
  return { ops, told }
})
