// What chat can make a Codex terminal do.
import type { Controls } from "@c3/core/ports/Controls"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Deferred, Effect, type Scope } from "effect"
import { stillRunning } from "../../shared/StillRunning.ts"
import type { Client } from "../protocol/Client.ts"
import { endCommands } from "../protocol/Commands.ts"
import { FROM_NEXT_TURN, type ThreadFacts } from "../protocol/Facts.ts"
import type { Follower } from "../protocol/Follower.ts"
import { recentTurns } from "../protocol/History.ts"
import { changeModel, listModels } from "../protocol/Models.ts"
import type { ThreadSettings } from "../protocol/Protocol.ts"
import { commandNames, REVIEW } from "../protocol/Skills.ts"
import { canWrite, isIn, MODES, updateFor } from "./Modes.ts"

interface Thread {
  readonly id: string
  readonly cwd: string
  /** Undefined outside the shared server. */
  readonly shared: { readonly client: Client; readonly facts: ThreadFacts } | undefined
  readonly reader: Effect.Effect<Client, Refusal, Scope.Scope>
  readonly running: Follower["running"]
  readonly subagents: () => number
  /** Whether a chat waits for the running turn, and so will hear of its end. */
  readonly isAsked: () => boolean
  readonly caughtUp: Effect.Effect<void>
  /** Subscribes until the scope closes. Returns whether that worked. */
  readonly listen: Effect.Effect<boolean, never, Scope.Scope>
}

const OUTSIDE = "This Codex runs outside its shared server, so c3 cannot control it."
const AT_THE_DESK: Readonly<Record<string, string>> = {
  setMode: `${OUTSIDE} Type /permissions at the terminal instead.`,
  setModel: `${OUTSIDE} Type /model at the terminal instead.`,
  models: `${OUTSIDE} Type /model at the terminal instead.`,
  newConversation:
    "Codex lets only its terminal start a conversation. Type /new there, and then /attach here.",
}

const settingControls = (
  { id, cwd, running, listen }: Thread,
  client: Client,
  facts: ThreadFacts,
): Controls => {
  const oneAtATime = Effect.unsafeMakeSemaphore(1).withPermits(1)
  let writing: ThreadSettings | undefined
  const change = (make: (now: ThreadSettings) => Effect.Effect<void, Refusal>) =>
    Effect.gen(function* () {
      const now = (yield* listen) ? facts.settings() : undefined
      if (!now) return yield* refuse("Codex does not answer for this terminal. It may have been closed.")
      yield* make(now)
      return running() ? FROM_NEXT_TURN : undefined
    }).pipe(Effect.scoped, oneAtATime)
  return {
    modes: MODES,
    setMode: (mode) =>
      change((now) => {
        if (canWrite(now)) writing = now
        return Effect.flatMap(updateFor(mode, now, writing), (update) =>
          facts.change(id, update, (it) => isIn(mode, it)),
        )
      }),
    models: listModels(client, cwd, facts),
    setModel: (wanted) => change(() => changeModel(client, facts, id, wanted)),
    refreshFacts: Effect.zipRight(Effect.scoped(listen), facts.refreshLimits),
  }
}

export const makeControls = (thread: Thread) => {
  const { id: threadId, shared } = thread
  /** The turn that /stop is ending. `note` says what outlived it, unless its end has told the chat. */
  let stopping:
    | { readonly commands: ReadonlySet<string>; readonly note: Deferred.Deferred<string | undefined> }
    | undefined

  /** Returns the running turn, if any, and the server that can control it. */
  const readyToControl = Effect.fnUntraced(function* (atTheDesk: string) {
    if (!shared) return yield* refuse(`${OUTSIDE} ${atTheDesk} at the terminal instead.`)
    yield* thread.caughtUp
    return { server: shared.client, turn: thread.running() }
  })
  const reading = <A>(read: (client: Client) => Effect.Effect<A, Refusal>): Effect.Effect<A, Refusal> =>
    Effect.scoped(Effect.flatMap(thread.reader, read))

  const controls: Controls = {
    ...(shared && settingControls(thread, shared.client, shared.facts)),
    interrupt: Effect.gen(function* () {
      const { server, turn } = yield* readyToControl("Press Esc")
      if (!turn) return yield* refuse("Codex is not working, so there is nothing to stop.")
      const { note } = (stopping ??= {
        commands: turn.commands,
        note: yield* Deferred.make<string | undefined>(),
      })
      yield* Effect.tapError(server.call("turn/interrupt", { threadId, turnId: turn.runsAs }), () =>
        Effect.sync(() => (stopping = undefined)),
      )
      const left = yield* Deferred.await(note)
      if (left) return yield* refuse(`The turn has stopped. ${left}`)
    }),
    compact: Effect.gen(function* () {
      const { server, turn } = yield* readyToControl("Type /compact")
      if (turn)
        return yield* refuse("Codex is in the middle of a turn. Wait for its end, or send /stop first.")
      yield* server.call("thread/compact/start", { threadId })
    }),
    recentTurns: (most) => reading((client) => recentTurns(client, threadId, most)),
    hostCommands: Effect.map(
      reading((client) => commandNames(client, thread.cwd)),
      (names) => names.filter((name) => shared !== undefined || name !== REVIEW),
    ),
    whyNot: (control) => AT_THE_DESK[control],
  }

  return {
    controls,
    /** Call it at each turn's end. It ends the commands of one that /stop ended, and says what still runs. */
    turnEnded: Effect.fnUntraced(function* (wasInterrupted: boolean): Effect.fn.Return<string | undefined> {
      const stop = stopping
      stopping = undefined
      const ending =
        shared &&
        (stop || wasInterrupted) &&
        endCommands(shared.client, threadId, stop?.commands ?? new Set())
      const commands = ending ? yield* Effect.orElseSucceed(ending, () => undefined) : undefined
      const note =
        commands &&
        stillRunning([...commands, ...Array.from({ length: thread.subagents() }, () => "a subagent")])
      if (stop) yield* Deferred.succeed(stop.note, thread.isAsked() ? undefined : note)
      return note
    }),
  }
}
