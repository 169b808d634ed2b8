// What the server and the browser app say to each other. The app bundles this file, so it imports only types.
import type { Span } from "@c3/core/ports/Content"
import type { Body, Row } from "./HistoryRepo.ts"

export const MAX_TEXT_BYTES = 64 * 1024
export const MAX_UPLOAD_BYTES = 25 * 1024 * 1024
export const MAX_FILES = 10
export const MAX_ASKED_AGAIN = 100
export const HEARTBEAT_MS = 20_000
/** Carries the half of a login that the cookie does not. */
export const KEY_HEADER = "x-c3-key"

export interface ChatMessage extends Body, Omit<Row, "route" | "body"> {
  readonly conversation: number
}

export interface Conversation {
  readonly id: number
  readonly name: string
  /** `asleep` has no session, and a message would start one. */
  readonly state: "waiting for you" | "working" | "held" | "idle" | "asleep" | "no session" | "away"
  /** Where there is more than one. It is this machine that can be `away`. */
  readonly machine?: string | undefined
  readonly held: number
  readonly holder: { readonly label: string; readonly cwd: string } | null
  /** The id of its newest message, or 0. */
  readonly latest: number
  /** It has an answer that no browser has shown. */
  readonly isUnread: boolean
  readonly isArchived: boolean
  /** What to type after "attach" to reach it. */
  readonly attachAs: string
}

export interface ChatCommand {
  readonly name: string
  readonly usage: string
  readonly summary: string
}

export interface Page {
  readonly messages: ReadonlyArray<ChatMessage>
  readonly hasEarlier: boolean
  /** The older messages that were asked for again. */
  readonly again?: ReadonlyArray<ChatMessage>
}

/** What a push carries to the service worker. It never holds an agent's words. */
export interface Notice {
  readonly title: string
  readonly body: string
  readonly conversation: number
  /** How many cards and unread conversations wait. */
  readonly waiting: number
}

/** One line of the event stream. */
export type ChatEvent =
  | { readonly type: "hello"; readonly commands: ReadonlyArray<ChatCommand> }
  | { readonly type: "heartbeat" }
  /** `overview/Api` has its type. */
  | { readonly type: "overview"; readonly overview: unknown }
  | { readonly type: "conversations"; readonly conversations: ReadonlyArray<Conversation> }
  | { readonly type: "message"; readonly message: ChatMessage }
  | { readonly type: "progress"; readonly conversation: number; readonly spans: ReadonlyArray<Span> | null }
  | { readonly type: "toast"; readonly text: string }
