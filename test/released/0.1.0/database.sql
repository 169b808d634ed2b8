CREATE TABLE versions (owner text primary key, version integer not null) strict;
insert into versions values ('core', 1);
insert into versions values ('telegram', 1);
insert into versions values ('web', 1);
insert into versions values ('claude', 1);
insert into versions values ('codex', 1);
insert into versions values ('agents', 1);
insert into versions values ('tasks', 1);
insert into versions values ('messaging', 1);
insert into versions values ('jobs', 1);
CREATE TABLE state (key text primary key, value text not null) strict;
insert into state values ('telegram:offset:700100', '500000017');
CREATE TABLE routes (
        id integer primary key autoincrement,
        channel text not null, chat integer not null, thread integer not null,
        kind text not null, name text not null, unreachable text,
        unique (channel, chat, thread)
      ) strict;
insert into routes values (1, 'telegram', 5550000001, 0, 'dm', 'dm', null);
insert into routes values (2, 'telegram', -1009000000002, 0, 'group', 'home', null);
insert into routes values (3, 'telegram', -1009000000002, 3, 'topic', 'held', null);
insert into routes values (4, 'telegram', -1009000000002, 4, 'topic', 'aside', null);
insert into routes values (5, 'telegram', -1009000000002, 5, 'topic', 'desk', null);
insert into routes values (6, 'telegram', -1009000000002, 6, 'topic', 'terminal', null);
insert into routes values (7, 'telegram', -1009000000002, 7, 'topic', 'pears', null);
insert into routes values (8, 'telegram', -1009000000002, 8, 'topic', 'tasks', null);
insert into routes values (9, 'web', 1, 0, 'dm', 'web', null);
CREATE TABLE route_settings (
        route integer not null references routes on delete cascade, key text not null, value text not null,
        primary key (route, key)
      ) strict, without rowid;
insert into route_settings values (3, 'held', 'told');
insert into route_settings values (4, 'last_attached_at', '1798792273938');
insert into route_settings values (4, 'last_cwd', '{{ROOT}}/project');
insert into route_settings values (5, 'last_attached_at', '1798792278620');
insert into route_settings values (5, 'last_cwd', '{{ROOT}}/project');
insert into route_settings values (6, 'last_attached_at', '1798792278084');
insert into route_settings values (6, 'last_cwd', '{{ROOT}}/project');
insert into route_settings values (7, 'agents', '{"bound":"pear","saved":{"pear":{"conversation":"62d847b2-50d1-4a57-abf9-c7ff9a5f4abb"}}}');
insert into route_settings values (8, 'last_attached_at', '1798792278783');
insert into route_settings values (8, 'last_cwd', '{{ROOT}}/project');
insert into route_settings values (9, 'held', 'told');
CREATE TABLE inbox (
        id integer primary key autoincrement,
        route integer not null references routes, state text not null,
        message_id integer not null, message text not null, stored_at integer not null,
        token text, offered_to text, restored integer not null default 0, aside_at integer,
        pending text, pass_at integer
      ) strict;
insert into inbox values (1, 3, 'queued', 9, '{"id":9,"sender":{"id":5550000001,"name":"operator","role":"operator"},"text":"water the saplings","sentAt":1798792273000}', 1798792273239, null, null, 0, null, null, null);
insert into inbox values (2, 3, 'queued', 11, '{"id":11,"sender":{"id":5550000001,"name":"operator","role":"operator"},"text":"the plan","sentAt":1798792273000,"attachments":[{"kind":"document","fileId":"file_1","size":12,"mime":"application/octet-stream","name":"plan.txt","path":"{{ROOT}}/c3/state/downloads/0c3d7508f8b1-plan.txt"}]}', 1798792273375, null, null, 0, null, null, null);
insert into inbox values (4, 4, 'aside', 15, '{"id":15,"sender":{"id":5550000003,"name":"Visitor","role":"member"},"text":"a visitor''s note","sentAt":1798792273000}', 1798792273959, null, null, 0, 1798792273983, null, null);
insert into inbox values (8, 9, 'queued', 1, '{"id":1,"sender":{"id":1,"name":"operator","role":"operator"},"text":"from the browser","sentAt":1798792276732}', 1798792276734, null, null, 0, null, null, null);
CREATE TABLE seen (
        channel text not null, chat integer not null, message_id integer not null,
        route integer not null, digest text not null, at integer not null,
        unique (channel, chat, message_id)
      ) strict;
