// Durable messages to people: what is due, what was sent, and how long each is kept.
import { refuse } from "@c3/util/Refusal"
import { count } from "@c3/util/Text"
import { Context, Effect, Either, Layer, Option, Schema } from "effect"
import { PRIORITIES, type Priority, SendFailed } from "../ports/Channel.ts"
import {
  bold,
  type Button,
  code,
  type Content,
  markdownOf,
  type OutboxId,
  plainText,
  say,
} from "../ports/Content.ts"
import type { Route, RouteId } from "../ports/Route.ts"
import type { SessionInfo } from "../ports/Session.ts"
import { Routes } from "../routes/Routes.ts"
import { Hooks } from "../runtime/Hooks.ts"
import { JsonColumn } from "../store/Rows.ts"
import { Store } from "../store/Store.ts"
import { Channels } from "./Channels.ts"
import { Controls, type Head, outboxRepo, type OutboxRow } from "./OutboxRepo.ts"
import { CRASHED, laneFor, makeSender } from "./OutboxSender.ts"
import { picturesToSend } from "./PictureLinks.ts"
import { addPictures } from "./PictureRepo.ts"
import { mask } from "./secrets/Masking.ts"
import { Secrets } from "./secrets/Secrets.ts"
import { Uploads } from "./Uploads.ts"

