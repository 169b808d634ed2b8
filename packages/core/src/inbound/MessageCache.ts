// New inbox rows' messages, by row id. A row is read back for its push and its receipt, and decoding it twice slows a backlog.
import type { Message } from "../ports/Message.ts"

/** Room for a few thousand short messages. Held ones stay, so it is emptied when full. */
const MAX_BYTES = 2_000_000

const bytesOf = ({ text, replyTo }: Message): number => 500 + text.length + (replyTo?.text.length ?? 0)

export const makeMessageCache = () => {
  const messages = new Map<number, Message>()
  let bytes = 0
  const clear = (): void => {
    messages.clear()
    bytes = 0
  }
  return {
    clear,
    get: (id: number): Message | undefined => messages.get(id),
    set: (id: number, message: Message): void => {
      if (bytes > MAX_BYTES) clear()
      bytes += bytesOf(message)
      messages.set(id, message)
    },
    delete: (id: number): void => {
      const known = messages.get(id)
      if (known) bytes -= bytesOf(known)
      messages.delete(id)
    },
  }
}