insert into seen values ('telegram', -1009000000002, 9, 3, 'CAw0jIfiUw88', 1798792273000);
insert into seen values ('telegram', -1009000000002, 11, 3, '9r9EtnvnSiPn', 1798792273000);
insert into seen values ('telegram', -1009000000002, 12, 3, 'kslGVBxG7+JY', 1798792273000);
insert into seen values ('telegram', -1009000000002, 15, 4, 'ysm9ZRzSl0VS', 1798792273000);
insert into seen values ('telegram', -1009000000002, 18, 7, 'NeaXI9ylejYz', 1798792273000);
insert into seen values ('telegram', -1009000000002, 20, 7, 'KDGqEo4VoZpw', 1798792274000);
insert into seen values ('telegram', -1009000000002, 22, 8, '3w215Qfp2/Pc', 1798792274000);
insert into seen values ('web', 1, 1, 9, 'wGyFk5eCI40u', 1798792276732);
insert into seen values ('telegram', -1009000000002, 26, 6, 'Oj9chS1lTgze', 1798792278000);
insert into seen values ('telegram', -1009000000002, 28, 5, '6c6+GwZ2ygwK', 1798792278000);
CREATE TABLE attachments (
        route integer not null references routes on delete cascade, file_id text not null, attachment text not null,
        origin text not null,
        unique (route, file_id)
      ) strict;
insert into attachments values (3, 'file_1', '{"kind":"document","fileId":"file_1","size":12,"mime":"application/octet-stream","name":"plan.txt","path":"{{ROOT}}/c3/state/downloads/0c3d7508f8b1-plan.txt"}', '{"id":11,"sender":{"id":5550000001,"name":"operator","role":"operator"},"sentAt":1798792273000}');
CREATE TABLE outbox (
        id integer primary key autoincrement,
        route integer not null references routes, first_part integer,
        priority integer not null, by_agent integer not null, silent integer not null, reply_to integer,
        part text not null, revision integer not null default 1, sent_revision integer not null default 0,
        message_id integer, doubts integer not null default 0, in_flight integer not null default 0,
        failure text, stored_at integer not null, files text, controls text
      ) strict;
