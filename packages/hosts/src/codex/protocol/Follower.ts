// Turns a Codex thread's notifications, or its history, into session events.
import type { Batch, SessionEvent } from "@c3/core/ports/Session"
import type { Usage } from "@c3/core/ports/Usage"
import { scriptOf } from "@c3/guard/Scripts"
import { Effect, Predicate } from "effect"
import { randomUUID } from "node:crypto"
import { table } from "../../shared/FolderSettings.ts"
import { SERVER_NAME } from "./Home.ts"
import type { Input, Item, Notification, TokenUsage, Turn } from "./Protocol.ts"

const OWN = "c3:"
const OWN_NOTE = "c3-note:"

/** Starts the shell comments with which c3 writes to a terminal. */
export const DESK_NOTE = "# c3: "

type UserMessage = Extract<Item, { type: "userMessage" }>

/** `reviewer` is the id under which Codex runs a review. */
export type RecordedTurn = Turn & { readonly reviewer?: string }

/** Codex returns this id when the message enters the conversation. That is the receipt. */
export const clientIdOf = (token: string): string => OWN + token
/** For words of c3's that need no receipt, such as the reason for a denial. */
export const noteId = (): string => OWN_NOTE + randomUUID()
export const tokenIn = (clientId: string | null | undefined): string | undefined =>
  clientId?.startsWith(OWN) ? clientId.slice(OWN.length) : undefined

export const isTyped = ({ clientId }: UserMessage): boolean =>
  !clientId?.startsWith(OWN) && !clientId?.startsWith(OWN_NOTE)

export const textOf = ({ content = [] }: UserMessage): string =>
  content
    .map((part) => table(part).text)
    .filter(Predicate.isString)
    .join("\n")

export const contextPercentOf = ({ last, modelContextWindow: size }: TokenUsage): number | undefined =>
  size ? Math.round((100 * last.totalTokens) / size) : undefined

export const inputOf = ({ text, items }: Batch): ReadonlyArray<Input> => [
  { type: "text", text },
  ...items
    .flatMap(({ message }) => message.attachments ?? [])
    .flatMap(({ kind, path }): Array<Input> =>
      kind === "photo" && path ? [{ type: "localImage", path }] : [],
    ),
]

const isOwnTool = (item: Item): boolean => item.type === "mcpToolCall" && item.server === SERVER_NAME

/** A `!` command, or a note of c3's. The model did not call it. */
const isDeskCommand = (item: Item): boolean => item.type === "commandExecution" && item.source === "userShell"

/** Nothing for c3's own tools, which core sees by itself. */
export const toolOf = (item: Item): { readonly tool: string; readonly detail?: string } | undefined => {
  if (item.type === "commandExecution")
    return isDeskCommand(item) ? undefined : { tool: "Shell", detail: scriptOf(item.command) }
  if (item.type === "fileChange")
    return { tool: "Patch", detail: item.changes.map(({ path }) => path).join(", ") }
  if (item.type === "webSearch") return { tool: "Web search", detail: item.query }
  if (item.type === "imageView") return { tool: "View image", detail: item.path }
  if (item.type === "mcpToolCall")
    return isOwnTool(item) ? undefined : { tool: `${item.server}: ${item.tool}` }
  return "tool" in item ? { tool: item.tool } : undefined
}

interface OpenTurn {
  readonly id: string
  /** Seen from its start, so no model call of it was missed. */
  readonly whole: boolean
  /** Its first item has shown who started it. */
  begun: boolean
  fromChat: boolean
  /** It has run a command of the desk's. With nothing else in it, it is no turn of the agent's. */
  hasDeskCommand?: boolean
  /** A note of c3's started it. Codex never calls the model in such a turn. */
  isNote?: boolean
  /** The id that an interrupt must name. A review runs under a second one. */
  runsAs: string
  /** The latest passage, which may still be arriving. */
  latest?: { readonly id: string; readonly text: string } | undefined
  /** The passages and typed prompts that have been reported, by item. */
  readonly said: Set<string>
  /** The items of its shell commands. */
  readonly commands: Set<string>
  tokens?: { readonly first: TokenUsage; readonly last: TokenUsage }
}

