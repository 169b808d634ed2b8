// The message with which setup ends in the chat.
import { Outbox } from "@c3/core/outbound/Outbox"
import { bold, say } from "@c3/core/ports/Content"
import { Routes } from "@c3/core/routes/Routes"
import { routeSwitch } from "@c3/core/routes/RouteSettings"
import { commandButton } from "@c3/core/runtime/Commands"
import { operation } from "@c3/core/runtime/Operation"
import { Store } from "@c3/core/store/Store"
import { Effect } from "effect"
import { Bot } from "../Bot.ts"
import { Chats } from "../Chats.ts"
import { Greet } from "./Endpoints.ts"

const GREETED = routeSwitch("telegram_greeted")

const GREETING = {
  ...say(
    bold("👋 c3 is ready."),
    "\n\nOpen Claude Code or Codex in a terminal, as you always do. To reach it from here, send /attach, also after you have left the desk.",
    "\n\nWith no terminal open, /create starts an agent in one of your folders. /help lists the rest.",
  ),
  buttons: [
    [commandButton("🔗 Attach a terminal", "/attach"), commandButton("➕ Start an agent", "/create")],
  ],
}

export const greet = operation({
  ...Greet,
  run: Effect.fnUntraced(function* () {
    const [bot, chats, routes, outbox, store] = yield* Effect.all([Bot, Chats, Routes, Outbox, Store])
    const chat = chats.groups().find(({ isDefault }) => isDefault)?.chat ?? bot.settings().operators[0]
    if (chat === undefined) return {}
    const { id } = yield* routes.ensure(chats.place(chat))
    if (!routes.setting(id, GREETED))
      yield* store.transaction(
        Effect.zipRight(
          outbox.post(id, GREETING, { priority: "notice" }),
          routes.setSetting(id, GREETED, true),
        ),
      )
    return {}
  }),
})
