import type { SessionEvent } from "@c3/core/ports/Session"
import { Effect, Predicate } from "effect"
import { makeTurnReader, type ToolCall } from "../../acp/protocol/Updates.ts"
import { type GrokUpdate, tokensIn } from "../protocol/Protocol.ts"
import type { Dialogs } from "./Dialogs.ts"
import type { Joined } from "./Joined.ts"
import type { Pushes } from "./Pushes.ts"

export interface Turns {
  readonly running: () => boolean
  /** `replayed` updates are history that c3 missed. */
  read(update: GrokUpdate, replayed: boolean): Effect.Effect<void>
}

const isOwn = ({ rawInput }: ToolCall): boolean =>
  Predicate.isRecord(rawInput) && String(rawInput.tool_name).startsWith("c3__")

export const makeTurns = ({ report }: Joined, pushes: Pushes, dialogs: Dialogs): Turns => {
  const reader = makeTurnReader(isOwn)
  const subagents = new Set<string>()
  let running = false
  let tasks = 0
  /** Work that ends in mid-turn still starts a turn afterwards. */
  let backgroundWork = false
  /** Core has seen c3's own calls, so an older call of another tool must not be reported after them. */
  let missedTool: SessionEvent | undefined

  /** A replay repeats a turn's passages, so each is named by its place in the turn. */
  let passages = 0
  const reportPassage = Effect.suspend(() => {
    const said = reader.flush()
    return said ? report({ ...said, key: `passage-${passages++}` }) : Effect.void
  })

  const heard = Effect.fnUntraced(function* (text: string) {
    const tokens = tokensIn(text)
    if (!running) {
      running = true
      passages = 0
      backgroundWork = tasks + subagents.size > 0
      const origin = text.startsWith("<system-reminder>") ? "background" : "keyboard"
      yield* report({ _tag: "TurnStarted", origin: tokens.length > 0 ? "chat" : origin })
    }
    yield* pushes.entered(tokens)
  })

  const read = Effect.fnUntraced(function* (update: GrokUpdate, replayed: boolean) {
    if (missedTool && (!replayed || update.sessionUpdate === "turn_completed")) {
      yield* report(missedTool)
      missedTool = undefined
    }
    switch (update.sessionUpdate) {
      case "user_message_chunk":
        return yield* heard(update.content.text)
      case "agent_message_chunk":
      case "tool_call":
      case "tool_call_update": {
        if (update.sessionUpdate === "tool_call") yield* reportPassage
        const event = reader.read(update)
        if (replayed && update.sessionUpdate === "tool_call") missedTool = event
        else if (event) yield* report(event)
        return
      }
      case "turn_completed": {
        const { prompt_id: turnId, stop_reason: stopReason, agent_result: error, usage: used } = update
        const usage = used && {
          inputTokens: used.inputTokens,
          outputTokens: used.outputTokens,
          cachedTokens: used.cachedReadTokens,
        }
        running = false
        yield* reportPassage
        yield* dialogs.turnEnded(stopReason !== "end_turn")
        return yield* report(reader.finish({ turnId, stopReason, error, usage, backgroundWork }))
      }
      case "background_tasks":
        tasks = update.tasks.filter(({ status }) => status === "running").length
        break
      case "subagent_spawned":
        subagents.add(update.subagent_id)
        break
      case "subagent_finished":
        subagents.delete(update.subagent_id)
        break
      case "interaction_resolved":
    }
    backgroundWork ||= tasks + subagents.size > 0
  })

  return { running: () => running, read }
}

/** The part of a replayed history that core has not been told of. */
export class Missed {
  updates: Array<GrokUpdate> = []
  /** The turn before `updates`. */
  lastTurn: string | undefined
  readonly #isReported: (turnId: string) => boolean

  constructor(isReported: (turnId: string) => boolean) {
    this.#isReported = isReported
  }

  add(update: GrokUpdate): void {
    if (update.sessionUpdate !== "turn_completed" || !this.#isReported(update.prompt_id))
      return void this.updates.push(update)
    this.updates = []
    this.lastTurn = update.prompt_id
  }

  /** For a history that has lost core's last turn, as after a rewind: old answers must not be posted again. */
  keepLatestTurn(): void {
    const ends = (update: GrokUpdate, index: number): boolean =>
      update.sessionUpdate === "turn_completed" &&
      this.updates.slice(index).some(({ sessionUpdate }) => sessionUpdate === "user_message_chunk")
    this.updates = this.updates.slice(this.updates.findLastIndex(ends) + 1)
  }
}
