// Lets /stop reach the tasks and merges of the chat where it is sent.
import { Bindings } from "@c3/agents/Bindings"
import { Inbox } from "@c3/core/inbound/Inbox"
import { type Content, say } from "@c3/core/ports/Content"
import { Commands } from "@c3/core/runtime/Commands"
import { Sessions } from "@c3/core/sessions/Sessions"
import { Effect } from "effect"
import { cancelButton } from "./Buttons.ts"
import { awaitsVerdict, type Task } from "./Task.ts"
import { Tasks } from "./Tasks.ts"
import { lineOf } from "./Wording.ts"

const OFFERED = 8

const offer = (first: Content | undefined, going: ReadonlyArray<Task>): Content => ({
  spans: [
    ...(first?.spans ?? []),
    ...say(first ? "\n\n" : "", "Still going here:\n", going.map(lineOf).join("\n")).spans,
  ],
  buttons: going.slice(0, OFFERED).map((task) => [cancelButton(task, `⏹ Cancel #${task.id}`)]),
})

export const extendStop = Effect.gen(function* () {
  const commands = yield* Commands
  const sessions = yield* Sessions
  const inbox = yield* Inbox
  const bindings = yield* Bindings
  const tasks = yield* Tasks

  /** An agent that is still starting has no session yet, only a queued message. */
  const hasTurn = Effect.fnUntraced(function* (route: number) {
    const session = sessions.holder(route)
    if (session?.working || session?.running) return true
    return (
      (session ?? bindings.agentAt(route)) !== undefined && (yield* inbox.list(route, "queued", 1)).length > 0
    )
  })

  yield* commands.extend(
    "stop",
    Effect.fnUntraced(function* ({ route, args, message, shown }, next) {
      // An edit restarts the chat's turn by way of this command, and a button that showed a turn means that one.
      if (message.edited || shown !== undefined) return yield* next
      if (/^#?\d+$/.test(args)) return say(yield* tasks.cancel((yield* tasks.get(args)).id))
      const active = (yield* tasks.list({ active: true })).filter((it) => it.route === route.id).toReversed()
      // Cancelling a team's task stops its parts.
      const going = active.filter((it) => !awaitsVerdict(it) && !active.some(({ id }) => id === it.parent))
      const merging = tasks.beingMerged(route.id)
      if (going.length === 0 && merging.length === 0) return yield* next

      const inTurn = yield* hasTurn(route.id)
      const [only] = going
      if (only && going.length === 1 && !inTurn && merging.length === 0) {
        // Its result says so, and has a Continue button.
        yield* tasks.cancel(only.id, { text: "You stopped it." })
        return undefined
      }
      const lines = yield* Effect.forEach(merging, (id) =>
        Effect.catchAll(tasks.cancel(id), (refusal) => Effect.succeed(refusal.message)),
      )
      const turn = inTurn
        ? yield* Effect.catchAll(next, (it) => Effect.succeed(say(`⚠️ ${it.message}`)))
        : undefined
      const spans = [
        ...say(lines.join("\n"), turn && lines.length > 0 ? "\n" : "").spans,
        ...(turn?.spans ?? []),
      ]
      const first = turn || lines.length > 0 ? { spans } : undefined
      return going.length > 0 ? offer(first, going) : first
    }),
  )
})
