// The web chat's migrations, and its part in restoring a backup.
import type { AnyRow, Restore, Tables } from "@c3/core/ports/Tables"
import { Effect } from "effect"

/** A restore keeps the chat's later messages, and brings back no login. */
const restoreWeb = Effect.fnUntraced(function* (restore: Restore) {
  yield* restore.replaceRows("web_logins")
  yield* restore.replaceRows("web_push")
  yield* restore.carryRows("web_messages")
  // A message whose id or key the backup uses for another was left out, and its files go with it.
  const files = "select web_files.*, key from web_files join web_messages on web_messages.id = message"
  for (const { key = null, message = null, ...file } of yield* restore.current<AnyRow>(files)) {
    const [kept] = yield* restore.run("select 1 from web_messages where id = ? and key = ?", [message, key])
    if (kept) yield* restore.insert("web_files", { ...file, message })
  }
})

export const webTables: Tables = {
  owner: "web",
  steps: [
    [
      // key: the browser's id for the message, or its outbox row, so that a retry adds nothing.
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
    [
      `create table web_push (
        login text primary key references web_logins on delete cascade,
        endpoint text not null unique, p256dh text not null, auth text not null
      ) strict`,
    ],
  ],
  restore: restoreWeb,
}