insert into outbox values (1, 3, null, 2, 0, 1, 9, '{"kind":"text","text":"📨 Held — nothing lost. 1 message queued. Send /status to check.","entities":[]}', 1, 1, 10, 0, 0, null, 1798792273277, null, null);
insert into outbox values (2, 3, null, 1, 0, 1, 12, '{"kind":"text","text":"⏰ Job 1: a reminder in held, Mon 4 Jan 2027 08:31 (UTC).\norder mulch","entities":[],"buttons":[[{"text":"Cancel","data":"c3:/unschedule 1"}]]}', 1, 1, 13, 0, 0, null, 1798792273861, null, '{"buttons":[[{"text":"Cancel","data":"c3:/unschedule 1"}]]}');
insert into outbox values (3, 4, null, 2, 0, 1, null, '{"kind":"text","text":"🔗 Attached: test-host in {{ROOT}}/project\nThis host does not report its final answer, so only what it sends with the reply tool appears here.","entities":[{"type":"code","offset":26,"length":23}]}', 1, 1, 14, 0, 0, null, 1798792273938, null, null);
insert into outbox values (4, 4, null, 2, 0, 1, 15, '{"kind":"text","text":"📨 Held — nothing lost. 1 message queued. Send /status to check.","entities":[]}', 1, 1, 16, 0, 0, null, 1798792273963, null, null);
insert into outbox values (5, 4, null, 2, 0, 0, null, '{"kind":"text","text":"📦 1 message set aside because only operators may write to a session that runs tools without asking. For 90 days this brings them back: c3 queue restore \"aside\"","entities":[{"type":"code","offset":136,"length":24}]}', 1, 1, 17, 0, 0, null, 1798792273983, null, null);
insert into outbox values (6, 7, null, 1, 0, 1, 18, '{"kind":"text","text":"✅ Created pear: asleep · claude · asks first\n{{ROOT}}/repo · Tends the pears\nIt answers here: just write.","entities":[{"type":"bold","offset":10,"length":4},{"type":"code","offset":45,"length":20}]}', 1, 1, 19, 0, 0, null, 1798792274011, null, null);
insert into outbox values (7, 7, null, 1, 1, 0, null, '{"kind":"text","text":"All ripe.\n\n⏱ 0s · 10→10 tokens · <$0.01 · 6% context","entities":[]}', 1, 1, 21, 0, 0, null, 1798792274676, null, null);
insert into outbox values (8, 8, null, 1, 0, 1, 22, '{"kind":"text","text":"🚀 Task #1 (pear) is starting.","entities":[]}', 1, 1, 23, 0, 0, null, 1798792274731, null, null);
insert into outbox values (9, 8, null, 1, 0, 0, null, '{"kind":"text","text":"✅ Task #1 (pear) done: plant a tree\n\nPlanted.\n\n1 file +1 −0, not merged · 0s · 20→20 tokens · <$0.01\nBranch c3-task-1-3311 in {{ROOT}}/c3/state/worktrees/c3-task-1-3311\nReply to continue.","entities":[{"type":"bold","offset":2,"length":19},{"type":"code","offset":108,"length":14},{"type":"code","offset":126,"length":49}],"buttons":[[{"text":"📄 Diff","data":"c3:/diff 1"},{"text":"🔀 Merge","data":"c3:/merge 1"},{"text":"🗑 Discard","data":"c3:/discard 1"}]]}', 1, 1, 24, 0, 0, null, 1798792275936, null, '{"buttons":[[{"text":"📄 Diff","data":"c3:/diff 1"},{"text":"🔀 Merge","data":"c3:/merge 1"},{"text":"🗑 Discard","data":"c3:/discard 1"}]]}');
insert into outbox values (10, 9, null, 2, 0, 1, 1, '{"spans":[{"style":"plain","text":"📨 Held — nothing lost. 1 message queued. Send /status to check."}]}', 1, 1, 2, 0, 0, null, 1798792276741, null, null);
insert into outbox values (11, 6, null, 2, 0, 1, null, '{"kind":"text","text":"🔗 Attached: Claude Code in {{ROOT}}/project","entities":[{"type":"code","offset":28,"length":23}]}', 1, 1, 25, 0, 0, null, 1798792278084, null, null);
insert into outbox values (12, 5, null, 2, 0, 1, null, '{"kind":"text","text":"🔗 Attached: test-host in {{ROOT}}/project\nThis host does not report its final answer, so only what it sends with the reply tool appears here.","entities":[{"type":"code","offset":26,"length":23}]}', 1, 1, 27, 0, 0, null, 1798792278620, null, null);
insert into outbox values (13, 5, null, 2, 0, 1, 28, '{"kind":"text","text":"📨 Held — nothing lost. 1 message queued. Send /status to check.","entities":[]}', 1, 1, 29, 0, 0, null, 1798792278656, null, null);
insert into outbox values (14, 5, null, 0, 0, 0, null, '{"kind":"text","text":"❓ Question\n\nWhich ladder?\n\nOr reply to this message with your own answer.","entities":[{"type":"bold","offset":0,"length":10}],"buttons":[[{"text":"Tall","data":"c3:card:012a31e0832e82c59bee12be:0.pick.0"}],[{"text":"Short","data":"c3:card:012a31e0832e82c59bee12be:0.pick.1"}]]}', 1, 1, 30, 0, 0, null, 1798792278687, null, '{"buttons":[[{"text":"Tall","data":"c3:card:012a31e0832e82c59bee12be:0.pick.0"}],[{"text":"Short","data":"c3:card:012a31e0832e82c59bee12be:0.pick.1"}]]}');
insert into outbox values (15, 8, null, 2, 0, 1, null, '{"kind":"text","text":"🔗 Attached: test-host in {{ROOT}}/project\nThis host does not report its final answer, so only what it sends with the reply tool appears here.","entities":[{"type":"code","offset":26,"length":23}]}', 1, 0, null, 0, 0, null, 1798792278783, null, null);
insert into outbox values (16, 8, null, 1, 1, 0, null, '{"kind":"text","text":"The harvest is in.","entities":[]}', 1, 0, null, 0, 0, null, 1798792278869, null, null);
insert into outbox values (17, 8, 16, 1, 1, 1, null, '{"kind":"media","items":[{"type":"document","source":{"path":"{{ROOT}}/c3/state/uploads/5de31a7c908ab248800f5678/yield.txt"},"caption":"","captionEntities":[],"spoiler":false}]}', 1, 0, null, 0, 0, null, 1798792278869, '["{{ROOT}}/c3/state/uploads/5de31a7c908ab248800f5678/yield.txt"]', null);
CREATE TABLE progress (
        route integer not null references routes, message_id integer not null, session text not null,
        primary key (route, message_id)
      ) strict, without rowid;
