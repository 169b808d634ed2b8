// What the web chat's home screen shows, and what it can ask for. The page imports only the types.
import type { Steering } from "@c3/controls/Api"
import { Button, Span } from "@c3/core/ports/Content"
import { Empty, endpoint } from "@c3/core/runtime/Endpoints"
import { Schema } from "effect"

/** A conversation of the web chat, or a topic elsewhere. */
export interface Where {
  readonly route: number
  readonly name: string
  readonly isWeb: boolean
  /** Opens a topic in its own app. */
  readonly link?: string | undefined
}

/** Ids, keys and versions are each machine's own. */
interface OnAMachine {
  /** The member that it is on. Undefined for the machine that serves the page. */
  readonly machine?: string | undefined
}

// Members send these fields too, so each has a bound, and a new one must be optional.
const Text = Schema.String
const MaybeText = Schema.optional(Text)
const Count = Schema.NonNegativeInt
export const Key = Text.pipe(Schema.maxLength(200))
/** A browser throws on a date that is out of range. */
const Time = Schema.Number.pipe(Schema.between(0, Date.UTC(9999, 0)))
export const upTo = <A, I>(limit: number, item: Schema.Schema<A, I>) =>
  Schema.Array(item).pipe(Schema.maxItems(limit))

export const cardFields = {
  id: Key,
  /** How many of its questions have been answered. */
  step: Count,
  isQuestion: Schema.Boolean,
  spans: upTo(2000, Span),
  /** Empty if the card is too long to show here. */
  buttons: upTo(50, upTo(8, Button)),
}
export type OpenCard = Schema.Struct.Type<typeof cardFields> & OnAMachine & { readonly where: Where }

export const entryFields = {
  key: Key,
  stage: Schema.Literal("waiting", "running", "finished", "ready"),
  title: Text,
  state: Text,
  /** Its host, model, folder and the like. */
  detail: Text,
  goal: MaybeText,
  /** `doing` is left out during a turn that was typed at the desk. */
  todos: Schema.optional(Schema.Struct({ done: Count, total: Count, doing: MaybeText })),
  /** When it reached this state, if c3 knows. */
  since: Schema.optional(Time),
  /** Set for a terminal that can be attached. */
  terminal: Schema.optional(Key),
  /** Whether its topic has a folder whose changes can be shown. */
  hasFolder: Schema.optional(Schema.Boolean),
  task: Schema.optional(
    Schema.Struct({
      id: Count,
      version: Key,
      isActive: Schema.Boolean,
      /** Set while it has changes that are not merged. */
      changes: Schema.optional(Schema.Struct({ files: Count, added: Count, removed: Count })),
    }),
  ),
}
/** A terminal, an agent, a task or a conversation. */
export type Entry = Schema.Struct.Type<typeof entryFields> &
  OnAMachine & { readonly where?: Where | undefined }

export const scheduleFields = {
  id: Count,
  kind: Schema.Literal("reminder", "prompt"),
  text: Text,
  /** The person's own words, for one that repeats. */
  repeats: MaybeText,
  nextAt: Time,
  /** Why it did not run last time. */
  problem: MaybeText,
}
export type Scheduled = Schema.Struct.Type<typeof scheduleFields> & OnAMachine & { readonly where: Where }

export interface MemberState {
  readonly name: string
  /** An `unreadable` one is connected, but has not described its work. */
  readonly state: "connected" | "away" | "unreadable"
  /** When it went away. */
  readonly since?: number | undefined
}

export interface Overview {
  readonly cards: ReadonlyArray<OpenCard>
  readonly entries: ReadonlyArray<Entry>
  readonly schedules: ReadonlyArray<Scheduled>
  readonly agents: ReadonlyArray<OnAMachine & { readonly name: string; readonly folder: string }>
  /** For the header of each conversation in which something answers. */
  readonly steering: Readonly<Record<number, typeof Steering.Type>>
  /** The zone in which c3 reads and writes times. */
  readonly zone: string
  /** Only on a hub. */
  readonly machines?: {
    readonly own: string
    readonly members: ReadonlyArray<MemberState>
    /** The member that holds each route, for those that the hub does not. */
    readonly holders: Readonly<Record<number, string>>
  }
}

const Note = Schema.Struct({ note: Schema.String })
const Opened = Schema.Struct({ conversation: Schema.Number })

/** A tap, with the button's data, or a typed answer to the step that was shown. */
export const AnswerCard = endpoint(
  "overview/answer",
  Schema.Struct({
    card: Schema.String,
    step: Schema.Number,
    answer: Schema.Union(
      Schema.Struct({ data: Schema.String }),
      Schema.Struct({ text: Schema.NonEmptyTrimmedString }),
    ),
  }),
  Empty,
)

/** `leaves` is the route that the page showed it in. With no conversation, it gets one that is named after its folder. */
export const AttachTerminal = endpoint(
  "overview/attach",
  Schema.Struct({
    terminal: Schema.String,
    leaves: Schema.optional(Schema.Number),
    conversation: Schema.optional(Schema.Number),
  }),
  Opened,
)

export const AgentChoices = endpoint(
  "overview/choices",
  Empty,
  Schema.Struct({
    folders: Schema.Array(Schema.String),
    /** Those that are installed, the default first. */
    runners: Schema.Array(Schema.Struct({ name: Schema.String, label: Schema.String })),
  }),
)

/** An empty name is taken from the folder. With no conversation, it gets one of its own. */
export const CreateAgent = endpoint(
  "overview/create",
  Schema.Struct({
    folder: Schema.Trim,
    name: Schema.Trim,
    runner: Schema.optional(Schema.String),
    purpose: Schema.Trim,
    conversation: Schema.optional(Schema.Number),
  }),
  Opened,
)

export const StartTask = endpoint(
  "overview/start",
  Schema.Struct({ agent: Schema.String, goal: Schema.String }),
  Note,
)

const ShownTask = Schema.Struct({ task: Schema.Int, version: Schema.String })

export const CancelTask = endpoint("overview/cancel", ShownTask, Note)

export const ApproveLoop = endpoint("overview/approve", ShownTask, Note)

export const CancelJob = endpoint("overview/unschedule", Schema.Struct({ job: Schema.Int }), Empty)

export const SetZone = endpoint("overview/zone", Schema.Struct({ zone: Schema.String }), Empty)

/** Runs another of the page's operations on a member. Routes go by the hub's ids. */
export const OnMachine = endpoint(
  "overview/on",
  Schema.Struct({ machine: Schema.String, name: Schema.String, input: Schema.Unknown }),
  Schema.Unknown,
)
