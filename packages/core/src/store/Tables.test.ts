import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { migrate, openDatabase } from "./Database.ts"
import { coreTables } from "./Tables.ts"

const RELEASED = {
  deleted: "The topic was deleted in Telegram. Attach the session to another topic, or create a new one.",
  closed: "The topic is closed in Telegram. Reopen it, or attach the session to another topic.",
  topicsOff:
    "Topics are switched off in the group. Turn them on in its settings (Edit) and write there, or attach the session to the group itself.",
  removed: "The bot is no longer in the group. Add it again, as an admin with Manage Topics.",
  muted: "The bot may not post in the group. Make it an admin, with Manage Topics.",
  blocked: "The bot is blocked, or was never started, in this private chat. Open the chat and press Start.",
  unknownChat: "Telegram knows no such chat for this bot. Pair it again with: c3 pair",
  unpaired: "The chat is not in the allowlist. Pair it with: c3 pair",
  refused: "Telegram keeps the bot out (Forbidden: odd). Check its rights in that chat.",
}

it.scoped("turns each stored sentence on an unreachable route into its code, and keeps unknown sends", () =>
  Effect.gen(function* () {
    const database = yield* openDatabase(":memory:")
    const { run } = database
    yield* migrate(database, [{ ...coreTables, steps: coreTables.steps.slice(0, 2) }])
    for (const [thread, sentence] of [...Object.values(RELEASED), null].entries())
      yield* run(
        "insert into routes (channel, chat, thread, kind, name, unreachable) values ('telegram', 1, ?, 'topic', 'a', ?)",
        [thread, sentence],
      )
    yield* run(
      "insert into outbox (route, priority, by_agent, silent, part, stored_at, doubts) values (1, 0, 0, 0, '{}', 0, 2)",
    )
    yield* migrate(database, [coreTables])
    const routes = yield* run("select unreachable from routes order by id")
    expect(routes.map(({ unreachable }) => unreachable)).toEqual([...Object.keys(RELEASED), null])
    expect(yield* run("select unknown_sends from outbox")).toEqual([{ unknown_sends: 2 }])
  }),
)