CREATE TABLE sessions (
        id text primary key, info text not null, conversation text,
        route integer unique references routes, turn text
      ) strict;
insert into sessions values ('old', '{"id":"old","host":"mcp","label":"test-host","pid":28742,"cwd":"{{ROOT}}/project","interactive":true,"reportsAnswers":false}', 'old', 5, '{"owed":[{"route":5,"messages":[28]}],"repliedTo":null,"followUp":[],"lastId":null,"hops":0,"heardMember":false}');
insert into sessions values ('bab5f0b192d52e81e93e4a2a', '{"id":"bab5f0b192d52e81e93e4a2a","host":"claude","label":"pear (Claude Code)","pid":0,"cwd":"{{ROOT}}/repo","interactive":true,"reportsAnswers":true,"managed":true}', null, 7, '{"owed":[],"repliedTo":null,"followUp":[],"lastId":"d47d2935b5d3cb8bb1da15ae","hops":0,"heardMember":false}');
insert into sessions values ('mycqh86f-mhr-852adfeni1', '{"id":"mycqh86f-mhr-852adfeni1","host":"claude","label":"Claude Code","pid":29090,"cwd":"{{ROOT}}/project","interactive":true,"reportsAnswers":true}', 'd764f4e1-6e0a-4912-9562-977d2cc48b9a', 6, '{"owed":[{"route":6,"messages":[26]}],"repliedTo":null,"followUp":[],"lastId":"f18c3b92-bac3-49f1-852a-a1c261bd7302","hops":0,"heardMember":false}');
CREATE TABLE resumes (
        host text not null, conversation text not null, route integer references routes,
        cwd text not null, used_at integer not null,
        primary key (host, conversation)
      ) strict;
insert into resumes values ('claude', 'd764f4e1-6e0a-4912-9562-977d2cc48b9a', 6, '{{ROOT}}/project', 1798792278084);
insert into resumes values ('mcp', 'old', 5, '{{ROOT}}/project', 1798792278620);
insert into resumes values ('mcp', 'mycqh97l-mka-yx8e1qjp4z', 8, '{{ROOT}}/project', 1798792283883);
CREATE TABLE prompts (
        id text primary key, owner text not null, key text not null,
        route integer not null references routes, request text not null, options text not null,
        state text not null, draft text, verdict text, decided_by text, closure text,
        card integer, opened_at integer not null, closed_at integer,
        unique (owner, key)
      ) strict;
insert into prompts values ('012a31e0832e82c59bee12be', 'old', 'call:old:"question"', 5, '{"kind":"questions","skippable":false,"questions":[{"text":"Which ladder?","options":[{"label":"Tall"},{"label":"Short"}],"multiple":false}]}', '{"postAt":1798792278684,"expiresAt":1798792878684,"forMembers":false,"outlivesTurn":true}', 'open', '{"answers":[],"ticked":[]}', null, null, null, 14, 1798792278684, null);
CREATE TABLE telegram_polls (
        id text not null unique, chat integer not null, message_id integer not null,
        result text not null, stopping integer not null default 0
      ) strict;
