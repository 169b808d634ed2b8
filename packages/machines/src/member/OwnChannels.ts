// A member's own channels. One bot token allows one poller, so a member has the hub as its only channel.
import { Routes } from "@c3/core/routes/Routes"
import { Config } from "@c3/core/runtime/Config"
import { setValues } from "@c3/util/JsonEdits"
import type { JsonObject } from "@c3/util/JsonFile"
import type { Refusal } from "@c3/util/Refusal"
import { count } from "@c3/util/Text"
import { valueAt } from "@c3/util/Values"
import { Effect } from "effect"

const switchOf = (name: string): ReadonlyArray<string> => ["channels", name, "enabled"]
const isSetUp = (file: JsonObject, name: string): boolean =>
  Boolean(valueAt(file, name === "web" ? ["channels", name] : ["channels", name, "bot_token"]))

/** Returns what the person should know. Telegram goes off even with no token, or c3 would ask for one. */
export const switchOffChannels = Effect.gen(function* () {
  const routes = (yield* Routes).all()
  let inUse: ReadonlyArray<string> = []
  yield* (yield* Config).update((file) => {
    inUse = ["telegram", "web"].filter(
      (name) => isSetUp(file, name) && valueAt(file, switchOf(name)) !== false,
    )
    return setValues(
      file,
      [...new Set(["telegram", ...inUse])].map((name) => [switchOf(name), false] as const),
    )
  })
  const own = routes.filter(({ channel, kind }) => inUse.includes(channel) && kind === "topic")
  return [
    ...inUse.map(
      (name) =>
        `channels.${name}.enabled is now false on the member, which chats through the hub. Its agents, tasks and queues stay.`,
    ),
    ...(own.length > 0
      ? [
          `Nothing arrives any more in its ${count(own.length, "old topic")}, and what its agents say there goes to your DM. Attach them to the hub's topics.`,
        ]
      : []),
  ]
})

/** After leaving. A bot that was set up stays off, since the hub may use the same token. */
export const allowSetup = (config: Config["Type"]): Effect.Effect<void, Refusal> =>
  config.update((file) => (isSetUp(file, "telegram") ? [] : [[switchOf("telegram"), undefined]]))
