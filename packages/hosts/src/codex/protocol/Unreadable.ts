// Which part of c3 stops when one of Codex's messages has a shape that c3 does not know.
import type { HostPart, Unreadable } from "@c3/core/ports/HostChanges"
import { Predicate } from "effect"
import type { Incoming, Method } from "./Protocol.ts"

const PARTS = new Map<unknown, HostPart>(
  Object.entries({
    "thread/status/changed": "messages",
    "thread/resume": "messages",
    "thread/queue/add": "messages",
    "turn/start": "messages",
    "turn/steer": "messages",
    userMessage: "messages",
    "turn/started": "answers",
    "turn/completed": "answers",
    agentMessage: "answers",
    "item/commandExecution/requestApproval": "cards",
    "item/fileChange/requestApproval": "cards",
    "item/permissions/requestApproval": "cards",
    "item/tool/requestUserInput": "cards",
    "mcpServer/elicitation/request": "cards",
    "serverRequest/resolved": "cards",
    fileChange: "cards",
    "item/started": "progress",
    "item/completed": "progress",
    "item/agentMessage/delta": "progress",
    "turn/plan/updated": "todos",
    "thread/tokenUsage/updated": "usage",
    "thread/settings/updated": "settings",
    "thread/settings/update": "settings",
    "model/list": "settings",
    "skills/list": "commands",
    "thread/list": "history",
    "thread/search": "history",
    "thread/turns/list": "history",
    "turn/interrupt": "stop",
  } satisfies Partial<
    Record<Method | Incoming["method"] | "userMessage" | "agentMessage" | "fileChange", HostPart>
  >),
)

const field = (value: unknown, name: string): unknown => (Predicate.isRecord(value) ? value[name] : undefined)

/** Undefined for a method or a kind of item that c3 can do without. */
export const unreadable = (name: unknown, params: unknown): Unreadable | undefined => {
  const [part, thread] = [PARTS.get(name), field(params, "threadId")]
  const conversation = Predicate.isString(thread) ? thread : undefined
  return part && { host: "codex", label: "Codex", part, name: String(name), conversation }
}

/** `read` is what c3 made of the frame. An item that it could not read is there as `other`. */
export const unreadableIn = (frame: unknown, read: Incoming | undefined): Unreadable | undefined => {
  const params = field(frame, "params")
  if (!read) return unreadable(field(frame, "method"), params)
  const isOther = "item" in read.params && read.params.item.type === "other"
  return isOther ? unreadable(field(field(params, "item"), "type"), params) : undefined
}
