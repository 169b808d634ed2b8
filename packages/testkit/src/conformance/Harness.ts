import type { ModelRequest, ModelStep, Script } from "../model/Script.ts"
import type { World } from "../World.ts"

/** What a host claims to do. The suite checks each claim, and what happens in its place when it is false. */
export interface Capabilities {
  /** How a message reaches the model: at once, when a turn ends, or only through `fetch_queue`. */
  readonly delivery: "push" | "turn-end" | "pull"
  /** A chat turn's last text is posted with no `reply` call. */
  readonly finalAnswer: boolean
  readonly approvals: boolean
  /** It shows no dialog at the desk while a card waits. */
  readonly hidesDialog?: boolean
  readonly stop: boolean
  /** A resumed conversation returns to its topic, by the end of its first turn at the latest. */
  readonly resume: boolean
  /** Which of the tools that only some hosts get (`observe`, `open_inbox`) this one is offered. */
  readonly extraTools?: ReadonlyArray<string>
}

/** One open terminal or window of a host. */
export interface Desk {
  /** Types a prompt and submits it. It does not wait for the turn. */
  type(line: string): Promise<void>
  /** Settles once no turn is running. */
  idle(): Promise<unknown>
  /** Allows what the open dialog asks. Needed with `approvals`, unless `hidesDialog`. */
  readonly allow?: () => Promise<void>
  /** Quits as a person does, and settles once the host has let go of the conversation. */
  quit(): Promise<void>
  /** After `quit`, opens the same conversation again. */
  resume(): Promise<Desk>
}

/** A host, real or fake, with c3 installed in it and a scripted model behind it. */
export interface Harness {
  readonly can: Capabilities
  /** It has the topic `orchard`, a running daemon, and `rate_limits` off. The caller closes it. */
  readonly world: World
  /** The host's working folder. */
  readonly project: string
  /** The model's script, as `Plans` keeps it. */
  readonly plans: { on(cue: string, ...steps: Array<ModelStep | Script>): string }
  /** Starts a new conversation, and settles once it takes a prompt. */
  open(): Promise<Desk>
  /** The step in which the model calls one of c3's tools. */
  callTool(name: string, input: Record<string, unknown>): ModelStep
  /** The step in which it runs a shell command that the host asks about. Needed with `approvals`. */
  readonly runCommand?: (command: string) => ModelStep
  /** The names of c3's tools that the model was told of, without the host's prefix. */
  offeredTools(request: ModelRequest): ReadonlyArray<string>
}
