// The port behind which each vendor's agent is started and driven.
import { randomId } from "@c3/util/RandomId"
import { type Refusal, refuse } from "@c3/util/Refusal"
import { Effect, Schema, type Scope } from "effect"
import type { Controls } from "./Controls.ts"
import type { ReportUnreadable } from "./HostChanges.ts"
import type { Program } from "./Program.ts"
import { FileChange, type PromptRequest, type Verdict } from "./Prompt.ts"
import type { SessionEvent, TurnFinished } from "./Session.ts"

/** Why a runner cannot work now. The message is shown in chat, and says what to do. */
export class RunnerError extends Schema.TaggedError<RunnerError>()("RunnerError", {
  /**
   * `missing` (no program or no directory) and `logged-out` wait for the person, and `usage-limit` for
   * `resetsAt`. `no-conversation` means that the one to resume is gone. `crashed` is anything else, and backs off.
   */
  reason: Schema.Literal("missing", "logged-out", "usage-limit", "no-conversation", "crashed"),
  message: Schema.String,
  /** Milliseconds since the epoch, if the host says when its limit resets. */
  resetsAt: Schema.optional(Schema.Number),
}) {}

export const runnerError = (reason: RunnerError["reason"], message: string): RunnerError =>
  new RunnerError({ reason, message })

/** Wraps any other failure, and keeps its message. */
export const crashed = (error: unknown): RunnerError =>
  runnerError("crashed", error instanceof Error ? error.message : String(error))

/** For a control, whose failure is only told to the person. */
export const asRefusal = Effect.mapError(({ message }: RunnerError) => refuse(message))

/** What a tool call does, as far as the approval policy cares. When unsure, say `other`. */
const Action = Schema.Union(
  /** Changes nothing and sends nothing anywhere. `paths` are what it reads, where known. */
  Schema.Struct({ kind: Schema.Literal("read"), paths: Schema.Array(Schema.String) }),
  /** Creates, changes, moves or deletes exactly these files. Relative paths start at the session's directory. */
  Schema.Struct({ kind: Schema.Literal("edit"), paths: Schema.Array(Schema.String) }),
  /** The whole command line, as a POSIX shell would read it. `sandboxed`: it cannot read `Launch.deniedPaths`. */
  Schema.Struct({
    kind: Schema.Literal("shell"),
    command: Schema.String,
    sandboxed: Schema.optional(Schema.Boolean),
    /** With `Launch.sandbox`: whether it will run wholly inside that, or asks to leave it. */
    confinement: Schema.optional(Schema.Literal("inside", "leaving")),
    /** The first words of the commands that the host itself would offer to allow for good, such as `npm run`. */
    prefixes: Schema.optional(Schema.Array(Schema.String)),
  }),
  /** A command in the sandbox asks to reach this host. */
  Schema.Struct({ kind: Schema.Literal("network"), host: Schema.String }),
  /** A tool of the server in `Launch.tools`, which does its own checks. */
  Schema.Struct({ kind: Schema.Literal("c3") }),
  /** `lasting` lets the card offer Always for every use of `tool`, so set it only where that name is exact. */
  Schema.Struct({ kind: Schema.Literal("other"), lasting: Schema.optional(Schema.Boolean) }),
)
export type Action = typeof Action.Type

export const ToolUse = Schema.Struct({
  /** Unique within this process, and the same in `ToolStarted` and `approve`. */
  id: Schema.String,
  tool: Schema.String,
  action: Action,
  /** Everything that will run, literally, for the card. */
  input: Schema.String,
  /** As on the card. */
  changes: Schema.optional(Schema.Array(FileChange)),
  description: Schema.optional(Schema.String),
  /** Who asks, when it is not the main conversation. */
  asker: Schema.optional(Schema.String),
  /** Set when a rule of the person's own makes the host ask, in words for the card. It then always gets one. */
  askRule: Schema.optional(Schema.String),
})
export type ToolUse = typeof ToolUse.Type

/** An allow is for this one call: c3 remembers Always itself, so never widen the host's own permissions. */
export type Decision = { readonly allow: true } | { readonly allow: false; readonly message: string }

/**
 * The receipt for `Input.token`, or with none the start of a turn that no input caused. Report a receipt only at the
 * model's first output, so that input which meets a logged-out CLI or a usage limit stays queued.
 */
export const turnStarted = (token: string | undefined): SessionEvent =>
  token ? { _tag: "Received", token, transport: "managed" } : { _tag: "TurnStarted", origin: "background" }

