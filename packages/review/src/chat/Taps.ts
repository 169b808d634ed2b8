// Reads the words of a command's own buttons, which nobody types.
import { Outbox } from "@c3/core/outbound/Outbox"
import type { Button } from "@c3/core/ports/Content"
import { commandButton, type Invocation } from "@c3/core/runtime/Commands"
import { Effect } from "effect"

export interface Tap {
  readonly action: string
  /** A view's id, or a run's. */
  readonly id: string
  readonly numbers: ReadonlyArray<number>
}

/** Undefined for a typed command, whose words are the person's own whatever they look like. */
export const tapOf = ({ message, args }: Invocation): Tap | undefined => {
  const [action = "", id = "", ...rest] = args.split(" ")
  return message.event?.kind === "tap" && /^[\da-f]{16,24}$/.test(id)
    ? { action, id, numbers: rest.map(Number) }
    : undefined
}

/** The outbox row of the message that was tapped, while c3 still has it. */
export const tappedPost = Effect.fnUntraced(function* ({ route, message }: Invocation) {
  return (yield* (yield* Outbox).findSent(route.channel, route.chat, message.id))?.id
})

/** Previous and Next, as far as there are such pages. */
export const pageButtons = (page: number, pages: number, line: `/${string}`): ReadonlyArray<Button> => [
  ...(page > 0 ? [commandButton("◀️ Previous", `${line} ${page - 1}`)] : []),
  ...(page + 1 < pages ? [commandButton("Next ▶️", `${line} ${page + 1}`)] : []),
]
