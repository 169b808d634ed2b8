// A restore keeps the chat's later messages, and brings back no login.
import { carryRows, type RestoreStep } from "@c3/core/store/Restore"
import { Effect } from "effect"

export const restoreWeb: RestoreStep = Effect.fnUntraced(function* (restore) {
  yield* restore.run("delete from web_logins")
  for (const table of ["web_logins", "web_messages"]) yield* carryRows(restore, table)
  // A message whose id or key the backup uses for another was left out, and its files go with it.
  const files = yield* restore.current<{
    id: string
    message: number
    name: string
    path: string
    key: string
  }>("select web_files.*, key from web_files join web_messages on web_messages.id = message")
  for (const { key, ...file } of files)
    if (
      (yield* restore.run("select 1 from web_messages where id = ? and key = ?", [file.message, key]))
        .length > 0
    )
      yield* restore.insert("web_files", file)
  return []
})
