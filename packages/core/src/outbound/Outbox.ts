import { refuse, type Refusal } from "@c3/util/Refusal"
import { count } from "@c3/util/Text"
// Durable messages to people: what is due, what was sent, and how long each is kept.
import { Clock, Context, Duration, Effect, Either, Layer } from "effect"
import { PRIORITIES, type Priority } from "../ports/Channel.ts"
import { bold, type Button, code, type Content, plainText, say } from "../ports/Content.ts"
import type { Route } from "../ports/Route.ts"
import type { SessionInfo } from "../ports/Session.ts"
import { Routes } from "../routes/Routes.ts"
import { Hooks } from "../runtime/Hooks.ts"
import { Store } from "../store/Store.ts"
import { Channels } from "./Channels.ts"
import type { Prepared } from "./FilteredChannel.ts"
import { countDue, type DueCount, stillStored } from "./OutboxRepo.ts"
import { CRASHED, laneFor, makeSender, type OutboxRow } from "./OutboxSender.ts"
import { mask } from "./secrets/Masking.ts"
import { Secrets } from "./secrets/Secrets.ts"

declare module "../runtime/Hooks.ts" {
  interface HookEvents {
    /** An agent's answer has been committed. `row` is its last outbox row, and secrets are masked. */
    readonly answerPosted: { readonly route: Route; readonly markdown: string; readonly row: number }
    /** A session's own words are being committed, in these rows. Listeners run inside that transaction. */
    readonly sessionPosted: {
      readonly from: Author
      readonly route: number
      readonly content: Content
      readonly rows: ReadonlyArray<number>
    }
    /** A message has been sent with these copies from `Uploads`. */
    readonly filesSent: { readonly paths: ReadonlyArray<string> }
  }
}

export type Author = Pick<SessionInfo, "id" | "label" | "cwd" | "subject">

export interface PostOptions {
  readonly priority: Priority
  readonly replyTo?: number | undefined
  /** Whether the phone buzzes. By default cards and answers do. */
  readonly alert?: boolean
  /** Only what an agent wrote may be edited by one, so that no agent can rewrite a card. */
  readonly byAgent?: boolean
  /** The session that wrote it. The local pictures that its Markdown points at follow the text. */
  readonly from?: Author | undefined
}

/** The rows of one post, one per message. `last` carries the buttons. */
export interface Posted {
  readonly ids: ReadonlyArray<number>
  readonly last: number
}

type Controls = Pick<Content, "buttons" | "poll">

export interface SentMessage extends Controls {
  readonly id: number
  readonly route: Route
  readonly messageId: number
  readonly byAgent: boolean
  readonly storedAt: number
  /** Goes up with each edit that has arrived. */
  readonly revision: number
  /** What it says with only c3's own secrets masked, if it hides more than that. */
  readonly unmasked: Content | undefined
}

export const POSTED_TWICE = say("This card was posted twice. The other copy shows how it ended.")

const KEEP_SENT = Duration.days(7)
const KEEP_SENT_ROWS = 20_000
const KEEP_TRYING = Duration.days(90)
const TOO_OLD = "it could not be sent for 90 days"
const KEEP_FAILED = Duration.days(90)