CREATE TABLE web_messages (
        id integer primary key autoincrement, route integer not null references routes,
        key text not null unique, body text not null, revision integer not null default 1, at integer not null
      ) strict;
insert into web_messages values (1, 9, '4f37ab89-047c-47e0-a5dc-d70016eb4fbd', '{"author":"you","state":"saved","spans":[{"style":"plain","text":"from the browser"}],"files":[]}', 1, 1798792276732);
insert into web_messages values (2, 9, 'outbox:10', '{"author":"notice","spans":[{"style":"plain","text":"📨 Held — nothing lost. 1 message queued. Send /status to check."}],"buttons":[],"replyTo":{"id":1,"text":"from the browser"},"files":[]}', 1, 1798792276750);
CREATE TABLE web_files (
        id text primary key, message integer not null references web_messages on delete cascade,
        name text not null, path text not null
      ) strict;
CREATE TABLE web_logins (cookie text primary key, key text not null, used_at integer not null) strict;
insert into web_logins values ('ACZiORDC5RCpDfB-YujxpFM96qXiJFdW4INbWcnerSs', 'm2MMWojFpcUw5wIEnGXg2O5fPPVUNCL4EEQTTusX6NI', 1798792276423);
CREATE TABLE claude_sessions (id text primary key, pid integer not null, memo text not null) strict;
insert into claude_sessions values ('mycqh86f-mhr-852adfeni1', 29090, '{"transcript":"{{ROOT}}/home/.claude/projects/{{ROOT_AS_NAME}}-project/d764f4e1-6e0a-4912-9562-977d2cc48b9a.jsonl","conversation":"d764f4e1-6e0a-4912-9562-977d2cc48b9a","since":1798792278347,"offset":200547,"unchecked":false,"turn":{"id":"7346b334-57ab-48c2-8379-6d290cef9e2c","open":true,"fromChat":true}}');
CREATE TABLE codex_homes (path text primary key) strict;
CREATE TABLE codex_threads (id text primary key, home text not null, adapter integer, reported text) strict;
CREATE TABLE agents (
        name text primary key, cwd text not null, runner text not null, model text, purpose text, persona text,
        auto integer not null) strict;
insert into agents values ('pear', '{{ROOT}}/repo', 'claude', null, 'Tends the pears', null, 0);
CREATE TABLE agent_grants (
        id integer primary key autoincrement, agent text not null references agents on delete cascade,
        kind text not null, value text not null, unique (agent, kind, value)) strict;
CREATE TABLE agent_usage (
        agent text not null, at integer not null, input_tokens integer, output_tokens integer,
        cached_tokens integer, cost_usd real) strict;
insert into agent_usage values ('pear', 1798792274673, 10, 10, 0, 0.00024);
insert into agent_usage values ('pear', 1798792275655, 20, 20, 0, 0.00048);
CREATE TABLE agent_audit (
        id integer primary key, agent text not null, at integer not null, session text not null,
        call text not null, tool text not null, detail text not null, verdict text not null, danger text,
        card text, unique (session, call)) strict;
insert into agent_audit values (1, 'pear', 1798792275497, '28b83e945963259fd1fb75bb', 'toolu_7c159d0265c6487f9a5c51eacfeb675c', 'Write', '{{ROOT}}/c3/state/worktrees/c3-task-1-3311/tree.txt', 'allowed inside its own directory', null, null);
CREATE TABLE agent_checkpoints (
        id integer primary key autoincrement, route integer not null references routes on delete cascade,
        conversation text not null, checkpoint text not null) strict;
CREATE TABLE agent_notes (
        id integer primary key autoincrement, agent text not null references agents on delete cascade,
        text text not null) strict;
CREATE TABLE tasks (
        id integer primary key autoincrement, agent text not null, state text not null, data text not null,
        route integer as (data ->> 'route') references routes) strict;
