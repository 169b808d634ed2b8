// Turns a Grok conversation's updates into session events.
import type { SessionEvent } from "@c3/core/ports/Session"
import { Effect } from "effect"
import { makeTurnReader } from "../../acp/protocol/Updates.ts"
import { tokensIn } from "../../shared/Frames.ts"
import { endOf, type GrokUpdate } from "../protocol/Protocol.ts"
import type { Dialogs } from "./Dialogs.ts"
import type { JoinedConversation } from "./Join.ts"
import { isOwnCall } from "./OwnCalls.ts"
import type { Pushes } from "./Pushes.ts"

export const makeTurns = ({ report }: JoinedConversation, pushes: Pushes, dialogs: Dialogs) => {
  const reader = makeTurnReader(isOwnCall)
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

  /** `replayed` updates are history that c3 missed. */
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
        const end = endOf(update)
        running = false
        yield* reportPassage
        yield* dialogs.turnEnded(end.stopReason !== "end_turn")
        return yield* report(reader.finish({ ...end, backgroundWork }))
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

/** Drops the turns before the latest, for a history that has lost core's last turn, as after a rewind. */
export const latestTurn = (updates: ReadonlyArray<GrokUpdate>): Array<GrokUpdate> => {
  const lastPrompt = updates.findLastIndex(({ sessionUpdate }) => sessionUpdate === "user_message_chunk")
  return updates.slice(
    updates.findLastIndex((it, at) => it.sessionUpdate === "turn_completed" && at < lastPrompt) + 1,
  )
}
