// The ops `attach`, `release`, `list_topics` and `recover_session`.
import { mayRead } from "@c3/core/inbound/Delivery"
import { InboxRepo } from "@c3/core/inbound/InboxRepo"
import type { Route } from "@c3/core/ports/Route"
import { Routes, sameName } from "@c3/core/routes/Routes"
import { Attach, type AttachResult } from "@c3/core/turns/Attach"
import { Claims } from "@c3/core/turns/Claims"
import { SessionHub } from "@c3/core/turns/SessionHub"
import { refuse } from "@c3/util/Refusal"
import { Effect, Schema } from "effect"
import { basename } from "node:path"
import { toSummary } from "./Inbound.ts"
import { always, type Answer, type Answering, field, type Ops, type Peer, withFields } from "./Peer.ts"
import * as Topics from "./Topics.ts"

const PREVIEWS = 3

const Request = Schema.Struct({
  ...Topics.topicFields,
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

const reachableTopics = Effect.map(Routes, (routes) =>
  routes.all().filter(({ kind, unreachable }) => kind === "topic" && unreachable === null),
)

const addressAndBacklog = Effect.fnUntraced(function* ({ session }: Peer, route: Route) {
  const inbox = yield* InboxRepo
  const queued = yield* inbox.countQueued(route.id)
  const oldest = (yield* inbox.list(route.id, "queued", PREVIEWS)).filter((row) => mayRead(session, row))
  const backlog = queued > 0 && { queued_count: queued, queued_summary: oldest.map(toSummary) }
  return { ...(yield* Topics.addressOf(route)), ...backlog }
})

/** Topic ids repeat across groups, so a `chat_id` must agree with the group, or else it picks one. */
const groupFor = Effect.fnUntraced(function* ({ group, chat_id: chat, topic_id: thread }: Request) {
  if (chat === 0 || thread === 0) return group || undefined
  const found = (yield* Topics.allGroups).find(
    (it) => it.chat === chat && (!group || sameName(it.name, group)),
  )
  if (found) return found.name
  return yield* refuse(
    `chat_id ${chat} is not ${group ? `the group "${group}"` : "a paired group"}. Attach by name.`,
  )
})

const toAttachRequest = Effect.fnUntraced(function* (request: Request) {
  const { name, target, channel, steal, replay } = request
  if (yield* Topics.isUnknownChannel(channel)) return yield* refuse(`c3 has no channel named "${channel}".`)
  const expr = sameName(request.expr, Topics.DEFAULT_CHANNEL) ? "" : request.expr
  // A target of "dm" may mean a topic of that name, unless it comes with `steal` or `replay`.
  const vagueDm = sameName(target, "dm") && !steal && !replay
  if (channel && channel !== Topics.DEFAULT_CHANNEL) return { expr: channel, steal, replay }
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

const toCreate = (name: string, group: string): object => ({
  action: "create",
  channel: Topics.DEFAULT_CHANNEL,
  group,
  name,
})

type Proposal = Exclude<AttachResult, { kind: "attached" }>

const toProposal = Effect.fnUntraced(function* (result: Proposal, cwd: string) {
  if (result.kind === "create") return toCreate(result.name, result.group)
  if (result.kind === "pick_topic") {
    const all = yield* Topics.allGroups
    const group = (all.find(({ isDefault }) => isDefault) ?? all[0])?.name ?? ""
    const suggestions: Array<object> = []
    for (const { route, reason } of result.suggestions)
      suggestions.push({ kind: "attach_existing", reason, ...(yield* Topics.topicOf(route)) })
    if (result.create) suggestions.push({ kind: "create", name: result.create, group })
    const shown = new Set(result.suggestions.map(({ route }) => route))
    const has_more = (yield* reachableTopics).some((route) => !shown.has(route))
    return { ...toCreate("", group), action: result.kind, project: basename(cwd), has_more, suggestions }
  }
  const existing = yield* Topics.topicOf(result.route)
  return {
    action: result.kind,
    channel: existing.channel,
    group: existing.group ?? "",
    name: existing.name,
    existing: result.route.kind === "topic" ? existing : undefined,
    ...(result.kind === "use_existing_other_group" && { alternative: toCreate(result.name, result.group) }),
    ...(result.kind === "force_steal" && { holder: Topics.toHolder(result.holder) }),
  }
})

const notAttached = (status: string, err: string): Answer => ({ ok: false, status, err })

const attach = Effect.fnUntraced(function* (peer: Peer, request: Request) {
  if (request.policy_rejected)
    return notAttached("policy_rejected", "The host's policy refused the call. Allow it there.")
  if (!(yield* Topics.isSetUp))
    return notAttached("no_topics_configured", "c3 is not set up yet. Run: c3 setup")
  const result = yield* (yield* Attach).attach(peer.session, yield* toAttachRequest(request), peer.callKey())
  if (result.kind !== "attached") {
    const proposal = yield* toProposal(result, request.cwd || peer.session.info.cwd)
    return { ok: false, needs_confirmation: true, proposal }
  }
  const capabilities = Topics.manifestOf(result.route.channel)
  return { ok: true, status: "ok", ...(yield* addressAndBacklog(peer, result.route)), capabilities }
})

export const makeAttaching = Effect.fnUntraced(function* (peer: Peer) {
  const claims = yield* Claims
  const hub = yield* SessionHub
  const { session } = peer
  const answered = yield* Effect.makeLatch(true)
  let routeBefore = session.route
  let hasRecovered = false

  /** Sends the answer to a request that may claim a route, ahead of that route's first push. */
  const claiming = (op: string, claim: Answering): Answering => {
    routeBefore = session.route
    answered.unsafeClose()
    return Effect.zipRight(hub.sweep, claim).pipe(
      Effect.map((answer) => void peer.send({ op, ...answer })),
      Effect.ensuring(answered.open),
    )
  }

  const recover = Effect.fnUntraced(function* ({ stable_session_id: conversation }: typeof Recover.Type) {
    if (hasRecovered) return yield* refuse("recover_session may be sent only once on a connection.")
    hasRecovered = true
    const wasAttached = session.route !== null
    yield* peer.report({ _tag: "Identified", conversation })
    if (wasAttached || session.route === null) return { recovered: false }
    return { recovered: true, ...(yield* addressAndBacklog(peer, (yield* Routes).get(session.route))) }
  })

  const ops: Ops = {
    attach: {
      run: withFields(Request, (request) => claiming("attached", attach(peer, request))),
      answer: { op: "attached", failure: (err) => ({ ok: false, err }) },
      slow: ({ steal }) => steal === true,
      needsSameVersion: always,
    },
    recover_session: {
      run: withFields(Recover, (request) => claiming("recover_session_result", recover(request))),
      answer: { op: "recover_session_result", failure: (err) => ({ recovered: false, err }) },
      needsSameVersion: always,
    },
    release: { run: () => claims.detach(session), needsSameVersion: always },
    list_topics: {
      run: Effect.fnUntraced(function* () {
        yield* hub.sweep
        return { topics: yield* Effect.forEach(yield* reachableTopics, Topics.topicOf) }
      }),
      answer: { op: "topics_list", failure: (err) => ({ topics: [], err }) },
    },
  }

  /** Returns once the adapter has been told of the route that it holds. */
  const told = Effect.suspend(() => (session.route === routeBefore ? Effect.void : answered.await))
  return { ops, told }
})
