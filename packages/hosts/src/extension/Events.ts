// Turns an extension's entries into session events, and its history into turns.
import type { PastTurn } from "@c3/core/ports/Controls"
import type { SessionEvent } from "@c3/core/ports/Session"
import { chatWordsIn, tokensIn } from "../shared/Frames.ts"
import type { Entry, Past } from "./Protocol.ts"

export const TRANSPORT = "extension"
export const KEY_PREFIX = "extension:"

/** A broker that crashed may have reported them already, which core allows for. */
export const eventsOf = (entry: Entry): ReadonlyArray<SessionEvent> => {
  if (entry.kind === "closed")
    return [{ _tag: "PromptSettled", key: KEY_PREFIX + entry.key, closure: entry.closure }]
  const turnId = entry.turn
  switch (entry.kind) {
    case "start":
      return [{ _tag: "TurnStarted", origin: entry.origin, turnId }]
    case "chat":
      return tokensIn(entry.text).map((token) => ({ _tag: "Received", token, transport: TRANSPORT, turnId }))
    case "typed":
      return [
        entry.text === undefined ? { _tag: "DeskUsed" } : { _tag: "TypedAtDesk", text: entry.text, turnId },
      ]
    case "said":
      return [
        { _tag: "TextStreamed", delta: entry.text, fresh: true },
        { _tag: "Said", text: entry.text, key: String(entry.seq), turnId },
      ]
    case "tool":
      return [{ _tag: "ToolStarted", tool: entry.name, detail: entry.text }]
    case "retry":
      return [{ _tag: "Retrying", reason: entry.text }]
    case "end": {
      const { outcome, text, usage, backgroundWork } = entry
      return [{ _tag: "TurnFinished", turnId, outcome, text, usage, backgroundWork }]
    }
  }
}

/** Each prompt counts as a turn, also one that joined a running turn. */
export const pastTurnsOf = (history: ReadonlyArray<Past>): ReadonlyArray<PastTurn> => {
  const turns: Array<PastTurn> = []
  for (const line of history) {
    const last = turns.at(-1)
    if ("prompt" in line) {
      const isChat = line.prompt.includes("<c3-message")
      const typedAtDesk = line.isTyped && !isChat
      const prompt = isChat ? chatWordsIn(line.prompt) : typedAtDesk ? line.prompt : ""
      turns.push({ prompt, typedAtDesk, answer: "", tools: 0, at: line.at })
    } else if (last) {
      const answer = [last.answer, line.said.trim()].filter(Boolean).join("\n\n")
      turns[turns.length - 1] = { ...last, answer, tools: last.tools + line.tools }
    }
  }
  return turns
}
