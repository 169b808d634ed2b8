// Recognises the messages that ask for one of the host's own slash commands or skills.
import type { Message } from "./Message.ts"
import type { Item } from "./Session.ts"

const SLASH_COMMAND = /^\s*\/(\p{L}[\p{L}\p{N}_:‐‑–—-]*)(?:\s+|$)/u

/** A chat's commands cannot hold `-` or `:`, and a phone may capitalise the name. */
const fold = (name: string): string => name.toLowerCase().replace(/[:‐‑–—-]/g, "_")

/** The host's spelling of a name, if it has that command. */
export const findHostCommand = (name: string, known: ReadonlyArray<string>): string | undefined =>
  known.includes(name) ? name : known.find((it) => fold(it) === fold(name))

/** The name as it was typed, and what follows it. A member's text, a forward, a caption or an edit is only ever text. */
export const slashCommandIn = ({
  sender,
  text,
  forwardedFrom,
  edited,
  attachments,
}: Message): { readonly name: string; readonly args: string } | undefined => {
  const isOwn = sender.role === "operator" && forwardedFrom === undefined && !edited && !attachments?.length
  const [head, name] = (isOwn && SLASH_COMMAND.exec(text)) || []
  return name === undefined ? undefined : { name, args: text.slice(head?.length).trim() }
}

/** A `Session.batchSize` for a host that runs a slash command only when that is the whole of its input. */
export const commandsAlone = (items: ReadonlyArray<Item>): number => {
  const at = items.findIndex(({ message }) => slashCommandIn(message))
  return at < 0 ? items.length : Math.max(at, 1)
}