/** Durable messages to people. Every method joins the caller's transaction, apart from `delivered`. */
export class Outbox extends Context.Tag("c3/core/Outbox")<
  Outbox,
  {
    /** Commits the message and returns. Output for an unreachable route goes to the operator instead. */
    readonly post: (route: number, content: Content, options: PostOptions) => Effect.Effect<Posted>
    /** Changes a message whether or not it has been sent. Revisions that pile up are merged into one edit. */
    readonly revise: (id: number, content: Content) => Effect.Effect<void>
    /**
     * Takes the buttons that show this subject, in any version but `keepVersion`, off every message, sent or not.
     * The text and the other buttons stay.
     */
    readonly retireButtons: (subject: string, keepVersion?: string) => Effect.Effect<void>
    /** The row turns out to have arrived as this message, though its send has not been confirmed. */
    readonly adopt: (id: number, messageId: number) => Effect.Effect<void>
    /** Overwrites a message of ours that has no row, such as the twin of a repeated send. */
    readonly overwrite: (route: number, messageId: number, content: Content) => Effect.Effect<void>
    /** Waits until the row's latest revision is out, and gives its message id. */
    readonly delivered: (id: number) => Effect.Effect<number, Refusal>
    readonly sentAs: (id: number) => Effect.Effect<SentMessage | undefined>
    readonly findSent: (
      channel: string,
      chat: number,
      messageId: number,
    ) => Effect.Effect<SentMessage | undefined>
    /** Rows that are still due or were given up, oldest first. */
    readonly unsent: Effect.Effect<ReadonlyArray<OutboxRow>>
    /** How many rows are due in each of a channel's routes that has any. */
    readonly countDue: (channel: string) => Effect.Effect<ReadonlyArray<DueCount>>
    /** Those of these rows that retention has not deleted. */
    readonly stillStored: (ids: ReadonlyArray<number>) => Effect.Effect<ReadonlyArray<number>>
    /** Sends what the last run left due. */
    readonly recover: Effect.Effect<void>
    readonly idle: Effect.Effect<void>
  }
>() {
  static readonly layer = Layer.scoped(
    Outbox,
    Effect.suspend(() => makeOutbox()),
  )
}

/** A part is the channel's own JSON, so the files that it uploads are those that it names. */
const filesIn = (part: string, { media = [] }: Content): string | null => {
  const paths = media.flatMap(({ source }) =>
    "path" in source && part.includes(JSON.stringify(source.path)) ? [source.path] : [],
  )
  return paths.length > 0 ? JSON.stringify(paths) : null
}

const controlsOf = ({ buttons, poll }: Controls): string | null =>
  buttons?.length || poll ? JSON.stringify({ buttons, poll }) : null

const withoutButtons = (holder: Controls, gone: ReadonlyArray<Button>): Controls => ({
  ...holder,
  buttons: (holder.buttons ?? [])
    .map((row) => row.filter(({ data }) => !gone.some((it) => it.data === data)))
    .filter((row) => row.length > 0),
})

const unmaskedOf = ({ unmasked }: Prepared): string | null => (unmasked ? JSON.stringify(unmasked) : null)

const notPosted = (reason: string): Content =>
  say(`⚠️ A message was not posted: ${reason}\nIt is kept: `, code("c3 queue export --unsent"))

