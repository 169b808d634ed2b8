// Pushes messages through an extension, and gives chat its controls.
import type { Controls } from "@c3/core/ports/Controls"
import type { Batch, Session } from "@c3/core/ports/Session"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { spellOutInvisible } from "@c3/util/Text"
import { Duration, Effect } from "effect"
import { makeDeskNotices } from "../shared/DeskNotices.ts"
import type { Conversation } from "./Conversation.ts"
import { pastTurnsOf } from "./Events.ts"
import type { ExtensionHost } from "./ExtensionHost.ts"

const REPLACEMENT_WAIT = Duration.seconds(20)

export const portOf = (host: ExtensionHost, conversation: Conversation): Session => {
  const { label, modes } = host
  const { jobs, look } = conversation
  const notReplacing = Effect.unsafeMakeLatch(true)
  const noticeFor = makeDeskNotices()

  /** A turn that is stopped takes the message with it. The message then starts a turn of its own. */
  const deliver = Effect.fnUntraced(function* ({ token, text }: Batch) {
    const push = notReplacing.whenOpen(conversation.push(token, text))
    if (!(yield* push) && !(yield* push)) return yield* refuse(`${label} did not take it in`)
  })

  const isInTurn = Effect.map(look, conversation.isInTurn)

  const compact = Effect.gen(function* () {
    if (yield* isInTurn)
      return yield* refuse(`${label} is in a turn. Send /compact when it has ended, or /stop first.`)
    yield* jobs.run("compact")
  })

  /** The host ends the extension along with the old conversation, and starts it again for the new one. */
  const newConversation = Effect.gen(function* () {
    yield* notReplacing.close
    if (yield* isInTurn) yield* jobs.run("stop")
    yield* Effect.raceFirst(Effect.ignore(jobs.lost), Effect.zipRight(jobs.run("new"), Effect.never)).pipe(
      Effect.catchAll((refusal) => (jobs.isOpen() ? Effect.fail(refusal) : Effect.void)),
      Effect.timeoutFail({
        duration: REPLACEMENT_WAIT,
        onTimeout: () => refuse(`${label} has not begun a new conversation. Look at its terminal.`),
      }),
    )
  }).pipe(Effect.ensuring(notReplacing.open))

  const change = (name: string, params: object): Effect.Effect<undefined, Refusal> =>
    Effect.as(Effect.zipRight(jobs.run(name, params), look), undefined)

  const controls: Controls = {
    interrupt: Effect.flatMap(isInTurn, (runs) =>
      runs
        ? Effect.asVoid(jobs.run("stop"))
        : refuse(`${label} is not in a turn, so there is nothing to stop.`),
    ),
    compact,
    newConversation,
    ...(modes && { modes, setMode: (mode) => change("setMode", { mode }) }),
    ...(host.canSetModel && { models: jobs.read("models"), setModel: (to) => change("setModel", to) }),
    refreshFacts: look,
    recentTurns: (most) => Effect.map(jobs.read("history"), (history) => pastTurnsOf(history).slice(-most)),
    showAtDesk: (topic, notice) =>
      Effect.suspend(() => {
        const shown = { topic: topic && spellOutInvisible(topic), message: noticeFor(topic, notice) }
        return conversation.fork(Effect.ignore(jobs.run("show", shown)))
      }),
    whyNot: (control) => host.whyNot[control],
  }

  return { deliver, answer: conversation.answer, controls }
}
