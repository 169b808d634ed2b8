// The outbox table. A row is one message or album, and is due while `sent_revision` is behind `revision`.
import { Clock, Duration, Effect, Schema } from "effect"
import { Content, OutboxId } from "../ports/Content.ts"
import { type Address, RouteId } from "../ports/Route.ts"
import {
  ago,
  hasRows,
  idReader,
  JsonColumn,
  LenientColumn,
  OptionalColumn,
  routeIdsOf,
  rowsOf,
  textsOf,
  toJson,
} from "../store/Rows.ts"
import type { Sql } from "../store/Transaction.ts"

const KEEP_SENT = Duration.days(7)
const KEEP_SENT_ROWS = 20_000
const KEEP_TRYING = Duration.days(90)
const KEEP_FAILED = Duration.days(90)

export const Controls = Content.pick("buttons", "poll")
export type Controls = typeof Controls.Type

const Head = Schema.Struct({
  id: OutboxId,
  route: RouteId,
  /** An index into `PRIORITIES`. */
  priority: Schema.Number,
  message_id: Schema.NullOr(Schema.Number),
})
export type Head = typeof Head.Type

/** The paths that it uploads. */
const Files = Schema.NullOr(JsonColumn(Schema.Array(Schema.String)))

/** Bad `files` show when the row is claimed. */
const Due = Schema.Struct({ ...Head.fields, files: LenientColumn(Files, null), bytes: Schema.Number })
export type Due = typeof Due.Type

const Claimed = Schema.Struct({
  ...Head.fields,
  by_agent: Schema.Number,
  silent: Schema.Number,
  reply_to: Schema.NullOr(Schema.Number),
  /** The channel's own JSON. */
  part: Schema.parseJson(),
  revision: Schema.Number,
  unknown_sends: Schema.Number,
  stored_at: Schema.Number,
  files: Files,
})
export type Claimed = typeof Claimed.Type

const Stored = Schema.Struct({
  ...Head.fields,
  by_agent: Schema.Number,
  part: Schema.String,
  revision: Schema.Number,
  sent_revision: Schema.Number,
  failure: Schema.NullOr(Schema.String),
  stored_at: Schema.Number,
  controls: LenientColumn(OptionalColumn(JsonColumn(Controls)), undefined),
  /** Its content with only c3's own secrets masked. */
  unmasked: LenientColumn(OptionalColumn(JsonColumn(Content)), undefined),
})
export type OutboxRow = typeof Stored.Type

const outboxIdsOf = idReader(OutboxId)
const heads = rowsOf("outbox", Head)
const dueRows = rowsOf("outbox", Due)
const claimedRows = rowsOf("outbox", Claimed)
const storedRows = rowsOf("outbox", Stored)
const unsentRows = rowsOf("outbox", Stored.pick("route", "failure", "part"))
const revisions = rowsOf("outbox", Stored.pick("revision", "message_id"))
const dueCounts = rowsOf("outbox", Schema.Struct({ route: RouteId, total: Schema.Number }))

interface NewRow {
  readonly route: RouteId
  readonly priority: number
  readonly part: string
  /** The first row of the same post. */
  readonly firstPart?: OutboxId | undefined
  readonly byAgent?: boolean | undefined
  readonly alert?: boolean
  readonly replyTo?: number | undefined
  readonly files?: ReadonlyArray<string>
  readonly controls?: Controls | undefined
  readonly unmasked?: Content | undefined
  /** Makes it an edit of this message. */
  readonly messageId?: number
  readonly failure?: string
}

const controlsJson = ({ buttons, poll }: Controls = {}): string | null =>
  buttons?.length || poll ? JSON.stringify({ buttons, poll }) : null

/** A message that was given up, or that an operator can unmask, keeps its files for as long as its row stays. */
export const filesInUse = (sql: Sql): Effect.Effect<ReadonlyArray<string>> =>
  textsOf(sql`
    select value as text from outbox, json_each(iif(json_valid(files), files, '[]'))
    where files is not null and message_id is null
    union all select value ->> '$.source.path' from outbox, json_each(iif(json_valid(unmasked), unmasked, '{}'), '$.media')
    where unmasked is not null and value ->> '$.source.path' is not null`)

type Chat = Pick<Address, "channel" | "chat">