declare module "../runtime/Hooks.ts" {
  interface HookEvents {
    /** An agent's answer has been committed. `row` is its last outbox row, and secrets are masked. */
    readonly answerPosted: { readonly route: Route; readonly markdown: string; readonly row: OutboxId }
    /** A row of `pictures` has been added. */
    readonly picturesQueued: { readonly id: number }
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

interface SentMessage extends Controls {
  readonly id: OutboxId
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

/** How much of an answer `answerPosted` carries. Speech reads under half of it, so a secret at the cut is never spoken. */
const MAX_ANNOUNCED = 100_000

const TOO_OLD = "it could not be sent for 90 days"

/** A part is the channel's own JSON, so the files that it uploads are those that it names. */
const filesIn = (part: string, { media = [] }: Content): ReadonlyArray<string> =>
  media.flatMap(({ source }) =>
    "path" in source && part.includes(JSON.stringify(source.path)) ? source.path : [],
  )

/** The channel's own fields stay. */
const decodePart = Schema.decodeOption(JsonColumn(Controls), { onExcessProperty: "preserve" })

const withoutButtons = (holder: Controls, gone: ReadonlyArray<Button>): Controls => ({
  ...holder,
  buttons: (holder.buttons ?? [])
    .map((row) => row.filter(({ data }) => !gone.some((it) => it.data === data)))
    .filter((row) => row.length > 0),
})

const notPosted = (reason: string): Content =>
  say(`⚠️ A message was not posted: ${reason}\nIt is kept: `, code("c3 queue export --unsent"))

const make = Effect.gen(function* () {
  const { sql, transaction, afterCommit } = yield* Store
  const routes = yield* Routes
  const channels = yield* Channels
  const hooks = yield* Hooks
  const secrets = yield* Secrets
  const uploads = yield* Uploads
  const repo = outboxRepo(sql)
  const waiters = new Map<OutboxId, Set<Effect.Latch>>()
  const settled = (id: OutboxId): Effect.Effect<void> =>
    Effect.sync(() => waiters.get(id)?.forEach((latch) => latch.unsafeOpen()))

  /** Its channel is out of use, since this machine has joined or left a hub. */
  const isLeftBehind = ({ kind, channel }: Route): boolean =>
    kind !== "peer" && !channels.all().some(({ name }) => name === channel)

  /** Found without registering it, because a caller may be inside a transaction. */
  const fallbackFor = Effect.fnUntraced(function* (route: Route) {
    const candidates = isLeftBehind(route) ? channels.all() : [channels.of(route)]
    const place = (yield* Effect.forEach(candidates, (it) => it.operatorPlace)).find(Boolean)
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
  const gaveUp = Effect.fnUntraced(function* (row: Head, reason: string): Effect.fn.Return<void> {
    yield* Effect.logWarning(`Gave up on outbox row ${row.id}: ${reason}`)
    if (row.message_id === null && laneFor(row.priority) === "send") yield* tellNotPosted(row.route, reason)
  })
  const tellNotPosted = (route: RouteId, reason: string): Effect.Effect<unknown> =>
    post(route, notPosted(reason), { priority: "notice", alert: true })

  const post = Effect.fnUntraced(function* (routeId: RouteId, content: Content, options: PostOptions) {
    const { byAgent, from } = options
    const priority = PRIORITIES.indexOf(options.priority)
    const asked = routes.get(routeId)
    const fallback =
      asked.unreachable === null && !isLeftBehind(asked) ? undefined : yield* fallbackFor(asked)
    const route = fallback ?? asked
    const spans = fallback
      ? [...say(bold(`For ${asked.name}:`), "\n").spans, ...content.spans]
      : content.spans
    const alert = options.alert ?? laneFor(priority) === "send"
    const prepared = yield* prepare(route, { ...content, spans })
    if (!prepared) {
      const part = JSON.stringify({ text: plainText(content), ...content })
      const id = yield* repo.add({ route: route.id, priority, byAgent, part, failure: CRASHED })
      yield* gaveUp({ id, route: route.id, priority, message_id: null }, CRASHED)
      return { ids: [id], last: id }
    }
    // What an agent says before a card has the card's priority, and must not pass what it said earlier.
    if (byAgent && options.priority === "card") yield* repo.promoteAnswers(route.id)
    const ids: Array<OutboxId> = []
    for (const part of prepared.parts) {
      const [isFirst, isLast] = [ids.length === 0, ids.length === prepared.parts.length - 1]
      const id = yield* repo.add({
        route: route.id,
        priority,
        byAgent,
        part,
        firstPart: ids[0],
        alert: alert && isFirst,
        replyTo: isFirst && !fallback ? options.replyTo : undefined,
        files: filesIn(part, prepared.shown),
        controls: isLast ? content : undefined,
        unmasked: isLast ? prepared.unmasked : undefined,
      })
      ids.push(id)
    }
    yield* sender.wake(route, laneFor(priority))
    if (content.media) yield* sender.wake(route, "upload")
    const last = ids.at(-1) as OutboxId
    const pictures = from ? picturesToSend(content) : []
    if (from && pictures.length > 0)
      for (const id of yield* addPictures(sql, { route: routeId, author: from, pictures }))
        yield* afterCommit(hooks.emit("picturesQueued", { id }))
    const markdown = markdownOf(prepared.shown)
    if (byAgent && markdown !== "") {
      // A private channel has shown keys that a speech provider must not get.
      const { isPrivate, filtersLater } = channels.of(route)
      const start = markdown.slice(0, MAX_ANNOUNCED)
      const masked = isPrivate ? mask(start, secrets.rules(true)) : start
      if (!filtersLater)
        yield* afterCommit(hooks.emit("answerPosted", { route, markdown: masked, row: last }))
    }
    return { ids, last }
  }, transaction)

  const overwrite = Effect.fnUntraced(function* (
    route: RouteId,
    messageId: number,
    content: Content,
  ): Effect.fn.Return<void> {
    const part = (yield* prepare(routes.get(route), content))?.parts.at(-1)
    if (part === undefined) return
    yield* repo.add({ route, priority: 0, part, messageId })
    yield* sender.wake(routes.get(route), "edit")
  })

  /** Sends an unreachable route's output to the operator from now on. */
  const divert = Effect.fnUntraced(function* (
    route: Route,
    failure: SendFailed,
    fallback: Route | undefined,
  ) {
    yield* routes.setUnreachable(route.id, failure.reason ?? "refused")
    if (!fallback) return
    yield* afterCommit(hooks.emit("messagesLost", { route: route.id }))
    const why = `. ${failure.message}\nUntil then its output comes here.`
    yield* post(fallback.id, say("⚠️ c3 cannot post to ", bold(route.name), why), { priority: "card" })
    yield* repo.moveUnsent(route.id, fallback.id)
    yield* sender.wake(fallback, "upload")
  }, transaction)

  const sender: Effect.Effect.Success<ReturnType<typeof makeSender>> = yield* makeSender(repo, {
    settled,
    sentTwice: (route, messageId) => overwrite(route.id, messageId, POSTED_TWICE),
    uploaded: uploads.release,
    gaveUp,
    unreachable: Effect.fnUntraced(function* (route, failure): Effect.fn.Return<void> {
      yield* Effect.logWarning(`Cannot post to ${route.name}: ${failure.message}`)
      yield* channels.operatorRoute(route.channel)
      yield* divert(route, failure, yield* fallbackFor(route))
    }),
  })

  const asSent = (row: OutboxRow | undefined): SentMessage | undefined => {
    if (!row || row.message_id === null) return undefined
    const { id, message_id: messageId, stored_at: storedAt, sent_revision: revision, unmasked } = row
    const byAgent = row.by_agent === 1
    return {
      id,
      route: routes.get(row.route),
      messageId,
      byAgent,
      storedAt,
      revision,
      unmasked,
      ...row.controls,
    }
  }

  const delivered = Effect.fnUntraced(function* (id: OutboxId) {
    const latch = Effect.unsafeMakeLatch()
    waiters.set(id, (waiters.get(id) ?? new Set()).add(latch))
    yield* Effect.addFinalizer(() =>
      Effect.sync(() => waiters.get(id)?.delete(latch) && waiters.get(id)?.size === 0 && waiters.delete(id)),
    )
    while (true) {
      latch.unsafeClose()
      const row = yield* repo.find(id)
      if (!row || row.failure !== null)
        return yield* refuse(row?.failure ?? "The message is no longer stored.")
      if (row.message_id !== null && row.sent_revision >= row.revision) return row.message_id
      yield* latch.await
    }
  }, Effect.scoped)

  yield* repo.releaseAll
  yield* hooks.on("messagesLost", ({ route }) => repo.deleteSent(route))
  yield* hooks.on("routeReachable", ({ route }) => sender.wake(route))
  const tidy = Effect.gen(function* () {
    const stale = yield* repo.failOld(TOO_OLD)
    for (const { id } of stale) yield* settled(id)
    if (stale.length > 0)
      yield* Effect.logWarning(`Gave up on ${count(stale.length, "message")} unsent for 90 days`)
    const lost = stale.filter(({ priority }) => laneFor(priority) === "send")
    for (const route of new Set(lost.map((row) => row.route))) yield* tellNotPosted(route, TOO_OLD)
    yield* repo.deleteOld
  })
  yield* hooks.on("housekeeping", () => tidy)

  const replacePart = (row: OutboxRow, part: string, controls: Controls): Effect.Effect<void> =>
    part === row.part && row.failure === null
      ? Effect.void
      : Effect.zipRight(repo.revise(row.id, part, controls), sender.wake(routes.get(row.route)))

  return {
    /**
     * Commits the message, and returns its rows, of which `last` has the buttons. Output for an unreachable route
     * goes to the operator instead.
     */
    post,
    /** Changes a message whether or not it has been sent. Revisions that pile up are merged into one edit. */
    revise: Effect.fnUntraced(function* (id: OutboxId, content: Content) {
      const row = yield* repo.find(id)
      const prepared = row && (yield* prepare(routes.get(row.route), content))
      if (!prepared) return
      if (prepared.unmasked ?? row.unmasked) yield* repo.setUnmasked(id, prepared.unmasked)
      yield* replacePart(row, prepared.parts.at(-1) as string, content)
    }, transaction),
    /**
     * Takes the buttons that show this subject, in any version but `keepVersion`, off every message, sent or not.
     * The text and the other buttons stay.
     */
    retireButtons: Effect.fnUntraced(function* (subject: string, keepVersion?: string) {
      for (const row of yield* repo.showing(subject)) {
        const { controls = {} } = row
        const outdated = (controls.buttons ?? [])
          .flat()
          .filter(({ shows }) => shows?.subject === subject && shows.version !== keepVersion)
        // The part's own buttons have passed the filter for secrets, so those are the ones to keep.
        const part = outdated.length > 0 && Option.getOrUndefined(decodePart(row.part))
        if (!part) continue
        yield* replacePart(
          row,
          JSON.stringify(withoutButtons(part, outdated)),
          withoutButtons(controls, outdated),
        )
      }
    }, transaction),
    /** The row turns out to have arrived as this message, though its send has not been confirmed. */
    adopt: (id: OutboxId, messageId: number) =>
      Effect.flatMap(repo.adopt(id, messageId), (row) =>
        row ? sender.wake(routes.get(row.route), "edit") : Effect.void,
      ),
    /** Overwrites a message of ours that has no row, such as the second copy of a repeated send. */
    overwrite,
    /** Waits until the row's latest revision is out, and returns its message id. */
    delivered,
    sentAs: (id: OutboxId) => Effect.map(repo.find(id), asSent),
    findSent: (channel: string, chat: number, messageId: number) =>
      Effect.map(repo.findSent({ channel, chat }, messageId), asSent),
    /** The routes of a chat share one series of message ids. This finds any message's route, while c3 remembers it. */
    routeOf: (...message: Parameters<typeof repo.routesOf>) =>
      Effect.map(repo.routesOf(...message), (ids) => ids[0]),
    /** Rows that are still due or were given up, oldest first. */
    unsent: repo.unsent,
    /** How many rows are due in each of a channel's routes that has any. */
    countDue: repo.countDue,
    hasTextDue: repo.hasTextDue,
    /** Those of these rows that retention has not deleted. */
    stillStored: repo.stillStored,
    /** Sends what the last run left due. */
    recover: Effect.suspend(() => Effect.forEach(routes.all(), (route) => sender.wake(route))),
    idle: sender.idle,
  }
})

/** Every method joins the caller's transaction, apart from `delivered`. */
export class Outbox extends Context.Tag("c3/core/Outbox")<Outbox, Effect.Effect.Success<typeof make>>() {
  static readonly layer = Layer.scoped(Outbox, make)
}
