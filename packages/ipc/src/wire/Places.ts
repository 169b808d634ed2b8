import { Channels } from "@c3/core/outbound/Channels"
import { NO_THREAD, type Route } from "@c3/core/ports/Route"
import type { SessionInfo } from "@c3/core/ports/Session"
import { Sessions } from "@c3/core/sessions/Sessions"
import { Attach } from "@c3/core/turns/Attach"
import { Effect } from "effect"
import { field } from "./Peer.ts"

export const DEFAULT_CHANNEL = "telegram"

/** How `attach` and `observe` name a topic. */
export const placeFields = {
  name: field.text,
  target: field.text,
  topic_id: field.integer,
  group: field.text,
  channel: field.text,
}

export const toHolder = ({ host, pid, cwd }: SessionInfo): object => ({ cli: host, pid, cwd })

/** Routes in the wire's terms. */
export const makePlaces = Effect.gen(function* () {
  const attach = yield* Attach
  const channels = yield* Channels
  const sessions = yield* Sessions

  const place = (route: Route) =>
    Effect.map(attach.groupOf(route), (group) => ({
      channel: route.channel,
      chat_id: route.chat,
      topic_id: route.thread === NO_THREAD ? undefined : route.thread,
      name: route.name,
      group,
    }))
  const groups = Effect.map(
    Effect.forEach(channels.all(), (channel) => channel.groups),
    (lists) => lists.flat(),
  )

  return {
    place,
    groups,
    topic: (route: Route) =>
      Effect.map(place(route), (fields) => {
        const holder = sessions.holder(route.id)
        return { ...fields, claimed_by: holder && toHolder(holder.info) }
      }),
    hasChannel: (name: string): boolean => channels.all().some((channel) => channel.name === name),
    isSetUp: Effect.zipWith(
      groups,
      channels.operatorRoute(),
      (all, dm) => all.length > 0 || dm !== undefined,
    ),
  }
})