export const outboxRepo = (sql: Sql) => ({
  /** Returns the new row's id. */
  add: Effect.fnUntraced(function* (row: NewRow) {
    const [id] = yield* outboxIdsOf(sql`
      insert into outbox (route, first_part, priority, by_agent, silent, reply_to, part, stored_at, files, controls, unmasked, message_id, failure)
      values (${row.route}, ${row.firstPart ?? null}, ${row.priority}, ${row.byAgent ? 1 : 0}, ${row.alert ? 0 : 1},
        ${row.replyTo ?? null}, ${row.part}, ${yield* Clock.currentTimeMillis},
        ${row.files?.length ? JSON.stringify(row.files) : null}, ${controlsJson(row.controls)},
        ${toJson(row.unmasked)}, ${row.messageId ?? null}, ${row.failure ?? null})
      returning id`)
    return id as OutboxId
  }),
  find: (id: OutboxId) => storedRows.first(sql`select * from outbox where id = ${id}`),
  findSent: ({ channel, chat }: Chat, messageId: number) =>
    storedRows.first(sql`
      select outbox.* from outbox cross join routes on routes.id = outbox.route
      where message_id = ${messageId} and channel = ${channel} and chat = ${chat} order by outbox.id`),
  /** The routes that know this message id: as a post, as a person's message, or as a progress message. */
  routesOf: ({ channel, chat }: Chat, messageId: number) =>
    routeIdsOf(sql`
      select route as id from outbox cross join routes on routes.id = route
      where channel = ${channel} and chat = ${chat} and message_id = ${messageId}
      union all select route from seen where channel = ${channel} and chat = ${chat} and message_id = ${messageId}
      union all select route from progress join routes on routes.id = route
      where channel = ${channel} and chat = ${chat} and message_id = ${messageId}`),
  /** The rows that may have a button that shows this subject. */
  showing: (subject: string) =>
    storedRows.all(sql`
      select * from outbox
      where instr(controls, '"shows"') and instr(controls, ${`"subject":${JSON.stringify(subject)}`})`),
  unsent: unsentRows.all(sql`
    select route, failure, part from outbox where message_id is null and sent_revision < revision order by id`),
  countDue: (channel: string) =>
    dueCounts.all(sql`
      select route, count(*) as total from outbox indexed by outbox_due cross join routes on routes.id = route
      where sent_revision < revision and failure is null and channel = ${channel} group by route`),
  hasTextDue: ({ channel, chat }: Chat) =>
    hasRows(sql`
      select 1 from outbox indexed by outbox_due cross join routes on routes.id = outbox.route
      where sent_revision < revision and failure is null and files is null
        and channel = ${channel} and chat = ${chat} and unreachable is null limit 1`),
  stillStored: (ids: ReadonlyArray<OutboxId>) =>
    outboxIdsOf(sql`select id from outbox where id in (select value from json_each(${JSON.stringify(ids)}))`),

  revise: (id: OutboxId, part: string, controls: Controls) => sql`
    update outbox set part = ${part}, controls = ${controlsJson(controls)}, revision = revision + 1,
      failure = iif(message_id is null, failure, null)
    where id = ${id}`,
  setUnmasked: (id: OutboxId, content: Content | undefined) =>
    sql`update outbox set unmasked = ${toJson(content)} where id = ${id}`,
  adopt: (id: OutboxId, messageId: number) =>
    heads.first(sql`
      update outbox set message_id = ${messageId}, sent_revision = 1, failure = null
      where id = ${id} and message_id is null returning *`),
  /** Gives an agent's unsent answers in this route the priority of a card. */
  promoteAnswers: (route: RouteId) => sql`
    update outbox indexed by outbox_due set priority = 0
    where sent_revision < revision and failure is null and message_id is null
      and route = ${route} and by_agent and files is null and priority = 1`,
  moveUnsent: (from: RouteId, to: RouteId) => sql`
    update outbox set route = ${to}, reply_to = null
    where route = ${from} and message_id is null and sent_revision < revision and failure is null`,
  deleteSent: (route: RouteId) => sql`delete from outbox where route = ${route} and message_id is not null`,

  nextEdit: ({ channel, chat }: Chat, pausedJson: string) =>
    dueRows.first(sql`
      select outbox.id, route, priority, message_id, null as files, octet_length(part) as bytes
      from outbox indexed by outbox_due cross join routes on routes.id = outbox.route
      where sent_revision < revision and failure is null and message_id is not null
        and channel = ${channel} and chat = ${chat} and unreachable is null
        and outbox.id not in (select value from json_each(${pausedJson}))
      order by priority, outbox.id limit 1`),
  /**
   * A file overtakes nothing in its route. Only the rest of its post, and an agent's next words, wait for it.
   * Only the rest of its post waits for a row that is paused.
   */
  nextPost: ({ channel, chat }: Chat, pausedJson: string, hasFiles: boolean) =>
    dueRows.first(sql`
      select outbox.id, route, priority, message_id, files, octet_length(part) as bytes
      from outbox indexed by outbox_due cross join routes on routes.id = outbox.route
      where sent_revision < revision and failure is null and message_id is null and (files is not null) = ${hasFiles ? 1 : 0}
        and channel = ${channel} and chat = ${chat} and unreachable is null
        and outbox.id not in (select value from json_each(${pausedJson}))
        and not exists (
          select 1 from outbox as earlier indexed by outbox_due
          where earlier.sent_revision < earlier.revision and earlier.failure is null and earlier.message_id is null
            and earlier.priority <= outbox.priority and earlier.id < outbox.id and earlier.route = outbox.route
            and (coalesce(earlier.first_part, earlier.id) = outbox.first_part
              or ((outbox.files is not null or (earlier.by_agent and outbox.by_agent))
                and earlier.id not in (select value from json_each(${pausedJson})))))
      order by priority, outbox.id limit 1`),
  /** Marks the row as in flight, so that after a crash in mid-send the repeat is marked as one. */
  claim: (id: OutboxId, onBadRow: () => Effect.Effect<unknown>) =>
    claimedRows.all(sql`update outbox set in_flight = 1 where id = ${id} returning *`, onBadRow),
  release: (id: OutboxId, mayHaveArrived: boolean) =>
    sql`update outbox set in_flight = 0, unknown_sends = unknown_sends + ${mayHaveArrived ? 1 : 0} where id = ${id}`,
  /** For the sends that the last run left in flight. */
  releaseAll: sql`
    update outbox indexed by outbox_due set in_flight = 0, unknown_sends = max(unknown_sends, message_id is null)
    where in_flight = 1 and sent_revision < revision and failure is null`,
  /** Returns the row's present revision and message id. */
  markSent: ({ id, revision }: Claimed, messageId: number) =>
    revisions.first(sql`
      update outbox set message_id = coalesce(message_id, ${messageId}), in_flight = 0,
        sent_revision = iif(message_id <> ${messageId}, sent_revision, ${revision})
      where id = ${id} returning revision, message_id`),
  /** The rest of a card fails with it: a card whose file did not arrive would ask for approval of something unseen. */
  markFailed: (id: OutboxId, reason: string) =>
    outboxIdsOf(sql`
      update outbox set failure = ${reason}, in_flight = 0
      where id = ${id} or (message_id is null and first_part = (
        select coalesce(first_part, id) from outbox where id = ${id} and priority = 0 and not by_agent))
      returning id`),

  /** Each is dated afresh, so that it is kept as long as any other that was given up. */
  failOld: Effect.fnUntraced(function* (reason: string) {
    return yield* heads.all(sql`
      update outbox set failure = ${reason}, stored_at = ${yield* Clock.currentTimeMillis}
      where sent_revision < revision and failure is null and in_flight = 0 and message_id is null
        and stored_at < ${yield* ago(KEEP_TRYING)} returning *`)
  }),
  deleteOld: Effect.gen(function* () {
    yield* sql`
      delete from outbox where case when failure is null and sent_revision >= revision
        then stored_at < ${yield* ago(KEEP_SENT)} or id < (select max(id) from outbox) - ${KEEP_SENT_ROWS}
        else stored_at < ${yield* ago(KEEP_FAILED)} and (failure is not null or message_id is not null) end
      and not (failure is null and instr(coalesce(controls, ''), '"shows"'))
      and id not in (select card from prompts where state <> 'closed' and card is not null)`
  }),
})
export type OutboxRepo = ReturnType<typeof outboxRepo>
