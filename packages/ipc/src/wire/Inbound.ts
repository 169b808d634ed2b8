// Turns queued messages into the wire's message objects, merging bursts.
import type { Attachment, Message, Sender } from "@c3/core/ports/Message"
import { NO_THREAD, type Route } from "@c3/core/ports/Route"
import type { Item } from "@c3/core/ports/Session"
import type { Routes } from "@c3/core/routes/Routes"
import { preview } from "@c3/util/Text"

/** Messages this close together form a burst. Telegram dates them in whole seconds. */
const BURST_GAP_MS = 2000

const actor = ({ id, name, role }: Sender): object => ({
  UserID: id,
  Username: name,
  Role: role === "operator" ? undefined : role,
})

const attachment = ({ kind, fileId, size, mime, name, path, problem }: Attachment): object => ({
  Kind: kind === "animation" ? "video" : kind,
  FileID: fileId,
  Size: size ?? 0,
  MIME: mime ?? "",
  Name: name ?? "",
  Path: path,
  Problem: problem,
})

const forwardOrigin = ({ forwardedFrom, forwardKind }: Message): object | undefined =>
  forwardedFrom === undefined ? undefined : { Kind: forwardKind ?? "user", Name: forwardedFrom }

const eventFields = ({ event, id, sender }: Message): object | undefined => {
  if (!event) return undefined
  const on = { MessageID: id, Actor: actor(sender) }
  switch (event.kind) {
    case "reaction":
      return { Kind: "reaction", Event: { Reaction: { ...on, Added: event.added, Removed: event.removed } } }
    case "tap":
      return { Kind: "callback", Event: { Callback: { CallbackID: event.tapId, ...on, Data: event.data } } }
    case "poll": {
      const PollResult = {
        PollID: event.pollId,
        Question: event.question,
        TotalVoters: event.voters,
        IsClosed: event.closed,
        Options: event.options.map(({ text, votes }) => ({ Text: text, VoterCount: votes })),
      }
      return { Kind: "poll_result", Event: { PollResult } }
    }
  }
}

type Known = Pick<Routes["Type"], "all">

/** The wire names a drained row's source as the Go C3 named that route's queue file. */
const queueName = (routes: Known, name: string): string => {
  const source = routes.all().find((route) => route.name === name)
  return source ? `${source.channel}__${source.chat}__${source.thread || "none"}` : name
}

/** One row as the wire's message object. Undefined fields are left out when it is written. */
export const toInbound = (routes: Known, route: Route, { message, possibleRepeat }: Item): object => ({
  Channel: route.channel,
  ChatID: route.chat,
  TopicID: route.thread === NO_THREAD ? null : route.thread,
  MessageID: message.id,
  Sender: actor(message.sender),
  Text: message.text,
  Attachments: message.attachments?.map(attachment) ?? null,
  ReplyTo: message.replyTo
    ? {
        MessageID: message.replyTo.id ?? 0,
        User: { UserID: message.replyTo.authorId ?? 0, Username: message.replyTo.author },
        Text: message.replyTo.text,
      }
    : null,
  Timestamp: new Date(message.sentAt).toISOString().replace(".000Z", "Z"),
  V: 1,
  ConvKind: route.chat > 0 ? "dm" : "group",
  Edited: message.edited || undefined,
  MediaGroupID: message.album,
  ForwardOrigin: forwardOrigin(message),
  DrainedFrom: message.movedFrom && queueName(routes, message.movedFrom),
  PossibleRepeat: possibleRepeat || undefined,
  ...eventFields(message),
})

/** A burst as one message, which has the last one's id and time. */
export const toMerged = (routes: Known, route: Route, last: Item, burst: ReadonlyArray<Item>): object => {
  if (burst.length === 1) return toInbound(routes, route, last)
  const messages = burst.map(({ message }) => message)
  const attachments = messages.flatMap(({ id, attachments = [] }) =>
    attachments.map((it) => ({ ...attachment(it), SourceMessageID: id })),
  )
  return {
    ...toInbound(routes, route, last),
    Text: messages.flatMap(({ text }) => text || []).join("\n"),
    Attachments: attachments.length > 0 ? attachments : null,
    Merged: messages.map((message) => ({
      MessageID: message.id,
      Sender: actor(message.sender),
      Text: message.text || undefined,
      ForwardOrigin: forwardOrigin(message),
    })),
  }
}

const standsAlone = ({ event, replyTo, edited, movedFrom }: Message): boolean =>
  Boolean(event ?? replyTo ?? movedFrom ?? edited)

/** Merging must not lose a quote or a time, or pass one person's words off as another's. */
const continues = (before: Item, next: Item): boolean =>
  !standsAlone(before.message) &&
  !standsAlone(next.message) &&
  before.possibleRepeat === next.possibleRepeat &&
  before.message.sender.id === next.message.sender.id &&
  before.message.sender.name === next.message.sender.name &&
  before.message.sender.role === next.message.sender.role &&
  before.message.forwardedFrom === next.message.forwardedFrom &&
  Math.abs(next.message.sentAt - before.message.sentAt) <= BURST_GAP_MS

/** How many of the oldest rows one receipt can cover: any events, then one burst. */
export const leadingRun = (items: ReadonlyArray<Item>): number => {
  const first = items.findIndex(({ message }) => !message.event)
  const next = items.findIndex(
    (item, at) => first >= 0 && at > first && !continues(items[at - 1] as Item, item),
  )
  return next < 0 ? items.length : next
}

export const toSummary = ({ message }: Item): object => ({
  message_id: message.id,
  sender: message.sender.name,
  kind: message.attachments?.[0]?.kind ?? "text",
  unix: Math.floor(message.sentAt / 1000),
  preview: preview(message.text),
})
