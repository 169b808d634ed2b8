/** The command menu that Telegram's apps show beside the message box. */
import type { Command } from "@c3/core/runtime/Commands"
import { shorten } from "@c3/util/Text"
import type { BotCommand, BotCommandScope } from "grammy/types"

const MENU_LENGTH = 20

export const menuOf = (commands: ReadonlyArray<Command>): Array<BotCommand> =>
  commands
    .filter(({ name, section }) => name.length <= 32 && (commands.length <= MENU_LENGTH || !section))
    .map(({ name, summary }) => ({ command: name, description: shorten(summary, 256) }))

/** A menu that another program left in one of these scopes would hide c3's, which is in the default scope. */
export const narrowerScopes = (
  operators: ReadonlyArray<number>,
  groups: ReadonlyArray<number>,
): Array<BotCommandScope> => [
  { type: "all_private_chats" },
  { type: "all_group_chats" },
  { type: "all_chat_administrators" },
  ...[...operators, ...groups].map((chat_id) => ({ type: "chat" as const, chat_id })),
  ...groups.map((chat_id) => ({ type: "chat_administrators" as const, chat_id })),
]
