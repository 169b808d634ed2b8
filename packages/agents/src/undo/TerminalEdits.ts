// Keeps the checkpoints of attached terminals, so that `/undo` works there as it does for agents.
import type { RouteId } from "@c3/core/ports/Route"
import type { ToolUse } from "@c3/core/ports/Runner"
import type { SessionState, TurnId } from "@c3/core/ports/SessionState"
import { Hooks } from "@c3/core/runtime/Hooks"
import { Turns } from "@c3/core/turns/Turns"
import { Effect } from "effect"
import { CheckpointRepo, undoButton } from "../repos/CheckpointRepo.ts"
import type { EditRecorder } from "./EditRecorder.ts"

interface TurnEdits {
  readonly recorder: EditRecorder
  readonly turn: TurnId | undefined
  readonly route: RouteId
  checkpoint: number | undefined
}

/** Not every host names its conversations. */
export const conversationOf = ({ conversation, info }: SessionState): string => conversation ?? info.id

export const recordTerminalEdits = Effect.gen(function* () {
  const checkpoints = yield* CheckpointRepo
  const hooks = yield* Hooks
  const open = new Map<SessionState, TurnEdits>()
  const oneAtATime = (yield* Effect.makeSemaphore(1)).withPermits(1)

  const close = (session: SessionState): Effect.Effect<void> => {
    const edits = open.get(session)
    return edits && open.delete(session) ? edits.recorder.release : Effect.void
  }

  const editsOf = Effect.fnUntraced(function* (session: SessionState, route: RouteId) {
    const [known, turn] = [open.get(session), session.running?.id]
    if (known && known.turn === turn && known.route === route) return known
    const fresh: TurnEdits = {
      recorder: checkpoints.recorder(session.info.cwd),
      turn,
      route,
      checkpoint: undefined,
    }
    open.set(session, fresh)
    yield* known?.recorder.release ?? Effect.void
    return fresh
  })

  // A terminal does not report a call that was denied. With one id for all, each call takes the place of the last.
  const before = (session: SessionState, route: RouteId, use: ToolUse): Effect.Effect<void> =>
    Effect.flatMap(editsOf(session, route), ({ recorder }) => recorder.before({ ...use, id: "edit" }))

  /** A terminal's turn outlives a restart of c3, so its checkpoint is saved after each edit. */
  const save = Effect.fnUntraced(
    function* (session: SessionState, edits: TurnEdits) {
      const { checkpoint, route } = edits
      const files = edits.recorder.reported()
      if (files.length === 0) {
        if (checkpoint !== undefined) yield* checkpoints.remove(checkpoint)
        edits.checkpoint = undefined
      } else if (checkpoint === undefined || !(yield* checkpoints.setFiles(checkpoint, files)))
        edits.checkpoint = yield* checkpoints.add({
          route,
          conversation: conversationOf(session),
          kind: "turn",
          files,
        })
    },
    (saving) => oneAtATime(saving),
  )

  const edited = Effect.fnUntraced(function* (
    session: SessionState,
    route: RouteId,
    path: string,
    hunks: string,
  ) {
    const edits = yield* editsOf(session, route)
    yield* edits.recorder.edited(path, hunks)
    yield* save(session, edits)
  })

  yield* hooks.on("sessionEvent", ({ session, event }) => {
    if (event._tag === "TurnFinished") return close(session)
    if (session.info.managed || session.route === null) return Effect.void
    if (event._tag === "EditComing") return before(session, session.route, event.use)
    return event._tag === "FileEdited" ? edited(session, session.route, event.path, event.diff) : Effect.void
  })
  yield* hooks.on("sessionEnded", ({ session }) => close(session))
  yield* (yield* Turns).decorate((session, _, content) =>
    Effect.sync(() => {
      const id = open.get(session)?.checkpoint
      if (id === undefined) return content
      return { ...content, buttons: [...(content.buttons ?? []), [undoButton("↩️ Undo file edits", id)]] }
    }),
  )
})
