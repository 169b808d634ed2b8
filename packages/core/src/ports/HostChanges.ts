// How a driver or a runner says that a host has changed, so that c3 can no longer read one of its messages.
import { Schema } from "effect"

/** What stops working when a kind of message cannot be read. */
export const HostPart = Schema.Literal(
  "answers",
  "cards",
  "messages",
  "progress",
  "todos",
  "usage",
  "settings",
  "commands",
  "history",
  "stop",
)
export type HostPart = typeof HostPart.Type

export const Unreadable = Schema.Struct({
  /** The driver's or the runner's name. */
  host: Schema.String,
  label: Schema.String,
  part: HostPart,
  /** The kind of message, from c3's own list. It never holds what the host sent. */
  name: Schema.String,
  /** Without it, each of the host's sessions that is in a turn counts as affected. */
  conversation: Schema.optional(Schema.String),
})
export type Unreadable = typeof Unreadable.Type

/** Report only a kind of message that c3 knows and needs. */
export type ReportUnreadable = (change: Unreadable) => void

const LOSSES: Record<HostPart, string> = {
  answers: "its answers may not reach the chat",
  cards: "its permissions and questions may not become cards",
  messages: "messages from the chat may not reach it, or may reach it twice",
  progress: "its progress, and what it says between tool calls, may be missing",
  todos: "its todo list may be missing",
  usage: "/usage and costs may be missing",
  settings: "/model and /mode may not work",
  commands: "its own commands may not run from the chat",
  history: "its earlier turns and conversations may not be shown",
  stop: "/stop may not work",
}

export const describeChange = ({ label, part, name }: Unreadable): string =>
  `c3 does not understand "${name}" in this version of ${label}, so ${LOSSES[part]}. The rest goes on. Update c3, or go back to your last ${label}.`
