import { type Tables } from "@c3/core/ports/Tables"

export const webTables: Tables = {
  owner: "web",
  steps: [
    [
      // key: the browser's id for the message, or its outbox row, so that a second try adds nothing.
      `create table web_messages (
        id integer primary key autoincrement, route integer not null references routes,
        key text not null unique, body text not null, revision integer not null default 1, at integer not null
      ) strict`,
      `create index web_messages_by_route on web_messages (route, id)`,
      `create table web_files (
        id text primary key, message integer not null references web_messages on delete cascade,
        name text not null, path text not null
      ) strict`,
      `create index web_files_by_message on web_files (message)`,
      // Both halves of a login are stored as hashes.
      `create table web_logins (cookie text primary key, key text not null, used_at integer not null) strict`,
    ],
  ],
}
