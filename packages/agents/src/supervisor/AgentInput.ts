// Hands a route's messages to its managed session: as a new turn, as a host's command, or into the running turn.
import { commandsAlone, findHostCommand, slashCommandIn } from "@c3/core/ports/HostCommands"
import type { Message } from "@c3/core/ports/Message"
import type { Input, RunnerError } from "@c3/core/ports/Runner"
import type { Batch, Item } from "@c3/core/ports/Session"
import { Effect } from "effect"
import type { ManagedSession } from "../Managed.ts"
import { AgentEvent, isBusy, isRunning, mustRetire } from "./AgentState.ts"
import type { RouteAgent } from "./RouteAgent.ts"

export const reachOf = (busy: boolean) =>
  ({ _tag: "ReachChanged", reach: { mode: "push", transport: "managed", busy } }) as const

/** A member's text asks for every approval, and another agent's or a schedule's is owed an answer of its own. */
export const mayJoin = (message: Message): boolean =>
  message.sender.role === "operator" && !slashCommandIn(message)

const inputOf = Effect.fnUntraced(function* (
  { token, items, text }: Batch,
  { controls }: ManagedSession,
): Effect.fn.Return<Input> {
  const verbatim = items.some(({ message }) => message.sender.role !== "operator" || message.forwardedFrom)
  const command = items[0] && slashCommandIn(items[0].message)
  if (!command) return { token, text, isCommand: false, verbatim }
  const known = yield* Effect.orElseSucceed(controls.hostCommands ?? Effect.succeed([]), () => [])
  // A host may have commands that it does not list.
  const name = findHostCommand(command.name, known) ?? command.name
  return { token, text: `/${name} ${command.args}`.trimEnd(), isCommand: true, verbatim }
})

export const makeAgentInput = (
  { state, signal }: RouteAgent,
  route: {
    readonly session: () => ManagedSession
    readonly prefersQueue: () => boolean
    readonly showWorking: Effect.Effect<void>
    readonly fail: (error: RunnerError) => Effect.Effect<void>
  },
) => {
  const turnOver = Effect.unsafeMakeLatch()
  let doing: "sending" | "joining" | undefined

  const during = <E>(what: typeof doing, action: Effect.Effect<void, E>): Effect.Effect<void, E> =>
    Effect.suspend(() => ((doing = what), action)).pipe(
      Effect.ensuring(Effect.sync(() => (doing = undefined))),
    )

  const letsJoin = (): boolean => {
    const now = state()
    return now._tag === "InTurn" && !mustRetire(now) && route.session().takesMore() && !route.prefersQueue()
  }

  const isJoinable = (): boolean => letsJoin() && route.session().isInTurn()

  const send = Effect.fnUntraced(function* (batch: Batch) {
    const [now, session] = [state(), route.session()]
    // Core ends the call once the claim is gone, and the rows then wait for the next session.
    if (!isRunning(now) || now._tag === "Failed" || mustRetire(now)) return yield* Effect.never
    yield* signal(AgentEvent.TurnBegan())
    yield* session.connection.report(reachOf(true))
    yield* route.showWorking
    const byMember = batch.items.some(({ message }) => message.sender.role === "member")
    const sending = Effect.flatMap(inputOf(batch, session), (input) => session.send(input, byMember))
    yield* Effect.catchAll(during("sending", sending), (error) =>
      Effect.zipRight(route.fail(error), Effect.never),
    )
  })

  const sendAfterTurn = Effect.fnUntraced(function* (batch: Batch) {
    while (route.session().isInTurn()) yield* Effect.zipRight(turnOver.close, turnOver.await)
    // Its end may have left the agent marked as busy with this input, which would keep it from being replaced.
    const now = state()
    if (now._tag === "InTurn" && mustRetire(now))
      yield* signal(AgentEvent.TurnEnded({ backgroundWork: now.backgroundWork, contextPercent: undefined }))
    yield* send(batch)
  })

  const join = (batch: Batch): Effect.Effect<void> =>
    Effect.flatMap(inputOf(batch, route.session()), (input) =>
      Effect.catchAll(during("joining", route.session().join(input)), () => sendAfterTurn(batch)),
    )

  return {
    /** During a turn it is none, unless the oldest can join that. */
    batchSize: (items: ReadonlyArray<Item>): number => {
      if (!isBusy(state())) return commandsAlone(items)
      const firstToWait = isJoinable() ? items.findIndex(({ message }) => !mayJoin(message)) : 0
      return firstToWait < 0 ? items.length : firstToWait
    },
    deliver: (batch: Batch): Effect.Effect<void> =>
      Effect.suspend(() =>
        isJoinable() && batch.items.every(({ message }) => mayJoin(message))
          ? join(batch)
          : sendAfterTurn(batch),
      ),
    /** Whether an operator's message would now join the running turn. */
    isJoinable,
    /** The same, or it would once the turn has its receipt. */
    letsJoin,
    /** A failure of the process then comes as that input's own. */
    isSending: () => doing === "sending",
    /** Call it once core has closed a turn. Input that the turn did not take in starts the next one. */
    turnEnded: Effect.suspend(() =>
      Effect.zipRight(doing === "joining" ? signal(AgentEvent.TurnBegan()) : Effect.void, turnOver.open),
    ),
  }
}

export type AgentInput = ReturnType<typeof makeAgentInput>
