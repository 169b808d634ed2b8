// Names the topics that Telegram's apps make by themselves, for a message sent outside any topic of a private chat.
import type { RouteId } from "@c3/core/ports/Route"
import { Routes, sameName } from "@c3/core/routes/Routes"
import { routeSwitch } from "@c3/core/routes/RouteSettings"
import { Hooks } from "@c3/core/runtime/Hooks"
import { makeWorkers, type Next } from "@c3/core/runtime/Workers"
import { Sessions } from "@c3/core/sessions/Sessions"
import { shorten } from "@c3/util/Text"
import { Effect } from "effect"
import { basename } from "node:path"
import { ChatApi } from "./ChatApi.ts"

/** Nobody chose this topic's name. */
export const UNNAMED = routeSwitch("telegram_unnamed")

/** The first session that holds such a topic gives it the name of its folder. */
export const nameTopics = Effect.gen(function* () {
  const routes = yield* Routes
  const sessions = yield* Sessions
  const api = yield* ChatApi

  const workers = yield* makeWorkers(
    "Naming topic",
    Effect.fnUntraced(function* (id: RouteId): Effect.fn.Return<Next> {
      const folder = shorten(basename(sessions.holder(id)?.info.cwd ?? ""), 100)
      if (folder === "" || !routes.setting(id, UNNAMED)) return "idle"
      yield* routes.setSetting(id, UNNAMED, false)
      const { chat, thread } = routes.get(id)
      const others = routes.all().filter((it) => it.chat === chat && it.id !== id && it.unreachable === null)
      let name = folder
      for (let serial = 2; others.some((it) => sameName(it.name, name)); serial++)
        name = `${folder} ${serial}`
      if (yield* Effect.isSuccess(api.call(chat)("editForumTopic", { message_thread_id: thread, name })))
        yield* routes.rename(id, name)
      return "idle"
    }),
  )
  yield* (yield* Hooks).on("routeChanged", ({ route }) =>
    routes.setting(route, UNNAMED) ? workers.wake(route) : Effect.void,
  )
})
