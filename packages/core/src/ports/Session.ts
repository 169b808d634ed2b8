// The port through which core drives a conversation, and the events that it hears back.
import type { Refusal } from "@c3/util/Refusal"
import { type Effect, Schema } from "effect"
import type { Controls } from "./Controls.ts"
import { Facts } from "./Facts.ts"
import { Message } from "./Message.ts"
import { Closure, PromptRequest, type Verdict } from "./Prompt.ts"
import { RouteId } from "./Route.ts"
import { RunnerError, ToolUse } from "./Runner.ts"
import { Usage } from "./Usage.ts"

export const SessionInfo = Schema.Struct({
  /** Never reused, and the same when the session reconnects to a restarted broker. */
  id: Schema.String,
  /** The driver's name. Resume records are kept per host. */
  host: Schema.String,
  /** The host's name as people know it. */
  label: Schema.String,
  /** The claim outlives a lost connection only while this process lives. */
  pid: Schema.Number,
  cwd: Schema.String,
  /** A session that nobody sits at never resumes a claim or relays a prompt. */
  interactive: Schema.Boolean,
  /** Whether it reports `TurnFinished` with the final text. If not, only `reply` reaches the chat. */
  reportsAnswers: Schema.Boolean,
  /** c3 started it. It gives way to any attached session, and never resumes a claim by itself. */
  managed: Schema.optional(Schema.Boolean),
  /** It does not open its prompts again after a reconnect, so a restart waits for them. */
  forgetsPrompts: Schema.optional(Schema.Boolean),
  /** For a session that holds no route, such as a task: where its cards and replies go. */
  reportsTo: Schema.optional(RouteId),
  /** What it works on, such as "Task #6", when that is not the topic's conversation. Its cards name this. */
  subject: Schema.optional(Schema.String),
  /** The name that its spending is counted under. */
  account: Schema.optional(Schema.String),
})
export type SessionInfo = typeof SessionInfo.Type

export const Item = Schema.Struct({
  message: Message,
  /** It was offered before and no receipt came. */
  possibleRepeat: Schema.Boolean,
})
export type Item = typeof Item.Type

export const Batch = Schema.Struct({
  /** Random and unique to this attempt. `text` contains it. */
  token: Schema.String,
  items: Schema.Array(Item),
  /** Other rows may be ready behind these. */
  more: Schema.optional(Schema.Boolean),
  /** The items as one turn for a model. Never starts with a slash. */
  text: Schema.String,
})
export type Batch = typeof Batch.Type

export const Reach = Schema.Union(
  /** Push may work shortly; the Held notice waits a little for it. Every connection starts here. */
  Schema.Struct({ mode: Schema.Literal("starting") }),
  /** While it is `busy`, messages wait in the inbox with no Held notice. */
  Schema.Struct({
    mode: Schema.Literal("push"),
    transport: Schema.String,
    busy: Schema.optional(Schema.Boolean),
  }),
  Schema.Struct({ mode: Schema.Literal("pull"), reason: Schema.String }),
)
export type Reach = typeof Reach.Type

/**
 * The host's id for the turn that an event belongs to. With it, an event that is reported late or out of order
 * still reaches its own turn. Without it, the event belongs to the running turn.
 */
const turnId = Schema.optional(Schema.String)

