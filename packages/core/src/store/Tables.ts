// Core's migrations.
import { Effect } from "effect"
import type { Tables } from "../ports/Tables.ts"
import type { Database } from "./Database.ts"
import { restoreCore } from "./RestoreRepo.ts"

export const coreTables: Tables = {
  owner: "core",
  steps: [
    [
      `create table routes (
        id integer primary key autoincrement,
        channel text not null, chat integer not null, thread integer not null,
        kind text not null, name text not null, unreachable text,
        unique (channel, chat, thread)
      ) strict`,
      `create table route_settings (
        route integer not null references routes on delete cascade, key text not null, value text not null,
        primary key (route, key)
      ) strict, without rowid`,

      // state: queued, aside, or for a chat command, command or urgent and then running.
      `create table inbox (
        id integer primary key autoincrement,
        route integer not null references routes, state text not null,
        message_id integer not null, message text not null, stored_at integer not null,
        token text, offered_to text, restored integer not null default 0, aside_at integer,
        pending text, pass_at integer
      ) strict`,
      `create index inbox_by_route on inbox (route, state, id)`,
      `create index inbox_by_token on inbox (token) where token is not null`,
      `create index inbox_pending on inbox (id) where pending is not null`,
      `create table seen (
        channel text not null, chat integer not null, message_id integer not null,
        route integer not null, digest text not null, at integer not null,
        unique (channel, chat, message_id)
      ) strict`,

      // The files that each route has been sent, however they reached its inbox.
      // origin: the message without its content, which keeps its id and sender.
      `create table attachments (
        route integer not null references routes on delete cascade, file_id text not null, attachment text not null,
        origin text not null,
        unique (route, file_id)
      ) strict`,
      ...["insert", "update of message"].map(
        (change, index) => `create trigger note_attachments_${index} after ${change} on inbox
        when instr(new.message, '"attachments"') begin
          insert or replace into attachments
          select new.route, value ->> 'fileId', value,
            json_remove(new.message, '$.text', '$.attachments', '$.replyTo', '$.album')
          from json_each(new.message, '$.attachments');
        end`,
      ),

      // One row is one message or album. It is due while sent_revision is behind revision.
      // files: the paths it uploads. controls: its buttons or poll, as core's content.
      `create table outbox (
        id integer primary key autoincrement,
        route integer not null references routes, first_part integer,
        priority integer not null, by_agent integer not null, silent integer not null, reply_to integer,
        part text not null, revision integer not null default 1, sent_revision integer not null default 0,
        message_id integer, doubts integer not null default 0, in_flight integer not null default 0,
        failure text, stored_at integer not null, files text, controls text
      ) strict`,
      `create index outbox_due on outbox (priority, id) where sent_revision < revision and failure is null`,
      `create index outbox_unsent on outbox (id) where message_id is null`,
      `create index outbox_by_message on outbox (message_id) where message_id is not null`,
      // Progress messages that are in a chat now, so that none outlives a crash.
      `create table progress (
        route integer not null references routes, message_id integer not null, session text not null,
        primary key (route, message_id)
      ) strict, without rowid`,

      `create table sessions (
        id text primary key, info text not null, conversation text,
        route integer unique references routes, turn text
      ) strict`,
      `create table resumes (
        host text not null, conversation text not null, route integer references routes,
        cwd text not null, used_at integer not null,
        primary key (host, conversation)
      ) strict`,

      // state: open, decided (a verdict waits for its owner), handing (it is on its way) or closed.
      `create table prompts (
        id text primary key, owner text not null, key text not null,
        route integer not null references routes, request text not null, options text not null,
        state text not null, draft text, verdict text, decided_by text, closure text,
        card integer, opened_at integer not null, closed_at integer,
        unique (owner, key)
      ) strict`,
      `create index prompts_waiting on prompts (route) where state <> 'closed'`,
      `create index prompts_by_card on prompts (card) where card is not null`,
    ],
    [
      // askers: the routes that wait for its answer. outcome is null while it runs.
      `create table turns (
        id integer primary key autoincrement, session text not null default '', host text, conversation text,
        account text, route integer, host_id text, origin text, askers text not null default '[]',
        started_at integer not null, ended_at integer, buzzed_at integer, outcome text, note text,
        input_tokens integer, output_tokens integer, cached_tokens integer, cost_usd real,
        estimated integer not null default 0
      ) strict`,
      `create index turns_open on turns (session) where outcome is null`,
      `create unique index turns_by_host_id on turns (session, host_id) where host_id is not null`,
      `create index turns_spending on turns (started_at) where account is not null`,
      // kind: messages (text is their JSON), passage or reply.
      `create table turn_entries (
        id integer primary key, turn integer not null references turns on delete cascade,
        kind text not null, key text, text text not null, state text not null, route integer
      ) strict`,
      `create index turn_entries_by_turn on turn_entries (turn, key)`,
      `insert into turns (session, host, conversation, route, host_id, outcome, started_at, ended_at)
        select id, info ->> 'host', conversation, route, turn ->> 'lastId', 'answered', unixepoch() * 1000, unixepoch() * 1000
        from sessions where turn ->> 'lastId' is not null`,
      `insert into turns (session, host, conversation, route, askers, started_at)
        select id, info ->> 'host', conversation, route, turn -> 'owed', unixepoch() * 1000
        from sessions where json_array_length(turn, '$.owed') > 0`,
      `update sessions set turn = json_remove(turn, '$.owed', '$.repliedTo')`,
      // When the route was told that this set-aside row will be deleted.
      `alter table inbox add column warned_at integer`,
      // The content with only c3's own secrets masked, if the message hides more than that.
      `alter table outbox add column unmasked text`,
      `create index outbox_masked on outbox (id) where unmasked is not null`,
      `create index outbox_versioned on outbox (id) where instr(controls, '"shows"')`,
      // The pictures that one posted answer points at, until they are posted too. author and pictures are JSON.
      `create table pictures (
        id integer primary key autoincrement, route integer not null references routes on delete cascade,
        author text not null, pictures text not null
      ) strict`,
    ],
    [
      // The reason was a sentence, and is now a code.
      `update routes set unreachable = case
        when unreachable like 'The topic was deleted%' then 'deleted'
        when unreachable like 'The topic is closed%' then 'closed'
        when unreachable like 'Topics are switched off%' then 'topicsOff'
        when unreachable like 'The bot is no longer in the group%' then 'removed'
        when unreachable like 'The bot may not post%' then 'muted'
        when unreachable like 'The bot is blocked%' then 'blocked'
        when unreachable like 'Telegram knows no such chat%' then 'unknownChat'
        when unreachable like 'The chat is not in the allowlist%' then 'unpaired'
        else 'refused' end
      where unreachable is not null`,
      // Sends of this row that may have arrived.
      `alter table outbox rename column doubts to unknown_sends`,
    ],
  ],
  restore: restoreCore,
}

/** For a database that no broker has open, in any version. */
export const countInbox = (run: Database["run"]): Effect.Effect<number> =>
  Effect.map(run("select 1 from inbox"), (rows) => rows.length)