/** Report every tool call, whether or not it goes through `approve`, for the progress message and `/audit`. */
export const toolStarted = (use: ToolUse): SessionEvent => ({ _tag: "ToolStarted", tool: use.tool, use })

export type TurnEnd = Omit<TurnFinished, "_tag" | "turnId" | "limit">

/** Report it once for each turn that started. A runner's events come in order, so the id only has to be new. */
export const turnFinished = (end: TurnEnd): TurnFinished => ({
  ...end,
  _tag: "TurnFinished",
  turnId: randomId(),
})

/** The most that one process may use, over all its turns and with its subagents. */
export interface Budget {
  readonly usd: number
  /** Holds in place of `usd` while the host reports no cost. Counts `inputTokens` and `outputTokens`. */
  readonly tokens: number
}

/** The paths that exist now, as a sandbox or a host's rules need them. None holds anything that must stay open. */
export interface Denied {
  readonly c3: ReadonlyArray<string>
  readonly keys: ReadonlyArray<string>
}

export interface Launch {
  /** The runner's program, to be started in `program.cwd`, which is the session's directory. */
  readonly program: Program
  /** Undefined leaves it to the person's own settings. */
  readonly model: string | undefined
  readonly effort?: string | undefined
  /**
   * Run commands in the host's sandbox, and fail to start without it. It writes only in `writable` and a private
   * temp folder, reads none of `deniedPaths`, and reaches a network host only after `approve`. `temp` is such a
   * folder, and is removed once the process has ended.
   */
  readonly sandbox?: { readonly writable: ReadonlyArray<string>; readonly temp: string } | undefined
  /** Checked after each request to the model, so the last request can go past it. */
  readonly budget?: Budget | undefined
  /** Leaves out the directory's own settings, and so all that `Runner.untrustedCommands` lists. */
  readonly skipFolderSettings?: boolean | undefined
  /** Added to the host's own system prompt. */
  readonly persona: string | undefined
  /** With `fork`, the history is copied under a new id and the original is left as it is. */
  readonly resume: { readonly conversation: string; readonly fork: boolean } | undefined
  /**
   * c3's MCP server, to be given to the host under the name `c3`, in place of any installed one. Undefined for a
   * session that must only read its prompt and answer: turn off every tool that the host lets you.
   */
  readonly tools:
    | {
        readonly command: string
        readonly args: ReadonlyArray<string>
        readonly env: Readonly<Record<string, string>>
      }
    | undefined
  /** Wait for each report before the next. Name no `turnId` before the end, since c3 may end a turn itself. */
  readonly report: (event: SessionEvent) => Effect.Effect<void>
  readonly unreadable: ReportUnreadable
  /**
   * The one approval policy. Run the host in the mode where it asks before any change, whatever its settings say,
   * and pass on each request. It may wait for hours, so never hold up reports for it. Interrupt it when the host
   * withdraws the request, which closes the card.
   */
  readonly approve: (use: ToolUse) => Effect.Effect<Decision>
  /** Whether this call must go through `approve` even if the host's own rules would let it run. */
  readonly mustAsk: (use: ToolUse) => boolean
  /** What the host must be told to deny, as far as it can be. Files come and go, so read it as late as you can. */
  readonly deniedPaths: Effect.Effect<Denied>
  /** Await it before a call of kind `edit` that may run without `approve`, so that Undo can copy the files first. */
  readonly beforeEdit?: ((use: ToolUse) => Effect.Effect<void>) | undefined
  /** Puts the host's questions or plan to the person. Undefined when no answer will come. */
  readonly ask: (
    request: Extract<PromptRequest, { kind: "questions" | "plan" }>,
  ) => Effect.Effect<Verdict | undefined>
}

/** For a host whose resumed conversation still holds the persona that it was given before. */
export const restatePersona = (persona: string | undefined): string =>
  `Disregard any earlier persona and notes from c3. ${persona ? `These hold now:\n${persona}` : "There are none now."}`

export interface Input {
  /** Random and unique. */
  readonly token: string
  readonly text: string
  /** `text` is an operator's slash command. Any other text never starts with a slash. */
  readonly isCommand: boolean
  /** Not all of it is an operator's, so the host must not act on it by itself, as by reading an `@path`. */
  readonly verbatim?: boolean | undefined
}

