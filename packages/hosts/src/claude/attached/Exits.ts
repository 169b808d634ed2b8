import { Inbox } from "@c3/core/inbound/Inbox"
import { Outbox } from "@c3/core/outbound/Outbox"
// The last look at a Claude Code that has gone, which may have been while no broker ran.
import { say } from "@c3/core/ports/Content"
import { Hooks } from "@c3/core/runtime/Hooks"
import { Effect } from "effect"
import type { Memos } from "./Memos.ts"
import { makeReceipts } from "./Receipts.ts"
import { findTranscript } from "./Transcript.ts"
import { makeTurnReader, type Reading, type Ending } from "./TurnReader.ts"

const endingOf = ({ ending, over }: Reading): Ending =>
  ending ?? { outcome: over ? "answered" : "interrupted", text: "" }

export const watchExits = Effect.fnUntraced(function* (memos: Memos) {
  const [inbox, outbox, hooks] = yield* Effect.all([Inbox, Outbox, Hooks])

  yield* hooks.on(
    "sessionEnding",
    Effect.fnUntraced(function* ({ session, report }) {
      const { id, host, pid, label, reportsAnswers } = session.info
      if (host !== "claude" || session.info.managed || !reportsAnswers) return
      const stored = yield* memos.open(id, pid)
      const { memo } = stored
      const { folder, conversation } = memo
      const reader = makeTurnReader({
        ...stored,
        report,
        transcript: () => memo.transcript ?? (folder && conversation && findTranscript(folder, conversation)),
        tokens: inbox.unconfirmed(id),
        found: makeReceipts(report).found,
        chatWaits: () => session.turn.followUp.length > 0,
        endingOf: (turn) => ({ ...endingOf(turn), backgroundWork: !turn.ending?.limit || turn.willContinue }),
      })
      yield* reader.read
      const turn = reader.open()
      // Core says of an unfinished turn that its session ended first.
      if (turn?.ending || turn?.over) yield* reader.finish(endingOf(turn))

      if (!memo.timers?.length) return
      const notice = say(
        `⏰ ${label} has gone, so nothing will come of the timer that it had set. /schedule makes one that lasts.`,
      )
      const askers = session.running?.askers.map(({ route }) => route) ?? []
      for (const route of new Set([...session.turn.followUp, ...askers]))
        yield* outbox.post(route, notice, { priority: "answer" })
    }),
  )
})
