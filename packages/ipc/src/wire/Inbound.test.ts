import type { Message } from "@c3/core/ports/Message"
import type { Route } from "@c3/core/ports/Route"
import { expect, test } from "vitest"
import { leadingRun, toInbound, toMerged } from "./Inbound.ts"

const route: Route = {
  id: 1,
  channel: "telegram",
  chat: -100,
  thread: 31,
  kind: "topic",
  name: "orchard",
  unreachable: null,
}
const routes = { all: () => [route] }
const sender = { id: 5, name: "operator", role: "operator" } as const
const Actor = { UserID: 5, Username: "operator" }
const item = (change: Partial<Message> = {}, possibleRepeat = false) => ({
  message: { id: 7, sender, text: "hi", sentAt: 0, ...change },
  possibleRepeat,
})
const written = (value: object) => JSON.parse(JSON.stringify(value))
const reaction = item({ event: { kind: "reaction", added: ["🔥"], removed: [] } })

test("a reply, a forward and an edit keep their facts", () => {
  const message = item({
    replyTo: { id: 3, author: "bot", authorId: 9, text: "done" },
    forwardedFrom: "News",
    forwardKind: "channel",
    edited: true,
    movedFrom: "orchard",
    attachments: [{ kind: "animation", fileId: "F" }],
  })
  expect(written(toInbound(routes, { ...route, chat: 5, thread: 0 }, message))).toEqual({
    Channel: "telegram",
    ChatID: 5,
    TopicID: null,
    MessageID: 7,
    Sender: Actor,
    Text: "hi",
    Attachments: [{ Kind: "video", FileID: "F", Size: 0, MIME: "", Name: "" }],
    ReplyTo: { MessageID: 3, User: { UserID: 9, Username: "bot" }, Text: "done" },
    Timestamp: "1970-01-01T00:00:00Z",
    V: 1,
    ConvKind: "dm",
    Edited: true,
    DrainedFrom: "telegram__-100__31",
    ForwardOrigin: { Kind: "channel", Name: "News" },
  })
})

test("each kind of event has its own shape", () => {
  const poll = {
    pollId: "p",
    question: "Ship?",
    voters: 2,
    closed: true,
    options: [{ text: "yes", votes: 2 }],
  }
  const events = [
    reaction,
    item({ event: { kind: "tap", tapId: "t", data: "go" } }),
    item({ event: { kind: "poll", ...poll } }),
  ]
  expect(
    events.map((it) => written(toInbound(routes, route, it))).map(({ Kind, Event }) => [Kind, Event]),
  ).toEqual([
    ["reaction", { Reaction: { MessageID: 7, Actor, Added: ["🔥"], Removed: [] } }],
    ["callback", { Callback: { CallbackID: "t", MessageID: 7, Actor, Data: "go" } }],
    [
      "poll_result",
      {
        PollResult: {
          PollID: "p",
          Question: "Ship?",
          TotalVoters: 2,
          IsClosed: true,
          Options: [{ Text: "yes", VoterCount: 2 }],
        },
      },
    ],
  ])
})

test("a burst names each message, and the source of each attachment", () => {
  const photo = item({ id: 6, text: "", attachments: [{ kind: "photo", fileId: "F", size: 9 }] })
  const { MessageID, Text, Merged, Attachments } = written(toMerged(routes, route, item(), [photo, item()]))
  expect({ MessageID, Text, Merged, Attachments }).toEqual({
    MessageID: 7,
    Text: "hi",
    Merged: [
      { MessageID: 6, Sender: Actor },
      { MessageID: 7, Sender: Actor, Text: "hi" },
    ],
    Attachments: [{ Kind: "photo", FileID: "F", Size: 9, MIME: "", Name: "", SourceMessageID: 6 }],
  })
})

test.each([
  ["a burst", [item(), item({ sentAt: 2000 }), item({ sentAt: 4000 })], 3],
  ["a pause", [item(), item({ sentAt: 3000 })], 1],
  ["another sender", [item(), item({ sender: { id: 6, name: "guest", role: "member" } })], 1],
  ["a quote", [item({ replyTo: { author: "bot", text: "done" } }), item()], 1],
  ["a forward", [item(), item({ forwardedFrom: "News" })], 1],
  ["a repeat", [item({}, true), item()], 1],
  ["events alone", [reaction, reaction], 2],
  ["events around a burst", [reaction, item(), item(), reaction], 3],
])("one push with %s", (_, items, size) => expect(leadingRun(items)).toBe(size))
