// Finds the topics that belong to a folder, and makes one where there is none.
import type { Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"
import type { Route } from "../ports/Route.ts"
import { Routes, sameName } from "../routes/Routes.ts"
import { HOME_OF, LAST_ATTACHED_AT } from "../routes/RouteSettings.ts"
import { folderName, isTopicOf } from "../sessions/Terminals.ts"
import type { Group } from "./Attach.ts"

const topicsIn = (routes: Routes["Type"], groups: ReadonlyArray<Group>): ReadonlyArray<Route> =>
  routes
    .all()
    .filter(({ kind, unreachable }) => kind === "topic" && unreachable === null)
    .filter((route) =>
      groups.some(({ channel, chat }) => channel.name === route.channel && chat === route.chat),
    )

/** Its home comes first, and then the one that was attached last. */
export const projectTopics = (
  routes: Routes["Type"],
  groups: ReadonlyArray<Group>,
  cwd: string,
): ReadonlyArray<Route> => {
  const rank = ({ id }: Route): number =>
    routes.setting(id, HOME_OF) === cwd
      ? Number.MAX_SAFE_INTEGER
      : (routes.setting(id, LAST_ATTACHED_AT) ?? 0)
  return topicsIn(routes, groups)
    .filter((route) => isTopicOf(routes, route, cwd))
    .toSorted((left, right) => rank(right) - rank(left))
}

/** Names it after the folder, with a number if the group has that name already. */
export const createProjectTopic = Effect.fnUntraced(function* (
  group: Group,
  cwd: string,
): Effect.fn.Return<Route, Refusal, Routes> {
  const routes = yield* Routes
  const known = topicsIn(routes, [group])
  let name = folderName(cwd)
  for (let number = 2; known.some((it) => sameName(it.name, name)); number++)
    name = `${folderName(cwd)} ${number}`
  return yield* Effect.flatMap(group.channel.createTopic(group.chat, name), routes.ensure)
})

export const defaultGroup = (groups: ReadonlyArray<Group>): Group | undefined =>
  groups.find(({ isDefault }) => isDefault) ?? groups[0]
