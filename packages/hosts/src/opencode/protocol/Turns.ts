// Finds the turns in a list of OpenCode's messages, which has no record of them.
import type { PastTurn } from "@c3/core/ports/Controls"
import type { TurnFinished } from "@c3/core/ports/Session"
import { addUsage, type Usage } from "@c3/core/ports/Usage"
import { chatWordsIn, tokensIn } from "../../shared/Frames.ts"
import type { Message, Part } from "./Protocol.ts"

export interface Turn {
  /** The id of the message that its first step answers. */
  readonly id: string
  /** The messages that it has taken in. */
  readonly prompts: Array<Message>
  readonly steps: Array<Message>
}

const textsOf = ({ parts }: Message): ReadonlyArray<Part> =>
  parts.filter(({ type, synthetic, text }) => type === "text" && !synthetic && text?.trim())

const textOf = (message: Message): string =>
  textsOf(message)
    .map(({ text }) => text?.trim())
    .join("\n\n")

/** A command's text is OpenCode's own, so its token goes in the message's id. An id begins with its time. */
export const commandId = (token: string, now: number): string =>
  `msg_${BigInt.asUintN(48, BigInt(now) << 12n)
    .toString(16)
    .padStart(12, "0")}c3_${token}`

export const tokensOf = (prompt: Message): ReadonlyArray<string> =>
  /^msg_\w{12}c3_(\w+)$/.exec(prompt.info.id)?.slice(1) ?? tokensIn(textOf(prompt))

/** What was asked, as it was written. It is empty for a message of OpenCode's own. */
export const wordsOf = (prompt: Message): string => {
  const text = textOf(prompt)
  const command = prompt.parts.find(({ type }) => type === "subtask")?.command
  return tokensIn(text).length > 0 ? chatWordsIn(text) : command ? `/${command}` : text
}

export const isTyped = (prompt: Message): boolean => tokensOf(prompt).length === 0 && wordsOf(prompt) !== ""

const asksToCompact = ({ parts }: Message): boolean =>
  parts.some(({ type, auto }) => type === "compaction" && !auto)

/** A compaction that somebody asked for is no turn to report. */
export const isCompaction = ({ prompts, steps }: Turn): boolean =>
  prompts.some(asksToCompact) && steps.every(({ info }) => info.summary)

/** A refusal with no reason given ends the turn. */
const wasRefused = ({ parts }: Message): boolean =>
  parts.some(({ state }) =>
    /^The user (rejected .* tool call\.$|dismissed this question)/.test(state?.error ?? ""),
  )

/** Whether OpenCode would have gone on after this turn's last step even with no new message. */
const goesOn = (turn: Turn): boolean => {
  const step = turn.steps.at(-1)
  if (!step || step.info.error || wasRefused(step)) return false
  if (step.info.summary) return !isCompaction(turn)
  return step.info.finish !== undefined && step.parts.some(({ type }) => type === "tool")
}

/** Give it the messages oldest first. OpenCode stores a message at once, so some may wait for a step to take them in. */
export const turnsIn = (
  messages: ReadonlyArray<Message>,
): { readonly turns: ReadonlyArray<Turn>; readonly waiting: ReadonlyArray<Message> } => {
  const turns: Array<Turn> = []
  const waiting: Array<Message> = []
  for (const message of messages) {
    const { role, id, parentID = id } = message.info
    if (role === "user") {
      waiting.push(message)
      continue
    }
    const taken = waiting.splice(0, waiting.findIndex(({ info }) => info.id === parentID) + 1)
    const last = turns.at(-1)
    const isAsked = taken.some((it) => asksToCompact(it) || wordsOf(it) !== "" || tokensOf(it).length > 0)
    if (last && (!isAsked || goesOn(last))) {
      last.prompts.push(...taken)
      last.steps.push(message)
    } else turns.push({ id: parentID, prompts: taken, steps: [message] })
  }
  return { turns, waiting }
}

/** The passages of a step that are written to their end. */
export const passagesOf = (step: Message): ReadonlyArray<Part> =>
  step.info.summary
    ? []
    : textsOf(step).filter(({ time }) => (time?.end ?? step.info.time.completed) !== undefined)

/** OpenCode may start a call before it has stored the words that led up to it. */
export const isWriting = ({ info, parts }: Message): boolean =>
  info.time.completed === undefined &&
  parts.some(({ type, time }) => type === "text" && time?.end === undefined)

const usageOf = ({ info: { tokens, cost } }: Message): Usage => ({
  inputTokens: tokens && tokens.input + tokens.cache.write,
  outputTokens: tokens && tokens.output + tokens.reasoning,
  cachedTokens: tokens?.cache.read,
  // It gives zero for a model whose price it does not know.
  costUsd: cost || undefined,
})

/** How much of the context the latest step filled. */
export const tokensInContext = ({ steps }: Turn): number | undefined => {
  const { summary, tokens } = steps.findLast(({ info }) => info.tokens?.output)?.info ?? {}
  if (!tokens || summary) return tokens?.output
  return tokens.input + tokens.output + tokens.reasoning + tokens.cache.read + tokens.cache.write
}

export const endOf = ({ id: turnId, steps }: Turn): TurnFinished => {
  const last = steps.at(-1)
  const error = last?.info.error
  const end = {
    _tag: "TurnFinished",
    turnId,
    usage: steps.map(usageOf).reduce(addUsage, {}),
    backgroundWork: steps.some(({ parts }) =>
      parts.some(({ tool, state }) => tool === "task" && state?.input.background === true),
    ),
  } as const
  if (error && error.name !== "MessageAbortedError") {
    const overflow = error.name === "ContextOverflowError"
    return { ...end, outcome: "failed", text: error.data?.message ?? error.name, overflow }
  }
  const isCut = error !== undefined || (last !== undefined && wasRefused(last))
  const text = (last && passagesOf(last).at(-1)?.text) ?? ""
  return { ...end, outcome: isCut ? "interrupted" : "answered", text }
}

export const pastTurnOf = ({ prompts, steps }: Turn): PastTurn => ({
  prompt: prompts.map(wordsOf).filter(Boolean).join("\n\n"),
  typedAtDesk: prompts.some(isTyped),
  answer: steps
    .flatMap(passagesOf)
    .map(({ text }) => text?.trim())
    .join("\n\n"),
  tools: steps.flatMap(({ parts }) => parts).filter(({ type }) => type === "tool").length,
  at: (prompts[0] ?? steps[0])?.info.time.created,
})