const usageOf = ({ tokens, whole }: OpenTurn): Usage | undefined => {
  if (!tokens) return undefined
  const { first, last } = tokens
  const spent = (key: keyof TokenUsage["total"]): number =>
    last.total[key] - first.total[key] + first.last[key]
  return {
    ...(whole && {
      inputTokens: spent("inputTokens"),
      outputTokens: spent("outputTokens"),
      cachedTokens: spent("cachedInputTokens"),
    }),
    ...(last.modelContextWindow && { contextPercent: contextPercentOf(last) }),
  }
}

export const makeFollower = (
  report: (event: SessionEvent) => Effect.Effect<void>,
  hasBackgroundWork: () => boolean,
  /** Hears the end of a turn that was only a command of the desk's. */
  skipped: (turnId: string) => Effect.Effect<unknown> = () => Effect.void,
) => {
  let running: OpenTurn | undefined

  /** Codex starts turn after turn by itself until the goal is met. */
  let hasGoal = false
  /** A review takes no id of c3's, so the next one to begin is the receipt for this token. */
  let reviewToken: string | undefined
  /** The turn of the latest review. */
  let review: string | undefined
  /** The latest turn was a note of c3's that took in a prompt, and left it unanswered. */
  let skippedPrompt = false

  const enter = (id: string, whole = false): OpenTurn => {
    skippedPrompt = false
    if (running?.id !== id)
      running = { id, runsAs: id, whole, begun: false, fromChat: false, said: new Set(), commands: new Set() }
    return running
  }

  const sayLatest = Effect.fnUntraced(function* ({ id: turnId, latest, said }: OpenTurn) {
    if (!latest || latest.text === "" || said.has(latest.id)) return
    yield* report({ _tag: "Said", turnId, key: latest.id, text: latest.text })
    said.add(latest.id)
  })

  const note = Effect.fnUntraced(function* (turn: OpenTurn, item: Item, complete: boolean) {
    if (item.type === "other") return
    if (item.type === "commandExecution" && isDeskCommand(item)) {
      turn.hasDeskCommand = true
      if (item.command.includes(DESK_NOTE)) turn.isNote ||= !turn.begun
      else if (!complete) yield* report({ _tag: "DeskUsed" })
      return
    }
    const turnId = turn.id
    const beginsReview = item.type === "enteredReviewMode" && review !== turnId
    if (beginsReview) review = turnId
    const token =
      item.type === "userMessage" ? tokenIn(item.clientId) : beginsReview ? reviewToken : undefined
    if (!turn.begun) {
      turn.begun = true
      const origin = token ? "chat" : item.type === "userMessage" || beginsReview ? "keyboard" : "background"
      yield* report({ _tag: "TurnStarted", origin, turnId })
    }
    if (beginsReview && token) {
      reviewToken = undefined
      yield* report({ _tag: "Received", token, transport: "app-server", turnId })
    }
    if (item.type === "commandExecution") turn.commands.add(item.id)
    if ("text" in item && complete && !turn.said.has(item.id)) {
      turn.latest = item
      yield* sayLatest(turn)
    }
    if (item.type !== "userMessage" || !complete) return
    // A message that joins the turn cuts off the passage that is arriving.
    yield* sayLatest(turn)
    // A review's message is Codex's own instruction to the reviewer.
    if (isTyped(item) && review !== turnId && !turn.said.has(item.id)) {
      turn.said.add(item.id)
      yield* report({ _tag: "TypedAtDesk", text: textOf(item), turnId })
    }
    if (!token) return
    // What was said to the keyboard before this stays private.
    if (!turn.fromChat) turn.latest = undefined
    turn.fromChat = true
    yield* report({ _tag: "Received", token, transport: "app-server", turnId })
  })

  const finish = Effect.fnUntraced(function* (turn: OpenTurn, { status, error }: Turn) {
    const outcome = status === "completed" ? "answered" : status === "interrupted" ? status : "failed"
    if (outcome === "failed") yield* sayLatest(turn)
    running = undefined
    if (turn.hasDeskCommand && !turn.begun) return yield* Effect.asVoid(skipped(turn.id))
    skippedPrompt = turn.isNote === true && outcome === "answered" && !turn.latest
    yield* report({
      _tag: "TurnFinished",
      turnId: turn.id,
      outcome,
      text: (outcome === "failed" ? error?.message : turn.latest?.text) ?? "",
      ...(error?.codexErrorInfo === "usageLimitExceeded" && { limit: {} }),
      ...(error?.codexErrorInfo === "contextWindowExceeded" && { overflow: true }),
      backgroundWork: (hasGoal && outcome === "answered") || hasBackgroundWork(),
      usage: usageOf(turn),
    })
  })

  const notified = Effect.fnUntraced(function* ({ method, params }: Notification) {
    if (method === "thread/goal/cleared") return void (hasGoal = false)
    if (method === "thread/goal/updated") return void (hasGoal = params.goal.status === "active")
    if (method === "turn/started") {
      const { id, rootTurnId } = params.turn
      if (!review || rootTurnId !== review) enter(id, true)
      else if (running?.id === review) running.runsAs = id
      return
    }
    // Codex announces no turn for a review.
    if (method === "item/started" && params.item.type === "enteredReviewMode") enter(params.turnId, true)
    if (method === "turn/completed") {
      const turn = enter(params.turn.id)
      for (const item of params.turn.items) if ("text" in item) yield* note(turn, item, true)
      return yield* finish(turn, params.turn)
    }
    // A command left running reports its end under a turn that is long over.
    const turn = "turnId" in params && params.turnId === running?.id ? running : undefined
    if (!turn) return
    if (method === "item/completed") yield* note(turn, params.item, true)
    else if (method === "item/started") {
      yield* note(turn, params.item, false)
      const tool = toolOf(params.item)
      if (tool) yield* report({ _tag: "ToolStarted", ...tool })
    } else if (method === "item/agentMessage/delta") {
      const text = turn.latest?.id === params.itemId ? turn.latest.text : ""
      if (!turn.said.has(params.itemId)) turn.latest = { id: params.itemId, text: text + params.delta }
      yield* report({ _tag: "TextStreamed", delta: params.delta, fresh: text === "" })
    } else if (method === "error" && params.willRetry) {
      // The model writes that passage again.
      if (turn.latest && !turn.said.has(turn.latest.id)) turn.latest = undefined
      yield* report({ _tag: "Retrying", reason: params.error.additionalDetails ?? params.error.message })
    } else if (method === "thread/tokenUsage/updated") {
      turn.tokens = { first: turn.tokens?.first ?? params.tokenUsage, last: params.tokenUsage }
      const usage = usageOf(turn)
      if (usage && turn.begun) yield* report({ _tag: "Used", usage })
    }
  })

  /** Reports a turn from history. What was reported live already does no harm. */
  const replay = Effect.fnUntraced(function* (past: RecordedTurn, over: boolean) {
    const turn = enter(past.id)
    if (past.reviewer) {
      turn.runsAs = past.reviewer
      yield* note(turn, { type: "enteredReviewMode", id: past.id, review: "" }, true)
    }
    for (const item of past.items) yield* note(turn, item, true)
    if (over) yield* finish(turn, past)
  })

  return {
    running: (): Pick<OpenTurn, "id" | "runsAs" | "begun" | "commands"> | undefined => running,
    skippedPrompt: (): boolean => skippedPrompt,
    expectReview: (token: string | undefined): void => void (reviewToken = token),
    notified,
    replay,
  }
}

export type Follower = ReturnType<typeof makeFollower>
