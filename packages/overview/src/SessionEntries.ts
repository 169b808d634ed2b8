// The overview's entries for terminals, agents and conversations.
import { Agents } from "@c3/agents/Agents"
import { Bindings } from "@c3/agents/Bindings"
import { type Entry as Activity, readActivities } from "@c3/away/Activities"
import { folderOf } from "@c3/controls/Target"
import type { RouteId } from "@c3/core/ports/Route"
import { askingRoutes, type SessionState } from "@c3/core/ports/SessionState"
import { Routes } from "@c3/core/routes/Routes"
import { OtherMachines } from "@c3/core/sessions/OtherMachines"
import { sessionParts } from "@c3/core/sessions/SessionLine"
import { Sessions } from "@c3/core/sessions/Sessions"
import { terminalsOf } from "@c3/core/sessions/Terminals"
import { shortPath } from "@c3/util/Folders"
import { preview } from "@c3/util/Text"
import { ARCHIVED, UNREAD } from "@c3/webchat/Conversations"
import { Effect, String as Strings } from "effect"
import type { Entry, Where } from "./Api.ts"
import { ownConversations, whereIs } from "./Places.ts"

/** Masks c3's own secrets. It must see a text whole, so it comes before any shortening. */
export type Hide = (text: string) => string
type Standing = Pick<Entry, "stage" | "state">

/** What a desk turn is doing stays private, so there it is only counted. */
export const todosOf = (session: SessionState | undefined, hide: Hide): Entry["todos"] => {
  const todos = session?.facts.todos ?? []
  if (!session?.working || todos.length === 0) return undefined
  const isPublic = session.info.managed || askingRoutes(session).length > 0
  const doing = isPublic ? todos.find(({ state }) => state === "doing")?.text : undefined
  const done = todos.filter(({ state }) => state === "done").length
  return { done, total: todos.length, doing: doing && preview(hide(doing), 120) }
}

/** One whose card is shown is not counted a second time among those that wait. */
export const WITH_CARD: Standing = { stage: "running", state: "Waiting for your answer" }

const READY: Standing = { stage: "ready", state: "Ready" }

const standingOf = ({ state, note }: Activity): Standing => {
  if (state === "waiting") return { stage: "waiting", state: "Waiting at the desk" }
  if (state === "working") return { stage: "running", state: "Working" }
  return state === "finished" ? { stage: "finished", state: Strings.capitalize(note ?? "finished") } : READY
}

/** Only the web chat knows what the person has read. */
export const asRead = ({ stage, state }: Standing, where: Where | undefined, isUnread: boolean): Standing => {
  if (stage === "waiting" || stage === "running" || !where?.isWeb) return { stage, state }
  if (!isUnread) return { stage: "ready", state }
  return { stage: "finished", state: stage === "ready" || state === "Finished" ? "New answer" : state }
}

/** `asking` holds the ids of the sessions whose cards are shown. */
export const sessionEntries = Effect.fnUntraced(function* (asking: ReadonlySet<string>, hide: Hide) {
  const [sessions, routes, bindings, agents] = yield* Effect.all([Sessions, Routes, Bindings, Agents])
  const terminals = terminalsOf(sessions)
  const isUnread = (route: RouteId | null): boolean =>
    route !== null && routes.setting(route, UNREAD) !== undefined
  const entries: Array<Entry> = []

  const ownName = (yield* OtherMachines).members()?.ownName
  for (const activity of yield* readActivities) {
    if (activity.kind === "task" || activity.machine !== ownName) continue
    const { kind, key, name, detail, route, since } = activity
    const terminal = kind === "terminal" ? terminals.find((it) => it.key === key) : undefined
    const session = terminal?.session ?? (route === null ? undefined : sessions.holder(route))
    const where = route === null ? undefined : yield* whereIs(route)
    const standing = asking.has(session?.info.id ?? "")
      ? WITH_CARD
      : asRead(standingOf(activity), where, isUnread(route))
    if (route !== null && standing.stage === "ready" && routes.setting(route, ARCHIVED)) continue
    const title = where?.name ?? name
    const parts = session && sessionParts(session)
    const folder = session?.info.cwd ?? (route === null ? undefined : bindings.agentAt(route)?.cwd)
    entries.push({
      key: `${kind}:${key}`,
      ...standing,
      title,
      detail: [detail !== title && detail, parts?.model, folder && shortPath(folder), parts?.branch]
        .filter(Boolean)
        .join(" · "),
      todos: todosOf(session, hide),
      since,
      where,
      terminal: terminal?.key,
      hasFolder: where !== undefined,
    })
  }

  for (const { id, name } of yield* ownConversations) {
    if (routes.setting(id, ARCHIVED) || entries.some(({ where }) => where?.route === id)) continue
    const holder = sessions.holder(id)?.info.label
    entries.push({
      key: `conversation:${id}`,
      stage: isUnread(id) ? "finished" : "ready",
      state: isUnread(id) ? "New answer" : holder ? "Ready" : "No agent",
      title: name,
      detail: holder ?? "",
      where: yield* whereIs(id),
      hasFolder: (yield* folderOf(id)) !== undefined,
    })
  }

  for (const { name, cwd } of agents.all()) {
    if (bindings.routesOf(name).length > 0) continue
    entries.push({
      key: `profile:${name}`,
      stage: "ready",
      state: "Takes tasks",
      title: name,
      detail: shortPath(cwd),
    })
  }
  return entries
})
