// Writes a line in a Codex terminal. A client can do that only by running a `!` command, so the line is a shell comment.
import { preview } from "@c3/util/Text"
import { Effect } from "effect"
import type { Client } from "../protocol/Client.ts"
import { DESK_NOTE, noteId } from "../protocol/Follower.ts"

const MOST_WAITING = 3
const LONGEST = 200
/** The longest that a message waits for the comment to have run. */
const WRITING_MS = 2000
const SKIPPED = "c3: Codex skipped the message above. Please answer it now."

/** One line, with nothing that a shell could act on even if it knew no comments. */
const asComment = (notice: string): string =>
  DESK_NOTE + preview(notice.replace(/^c3: /, "").replace(/[\p{C}$`\\;&|<>(){}!^%]/gu, " "), LONGEST)

export const makeDeskNotes = (threadId: string) => {
  const waiting: Array<string> = []
  let writtenAt: number | undefined
  /** Limits `askAgain` to once per note, and to notes of this broker's. */
  let mayAskAgain = false
  return {
    add: (notice: string): void => {
      if (waiting.push(notice) > MOST_WAITING) waiting.shift()
    },
    /**
     * Codex shows the model such a command too. While the model is writing, that would cost one more request, so
     * call this only when Codex is idle, waits for a person, or has just begun a tool.
     */
    write: Effect.fnUntraced(function* (client: Client, idleAt: number | undefined) {
      if (waiting.length === 0) return
      writtenAt = idleAt
      mayAskAgain = true
      const command = asComment(waiting.splice(0).join(" "))
      yield* Effect.catchAll(client.call("thread/shellCommand", { threadId, command }), ({ message }) =>
        Effect.logWarning(`Could not write in a Codex terminal: ${message}`),
      )
    }),
    /** A prompt sent just as a note begins joins the note's turn, and gets no answer until another turn starts. */
    askAgain: Effect.fnUntraced(function* (client: Client) {
      if (!mayAskAgain) return
      mayAskAgain = false
      const input = [{ type: "text", text: SKIPPED }] as const
      yield* client.call("turn/start", { threadId, input, clientUserMessageId: noteId() })
    }),
    /** A turn that began now could take the comment in. */
    isWriting: (now: number): boolean => writtenAt !== undefined && now - writtenAt < WRITING_MS,
    becameIdle: (): void => void (writtenAt = undefined),
  }
}
