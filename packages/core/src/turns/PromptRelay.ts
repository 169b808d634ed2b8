// Decides whether, where and when a session's prompt becomes a card.
import { preview } from "@c3/util/Text"
import { Duration, Effect } from "effect"
import { Outbox } from "../outbound/Outbox.ts"
import { bold, say } from "../ports/Content.ts"
import { type Closure, KEYBOARD_DELAY, type Verdict } from "../ports/Prompt.ts"
import type { RouteId } from "../ports/Route.ts"
import type { SessionEvent } from "../ports/Session.ts"
import { askingRoutes, type SessionState } from "../ports/SessionState.ts"
import { Prompts } from "../prompts/Prompts.ts"

/** The longest that a card may keep the host's own dialog hidden. */
const HIDDEN_DIALOG_LIMIT = Duration.minutes(10)

export const makePromptRelay = Effect.gen(function* () {
  const prompts = yield* Prompts
  const outbox = yield* Outbox

  const tellAtDesk = (route: RouteId, session: SessionState, what: string): Effect.Effect<unknown> =>
    outbox.post(route, say(`🖥 ${session.info.label} is waiting at the desk: `, bold(preview(what, 200))), {
      priority: "notice",
      alert: askingRoutes(session).length > 0,
    })

  const opened = Effect.fnUntraced(function* (
    session: SessionState,
    { key, request, hidesDialog, outlivesTurn }: Extract<SessionEvent, { _tag: "PromptOpened" }>,
  ) {
    const answer = (verdict: Verdict | undefined): Effect.Effect<boolean> =>
      Effect.suspend(() => session.port?.answer(key, verdict) ?? Effect.succeed(false))
    const { followUp } = session.turn
    const asking =
      askingRoutes(session).at(-1) ??
      session.info.reportsTo ??
      (outlivesTurn || hidesDialog ? followUp.at(-1) : undefined)
    const route = asking ?? session.route
    if (route === null || !session.info.interactive || (hidesDialog && asking === undefined))
      return yield* Effect.asVoid(answer(undefined))

    const receiver = (outcome: Verdict | Closure): Effect.Effect<boolean> => {
      if (typeof outcome !== "string") return answer(outcome)
      const what = request.kind === "permission" ? `permission for ${request.tool}` : "an answer"
      return Effect.zipRight(
        outcome === "expired" ? tellAtDesk(route, session, what) : Effect.void,
        answer(undefined),
      )
    }
    const postAfter = asking === undefined ? KEYBOARD_DELAY : undefined
    const expiresAfter = hidesDialog ? HIDDEN_DIALOG_LIMIT : undefined
    const from = session.info
    yield* prompts.open(
      { owner: from.id, key, route, request, from, outlivesTurn, postAfter, expiresAfter },
      receiver,
    )
  })

  const waitingAtDesk = (session: SessionState, what: string): Effect.Effect<unknown> => {
    const route = askingRoutes(session).at(-1) ?? session.route
    return route === null || !session.info.interactive ? Effect.void : tellAtDesk(route, session, what)
  }

  return { opened, waitingAtDesk }
})