/** Everything a session tells core. Report in the order things happened. */
export const SessionEvent = Schema.Union(
  /** A change also ends the wait that follows a failed push. */
  Schema.TaggedStruct("ReachChanged", { reach: Reach }),
  /**
   * The host's own id for the conversation, at start and whenever it changes. A session that holds a route
   * keeps it, unless `switched` says that the person opened another saved conversation. One that holds none
   * returns to the route recorded for this id.
   */
  Schema.TaggedStruct("Identified", {
    conversation: Schema.String,
    switched: Schema.optional(Schema.Boolean),
  }),
  /** Whether the session runs tools without asking anyone. Until this is reported, core assumes that it does. */
  Schema.TaggedStruct("ApprovalChanged", { autoApproves: Schema.Boolean }),
  /** The fields that it has replace those that core knows. Report all of them after connecting. */
  Schema.TaggedStruct("FactsChanged", { facts: Facts }),
  /** Someone has typed at the terminal, or answered a dialog there. A keyboard turn's start says as much. */
  Schema.TaggedStruct("DeskUsed", {}),
  /** What was typed at the desk for this turn. It stays private until the person asks for it. */
  Schema.TaggedStruct("TypedAtDesk", { text: Schema.String, turnId }),
  /**
   * The receipt: the host has received the batch or fetch with this token. It may come late, twice, or after a
   * broker restart. It makes the running turn a chat turn, so report it before that turn's prompts and end.
   */
  Schema.TaggedStruct("Received", { token: Schema.String, transport: Schema.String, turnId }),
  /** `background` is a turn that an earlier one set going: background work, a timer, the end of a usage limit. */
  Schema.TaggedStruct("TurnStarted", { origin: Schema.Literal("chat", "keyboard", "background"), turnId }),
  /**
   * One whole passage that the agent wrote to the person. Report it before the prompt or the end that follows it.
   * A repeat of a `key` within the turn is ignored, so a transcript may be read again.
   */
  Schema.TaggedStruct("Said", { text: Schema.String, key: Schema.optional(Schema.String), turnId }),
  /** What the running turn has used so far, in all. */
  Schema.TaggedStruct("Used", { usage: Usage }),
  /** The host is retrying a request to its model. The turn's next activity ends this. */
  Schema.TaggedStruct("Retrying", { reason: Schema.String }),
  /** Not for c3's own tools, which core sees by itself. */
  Schema.TaggedStruct("ToolStarted", {
    tool: Schema.String,
    /** The command or path, for the progress message. */
    detail: Schema.optional(Schema.String),
    /** Only from a runner, for `/audit`. */
    use: Schema.optional(ToolUse),
  }),
  /** Only from a driver, which holds the host back until this returns, so that Undo can copy the files first. */
  Schema.TaggedStruct("EditComing", { use: ToolUse }),
  /** An edit that was made. `diff` is a unified diff without the file header. A driver may leave it empty. */
  Schema.TaggedStruct("FileEdited", { path: Schema.String, diff: Schema.String }),
  /** Only from a runner: a subagent or background command starts, makes progress or ends. */
  Schema.TaggedStruct("BackgroundProgress", { text: Schema.String }),
  /** More of what the agent is writing, for the progress message. `fresh` begins a new passage. */
  Schema.TaggedStruct("TextStreamed", {
    delta: Schema.String,
    fresh: Schema.optional(Schema.Boolean),
    /** It was written before the last `ToolStarted`, and is reported late. */
    beforeTool: Schema.optional(Schema.Boolean),
  }),
  /**
   * Report it again after reconnecting: the same `key` reuses the card and any verdict it got meanwhile. A key
   * must never name two requests. If the session holds no route, core keeps it, and posts its card on attach.
   */
  Schema.TaggedStruct("PromptOpened", {
    key: Schema.String,
    request: PromptRequest,
    /** The call that a permission is for. Without it, "Allow this turn" is not offered and never covers it. */
    use: Schema.optional(ToolUse),
    /** The host shows no dialog of its own until core answers, so core bounds the wait. */
    hidesDialog: Schema.optional(Schema.Boolean),
    /** It belongs to background work, so it stays open when the turn ends. */
    outlivesTurn: Schema.optional(Schema.Boolean),
  }),
  /** The host no longer waits for this prompt. Ignored once a verdict has been handed over. */
  Schema.TaggedStruct("PromptSettled", { key: Schema.String, closure: Closure }),
  /** The host waits on a dialog that has no card. `WaitEnded` ends that, as does the turn's end unless it `outlivesTurn`. */
  Schema.TaggedStruct("WaitingAtDesk", {
    what: Schema.String,
    outlivesTurn: Schema.optional(Schema.Boolean),
  }),
  Schema.TaggedStruct("WaitEnded", {}),
  Schema.TaggedStruct("TurnFinished", {
    /** Reporting a turn's end again is safe: only words that are new are posted. */
    turnId: Schema.String,
    outcome: Schema.Literal("answered", "interrupted", "failed"),
    /** The final or partial text, whether or not `Said` reported it too. For `failed`, the error. */
    text: Schema.String,
    /** A sentence of c3's own to post after the text, such as that a command still runs. */
    note: Schema.optional(Schema.String),
    /** A usage limit failed the turn. Core holds later messages until `resetsAt`, or until the model answers. */
    limit: Schema.optional(Schema.Struct({ resetsAt: Schema.optional(Schema.Number) })),
    /** The conversation no longer fits the model's context, which failed the turn. */
    overflow: Schema.optional(Schema.Boolean),
    /** Background work, a timer or the end of a usage limit may start another turn. */
    backgroundWork: Schema.optional(Schema.Boolean),
    usage: Schema.optional(Usage),
    /** Only from a runner: `Launch.budget` is spent, which interrupted the turn. The process takes no further turn. */
    capped: Schema.optional(Schema.Boolean),
    /** Only from a runner, in place of `limit`: the login or usage limit that failed the turn. */
    problem: Schema.optional(RunnerError),
  }),
)
export type SessionEvent = typeof SessionEvent.Type

export type TurnFinished = Extract<SessionEvent, { _tag: "TurnFinished" }>

/** One running agent conversation, as core drives it. Arguments and results are plain data. */
export interface Session {
  /** How many of the oldest waiting items one push may hold, if not all. At least one. */
  batchSize?(items: ReadonlyArray<Item>): number
  /**
   * Pushes a batch, and returns once `Received` has been reported. Fails with the reason when every transport
   * has passed its deadline. Core has one batch in flight per session, and interrupts the call when the claim
   * moves.
   */
  deliver(batch: Batch): Effect.Effect<void, Refusal>
  /**
   * Hands over a verdict, or with `undefined` leaves the prompt to the host's own dialog. Returns false when the
   * host was not waiting for it.
   */
  answer(key: string, verdict: Verdict | undefined): Effect.Effect<boolean>
  readonly controls: Controls
}

/** The most messages in one batch. */
export const MAX_BATCH = 50

/** The events that show a turn at work. */
export type Activity = Extract<SessionEvent, { _tag: "ToolStarted" | "TextStreamed" }>
export const Activity = SessionEvent.pipe(
  Schema.filter((event): event is Activity => event._tag === "ToolStarted" || event._tag === "TextStreamed"),
)