const makeOutbox = Effect.fnUntraced(function* () {
  const { sql, transaction, afterCommit } = yield* Store
  const routes = yield* Routes
  const channels = yield* Channels
  const hooks = yield* Hooks
  const secrets = yield* Secrets
  const waiters = new Map<number, Set<Effect.Latch>>()
  const settled = (id: number): Effect.Effect<void> =>
    Effect.sync(() => waiters.get(id)?.forEach((latch) => latch.unsafeOpen()))

  /** Found without registering it, because a caller may be inside a transaction. */
  const fallbackFor = Effect.fnUntraced(function* (route: Route) {
    const place = yield* channels.of(route).operatorPlace
    const fallback = place && routes.find(place)
    return fallback?.unreachable === null && fallback.id !== route.id ? fallback : undefined
  })

  /** Text that crashes the channel's formatter goes as plain text. Undefined if even that crashes. */
  const prepare = Effect.fnUntraced(function* (route: Route, content: Content) {
    const first = Either.try(() => channels.prepare(route, content))
    if (Either.isRight(first)) return first.right
    yield* Effect.logError("Formatting a message crashed", first.left)
    const spans = content.spans.map((span) => ({ ...span, style: "plain" as const }))
    return Either.getOrUndefined(Either.try(() => channels.prepare(route, { ...content, spans })))
  })

  /** A notice that fails gets none of its own, which could fail in turn. */
  const gaveUp = Effect.fnUntraced(function* (row: OutboxRow, reason: string): Effect.fn.Return<void> {
    yield* Effect.logWarning(`Gave up on outbox row ${row.id}: ${reason}`)
    if (row.message_id !== null || row.priority > PRIORITIES.indexOf("answer")) return
    yield* post(row.route, notPosted(reason), { priority: "notice", alert: true })
  })

  const setAside = Effect.fnUntraced(function* (route: Route, content: Content, options: PostOptions) {
    const rows = yield* sql<OutboxRow>`
      insert into outbox (route, priority, by_agent, silent, part, stored_at, failure)
      values (${route.id}, ${PRIORITIES.indexOf(options.priority)}, ${options.byAgent ? 1 : 0}, 0,
        ${JSON.stringify({ text: plainText(content), ...content })}, ${yield* Clock.currentTimeMillis}, ${CRASHED})
      returning *`
    const row = rows[0] as OutboxRow
    yield* gaveUp(row, CRASHED)
    return { ids: [row.id], last: row.id }
  })

  const post: Outbox["Type"]["post"] = Effect.fnUntraced(function* (
    routeId: number,
    content: Content,
    options: PostOptions,
  ) {
    const asked = routes.get(routeId)
    const fallback = asked.unreachable === null ? undefined : yield* fallbackFor(asked)
    const route = fallback ?? asked
    const spans = fallback
      ? [...say(bold(`For ${asked.name}:`), "\n").spans, ...content.spans]
      : content.spans
    const alert = options.alert ?? (options.priority === "card" || options.priority === "answer")
    const now = yield* Clock.currentTimeMillis
    const ids: Array<number> = []
    const prepared = yield* prepare(route, { ...content, spans })
    if (!prepared) return yield* setAside(route, content, options)
    // What an agent says before a card goes in the card's place, and must not pass what it said earlier.
    if (options.byAgent && options.priority === "card")
      yield* sql`
        update outbox indexed by outbox_due set priority = 0
        where sent_revision < revision and failure is null and message_id is null
          and route = ${route.id} and by_agent and files is null and priority = 1`
    for (const part of prepared.parts) {
      const [first, isLast] = [ids.length === 0, ids.length === prepared.parts.length - 1]
      const [row] = yield* sql<{ id: number }>`
        insert into outbox (route, first_part, priority, by_agent, silent, reply_to, part, stored_at, files, controls, unmasked)
        values (${route.id}, ${ids[0] ?? null}, ${PRIORITIES.indexOf(options.priority)},
          ${options.byAgent ? 1 : 0}, ${alert && first ? 0 : 1},
          ${first && !fallback ? (options.replyTo ?? null) : null}, ${part}, ${now},
          ${filesIn(part, prepared.shown)}, ${isLast ? controlsOf(content) : null}, ${isLast ? unmaskedOf(prepared) : null})
        returning id`
      if (row) ids.push(row.id)
    }
    yield* sender.wake(route, laneFor(PRIORITIES.indexOf(options.priority)))
    if (content.media) yield* sender.wake(route, "upload")
    const last = ids.at(-1) as number
    const { from } = options
    if (from) yield* hooks.emit("sessionPosted", { from, route: routeId, content, rows: ids })
    const markdown = prepared.shown.spans
      .flatMap(({ style, text }) => (style === "markdown" ? [text] : []))
      .join("\n")
    if (options.byAgent && markdown !== "") {
      // A private channel has shown keys that a speech provider must not get.
      const masked = channels.of(route).isPrivate ? mask(markdown, secrets.rules(true)) : markdown
      yield* afterCommit(hooks.emit("answerPosted", { route, markdown: masked, row: last }))
    }
    return { ids, last }
  }, transaction)

  const overwrite: Outbox["Type"]["overwrite"] = Effect.fnUntraced(function* (routeId, messageId, content) {
    const route = routes.get(routeId)
    const part = (yield* prepare(route, content))?.parts.at(-1)
    if (part === undefined) return
    yield* sql`
      insert into outbox (route, priority, by_agent, silent, part, message_id, stored_at)
      values (${routeId}, 0, 0, 1, ${part}, ${messageId}, ${yield* Clock.currentTimeMillis})`
    yield* sender.wake(route, "edit")
  })

  const sender: Effect.Effect.Success<ReturnType<typeof makeSender>> = yield* makeSender({
    settled,
    sentTwice: (route, messageId) => overwrite(route.id, messageId, POSTED_TWICE),
    uploaded: (paths) => hooks.emit("filesSent", { paths }),
    gaveUp,
    unreachable: Effect.fnUntraced(function* (route, { reason = "refused", message }) {
      yield* Effect.logWarning(`Cannot post to ${route.name}: ${message}`)
      yield* channels.operatorRoute(route.channel)
      const fallback = yield* fallbackFor(route)
      yield* transaction(
        Effect.gen(function* () {
          yield* routes.setUnreachable(route.id, reason)
          if (!fallback) return
          yield* afterCommit(hooks.emit("messagesLost", { route: route.id }))
          const content = say(
            "⚠️ c3 cannot post to ",
            bold(route.name),
            `. ${message}\nUntil then its output comes here.`,
          )
          yield* post(fallback.id, content, { priority: "card" })
          yield* sql`
            update outbox set route = ${fallback.id}, reply_to = null
            where route = ${route.id} and message_id is null and sent_revision < revision and failure is null`
          yield* sender.wake(fallback, "upload")
        }),
      )
    }),
  })

  const sentMessage = (rows: ReadonlyArray<OutboxRow>): SentMessage | undefined => {
    const row = rows[0]
    return row && row.message_id !== null
      ? {
          id: row.id,
          route: routes.get(row.route),
          messageId: row.message_id,
          byAgent: row.by_agent === 1,
          storedAt: row.stored_at,
          revision: row.sent_revision,
          unmasked: row.unmasked === null ? undefined : (JSON.parse(row.unmasked) as Content),
          ...(JSON.parse(row.controls ?? "{}") as Controls),
        }
      : undefined
  }

  const delivered = Effect.fnUntraced(function* (id: number) {
    const latch = Effect.unsafeMakeLatch()
    waiters.set(id, (waiters.get(id) ?? new Set()).add(latch))
    yield* Effect.addFinalizer(() =>
      Effect.sync(() => waiters.get(id)?.delete(latch) && waiters.get(id)?.size === 0 && waiters.delete(id)),
    )
    while (true) {
      latch.unsafeClose()
      const [row] = yield* sql<OutboxRow>`select * from outbox where id = ${id}`
      if (!row || row.failure !== null)
        return yield* refuse(row?.failure ?? "The message is no longer stored.")
      if (row.message_id !== null && row.sent_revision >= row.revision) return row.message_id
      yield* latch.await
    }
  }, Effect.scoped)

  yield* sql`
    update outbox indexed by outbox_due set in_flight = 0, unknown_sends = max(unknown_sends, message_id is null)
    where in_flight = 1 and sent_revision < revision and failure is null`
  yield* hooks.on(
    "messagesLost",
    ({ route }) => sql`delete from outbox where route = ${route} and message_id is not null`,
  )
  yield* hooks.on("routeReachable", ({ route }) => sender.wake(route))
  yield* hooks.on(
    "housekeeping",
    Effect.fnUntraced(function* () {
      const now = yield* Clock.currentTimeMillis
      // Dated afresh, so that it is kept as long as any other that was given up.
      const stale = yield* sql<Pick<OutboxRow, "id" | "route" | "priority">>`
        update outbox set failure = ${TOO_OLD}, stored_at = ${now}
        where sent_revision < revision and failure is null and in_flight = 0 and message_id is null
          and stored_at < ${now - Duration.toMillis(KEEP_TRYING)} returning id, route, priority`
      for (const { id } of stale) yield* settled(id)
      if (stale.length > 0)
        yield* Effect.logWarning(`Gave up on ${count(stale.length, "message")} unsent for 90 days`)
      const lost = stale.filter(({ priority }) => priority <= PRIORITIES.indexOf("answer"))
      for (const route of new Set(lost.map((row) => row.route)))
        yield* post(route, notPosted(TOO_OLD), { priority: "notice", alert: true })
      yield* sql`
        delete from outbox where case when failure is null and sent_revision >= revision
          then stored_at < ${now - Duration.toMillis(KEEP_SENT)} or id < (select max(id) from outbox) - ${KEEP_SENT_ROWS}
          else stored_at < ${now - Duration.toMillis(KEEP_FAILED)} and (failure is not null or message_id is not null) end
        and not (failure is null and instr(coalesce(controls, ''), '"shows"'))
        and id not in (select card from prompts where state <> 'closed' and card is not null)`
    }),
  )

  const replacePart = Effect.fnUntraced(function* (row: OutboxRow, part: string, controls: Controls) {
    if (part === row.part && row.failure === null) return
    yield* sql`
      update outbox set part = ${part}, controls = ${controlsOf(controls)}, revision = revision + 1,
        failure = iif(message_id is null, failure, null)
      where id = ${row.id}`
    yield* sender.wake(routes.get(row.route))
  })

  return Outbox.of({
    post,
    revise: Effect.fnUntraced(function* (id, content) {
      const [row] = yield* sql<OutboxRow>`select * from outbox where id = ${id}`
      const prepared = row && (yield* prepare(routes.get(row.route), content))
      if (!prepared) return
      const unmasked = unmaskedOf(prepared)
      if (unmasked !== row.unmasked) yield* sql`update outbox set unmasked = ${unmasked} where id = ${id}`
      yield* replacePart(row, prepared.parts.at(-1) as string, content)
    }, transaction),
    retireButtons: Effect.fnUntraced(function* (subject, keepVersion) {
      const rows = yield* sql<OutboxRow>`
        select * from outbox
        where instr(controls, '"shows"') and instr(controls, ${`"subject":${JSON.stringify(subject)}`})`
      for (const row of rows) {
        const controls = JSON.parse(row.controls ?? "{}") as Controls
        const outdated = (controls.buttons ?? [])
          .flat()
          .filter(({ shows }) => shows?.subject === subject && shows.version !== keepVersion)
        if (outdated.length === 0) continue
        // The part's own buttons have passed the filter for secrets, so those are the ones to keep.
        const part = withoutButtons(JSON.parse(row.part) as Controls, outdated)
        yield* replacePart(row, JSON.stringify(part), withoutButtons(controls, outdated))
      }
    }, transaction),
    adopt: Effect.fnUntraced(function* (id, messageId) {
      const [row] = yield* sql<OutboxRow>`
        update outbox set message_id = ${messageId}, sent_revision = 1, failure = null
        where id = ${id} and message_id is null returning *`
      if (row) yield* sender.wake(routes.get(row.route), "edit")
    }),
    overwrite,
    delivered,
    sentAs: (id) => Effect.map(sql<OutboxRow>`select * from outbox where id = ${id}`, sentMessage),
    findSent: (channel, chat, messageId) =>
      Effect.map(
        sql<OutboxRow>`
          select outbox.* from outbox cross join routes on routes.id = outbox.route
          where message_id = ${messageId} and channel = ${channel} and chat = ${chat} order by outbox.id`,
        sentMessage,
      ),
    unsent: sql<OutboxRow>`
      select * from outbox where message_id is null and sent_revision < revision order by id`,
    countDue: (channel) => countDue(sql, channel),
    stillStored: (ids) => stillStored(sql, ids),
    recover: Effect.suspend(() =>
      Effect.forEach(routes.all(), (route) => sender.wake(route), { discard: true }),
    ),
    idle: sender.idle,
  })
})