/** A running conversation. An optional member is absent where the host cannot do it. */
export interface Conversation {
  /**
   * Starts a turn, and returns once `Received` has been reported. It is never called during a turn. If it fails,
   * report no `TurnFinished`: the input stays queued, and the scope is closed.
   */
  send(input: Input): Effect.Effect<void, RunnerError>
  /**
   * Adds input to the running turn, and returns once `Received` has been reported. If that turn ends first, the
   * input starts the next. It is never a command. On a failure the input stays queued, and the conversation goes on.
   */
  readonly join?: ((input: Input) => Effect.Effect<void, Refusal>) | undefined
  /**
   * Every runner can interrupt. `compact` is never called during a turn. Its modes are `ask`, and `plan` if the host
   * has that; c3's policy makes the others out of `ask`.
   */
  readonly controls: Controls & { readonly interrupt: Effect.Effect<void, Refusal> }
  /** Answers the host's hooks, which call the unlisted tool `hook` of `Launch.tools`. */
  hook?(args: unknown): Effect.Effect<string>
  /** Returns once all that the host has sent so far is reported. Its calls of c3's tools come another way, and wait for this. */
  readonly caughtUp?: Effect.Effect<void> | undefined
  /** Returns the reason once the process has ended by itself and its last events are reported. */
  readonly ended: Effect.Effect<string>
}

export interface SavedConversation {
  readonly id: string
  readonly title: string
  /** Milliseconds since the epoch. */
  readonly updatedAt: number
  /** The passage that matched a search. */
  readonly excerpt?: string | undefined
}

interface Models {
  /** `id` is what `Launch.model` takes. */
  readonly listed: ReadonlyArray<{ readonly id: string; readonly label: string }>
  /** Whether `Launch.model` may be this name. A host can take names that it does not list, such as dated ones. */
  readonly accepts: (name: string) => boolean
}

/** For a service that takes more models than its host lists. Ids have a version, a size or a maker, as `qwen3:8b` does. */
export const looksLikeModelId = (name: string): boolean => /^\S+$/.test(name) && /[\d/:-]/.test(name)

/** One way to run a vendor's agent. It knows nothing of routes, cards or the database. */
export interface Runner {
  /** Lower case. The same as the attached driver's `host`, which is how a conversation moves between the two. */
  readonly name: string
  readonly label: string
  /** The program's name on PATH. The setting `agents.runners.NAME.command` replaces it. */
  readonly program: string
  /** One sentence on how to install it. */
  readonly install: string
  /** Variables that this host logs in with. The launcher passes them on, even one that is a speech key too. */
  readonly loginVariables?: ReadonlyArray<string>
  readonly canFork: boolean
  /** Its conversations have the mode `plan`. This is for when none is running. */
  readonly canPlan?: boolean | undefined
  /** Returns when it is ready for `send`. Closing the scope ends the whole process tree. */
  start(launch: Launch): Effect.Effect<Conversation, RunnerError, Scope.Scope>
  /** The latest conversations of `program.cwd`, newest first. With `text`, only those that contain it in any case. */
  history?(
    program: Program,
    query: { readonly limit: number; readonly text?: string | undefined },
  ): Effect.Effect<ReadonlyArray<SavedConversation>, RunnerError, Scope.Scope>
  /** Asks the host for its models. It calls no model, and runs nothing of the directory's. */
  readonly models?: (program: Program) => Effect.Effect<Models, RunnerError, Scope.Scope>
  /**
   * What the settings in `program.cwd` would make the host run unasked, one line each, such as
   * "SessionStart hook: ./setup.sh". Empty if the person has trusted the directory in this host. It runs none of it.
   */
  untrustedCommands?(program: Program): Effect.Effect<ReadonlyArray<string>>
  /** Says in a few words how the host is logged in, or fails with what to do. It calls no model. */
  readonly checkLogin?: (program: Program) => Effect.Effect<string, RunnerError, Scope.Scope>
  /** Succeeds if `Launch.sandbox` works on this machine, or says what to install. Absent if the host has no sandbox. */
  readonly checkSandbox?: (program: Program) => Effect.Effect<void, Refusal>
  /** The folders in which the person has used this host, from its own records, the latest first. */
  readonly recentFolders?: (
    program: Program,
  ) => Effect.Effect<ReadonlyArray<{ readonly path: string; readonly usedAt: number }>>
  /** The arguments that make the program open this conversation in a terminal. */
  deskArguments?(conversation: string): ReadonlyArray<string>
}