insert into tasks values (1, 'pear', 'done', '{"agent":"pear","directory":"{{ROOT}}/repo","route":8,"goal":"plant a tree","state":"done","createdAt":1798792274723,"maxMinutes":120,"spentMs":935,"usage":{"inputTokens":20,"outputTokens":20,"cachedTokens":0,"costUsd":0.00048,"contextPercent":6},"since":{"ms":0,"costUsd":0,"iterations":0},"notes":[],"summary":"Planted.","restarts":0,"id":1,"worktree":{"checkout":"{{ROOT}}/repo","path":"{{ROOT}}/c3/state/worktrees/c3-task-1-3311","cwd":"{{ROOT}}/c3/state/worktrees/c3-task-1-3311","branch":"c3-task-1-3311","base":"84e4efbc8aec51312fec6fe329a5f9198cbf68cf","target":"main","leftOut":false},"work":"kept","conversation":"1a178b1d-9b58-4a81-aebb-7004103acdf8","changes":{"files":1,"added":1,"removed":0,"ignored":[]},"endedAt":1798792275814,"reason":"","result":9}');
CREATE TABLE task_posts (
        post integer primary key references outbox on delete cascade, task integer not null) strict;
insert into task_posts values (8, 1);
insert into task_posts values (9, 1);
CREATE TABLE teams (name text primary key, lead text not null, members text not null) strict;
CREATE TABLE unattended_turns (target text not null, source text, at integer not null) strict;
CREATE TABLE peer_receipts (id text primary key, at integer not null) strict;
CREATE TABLE secretaries (agent text primary key references agents on delete cascade) strict;
CREATE TABLE jobs (
        id integer primary key autoincrement, route integer not null references routes, kind text not null,
        words text not null, rule text not null, text text not null, set_by text,
        next_at integer not null, zone text not null, hindrance text,
        digest_of text references secretaries on delete cascade) strict;
insert into jobs values (1, 3, 'reminder', '+3d', '{"kind":"once","at":1799051473395}', 'order mulch', null, 1799051473395, 'UTC', null, null);
delete from sqlite_sequence;
insert into sqlite_sequence values ('routes', 9);
insert into sqlite_sequence values ('inbox', 10);
insert into sqlite_sequence values ('outbox', 17);
insert into sqlite_sequence values ('jobs', 1);
insert into sqlite_sequence values ('tasks', 1);
insert into sqlite_sequence values ('web_messages', 2);
CREATE INDEX inbox_by_route on inbox (route, state, id);
CREATE INDEX inbox_by_token on inbox (token) where token is not null;
CREATE INDEX inbox_pending on inbox (id) where pending is not null;
CREATE TRIGGER note_attachments_0 after insert on inbox
        when instr(new.message, '"attachments"') begin
          insert or replace into attachments
          select new.route, value ->> 'fileId', value,
            json_remove(new.message, '$.text', '$.attachments', '$.replyTo', '$.album')
          from json_each(new.message, '$.attachments');
        end;
CREATE TRIGGER note_attachments_1 after update of message on inbox
        when instr(new.message, '"attachments"') begin
          insert or replace into attachments
          select new.route, value ->> 'fileId', value,
            json_remove(new.message, '$.text', '$.attachments', '$.replyTo', '$.album')
          from json_each(new.message, '$.attachments');
        end;
CREATE INDEX outbox_due on outbox (priority, id) where sent_revision < revision and failure is null;
CREATE INDEX outbox_unsent on outbox (id) where message_id is null;
CREATE INDEX outbox_by_message on outbox (message_id) where message_id is not null;
CREATE INDEX prompts_waiting on prompts (route) where state <> 'closed';
CREATE INDEX prompts_by_card on prompts (card) where card is not null;
CREATE INDEX web_messages_by_route on web_messages (route, id);
CREATE INDEX web_files_by_message on web_files (message);
CREATE INDEX agent_usage_at on agent_usage (at);
CREATE INDEX tasks_state on tasks (state);
CREATE INDEX unattended_turns_by_target on unattended_turns (target, at);
