// Reads the transcript of a Claude Code that has gone, which may have been while no broker ran.
import type { HostLink } from "@c3/core/ports/HostLink"
import type { Connection } from "@c3/core/ports/SessionState"
import { Effect } from "effect"
import { makeReceipts } from "./Receipts.ts"
import type { Saveable } from "./SessionRepo.ts"
import { findTranscript } from "./Transcript.ts"
import { endingInTranscript, makeTurnReader } from "./TurnReader.ts"

export const reportAfterExit = Effect.fnUntraced(function* (
  link: HostLink["Type"],
  { session, report }: Pick<Connection, "session" | "report">,
  state: Saveable,
) {
  const { folder, conversation, transcript } = state.saved
  const reader = makeTurnReader({
    ...state,
    report,
    transcript: () => transcript ?? (folder && conversation && findTranscript(folder, conversation)),
    unconfirmed: link.unconfirmed(session.info.id),
    found: makeReceipts(report).found,
    chatWaits: () => session.turn.followUp.length > 0,
    endingOf: (turn) => ({
      ...endingInTranscript(turn),
      backgroundWork: !turn.ending?.limit || turn.willContinue,
    }),
  })
  yield* reader.read
  const turn = reader.open()
  // Core says of an unfinished turn that its session ended first.
  if (turn?.ending || turn?.over) yield* reader.finish(endingInTranscript(turn))

  const lostTimer = `⏰ ${session.info.label} has gone, so nothing will come of the timer that it had set. /schedule makes one that lasts.`
  if (state.saved.timers?.length) yield* link.tellWaiting(session, lostTimer)
})
