// A channel that records what it is sent. Its calls take real time, and fail or hang when a test says so.
import { type Channel, SendFailed, type SendOptions } from "@c3/core/ports/Channel"
import { type Content, plainText } from "@c3/core/ports/Content"
import type { Place } from "@c3/core/ports/Route"
import { refuse } from "@c3/util/Refusal"
import { Effect } from "effect"
import { latency } from "../Idle.ts"

export const GROUP = -100

export const PLACES = {
  dm: { channel: "fake", chat: 1, thread: 0, kind: "dm", name: "dm" },
  general: { channel: "fake", chat: GROUP, thread: 0, kind: "group", name: "home" },
  api: { channel: "fake", chat: GROUP, thread: 10, kind: "topic", name: "api" },
  web: { channel: "fake", chat: GROUP, thread: 11, kind: "topic", name: "web app" },
  far: { channel: "fake", chat: GROUP - 1, thread: 12, kind: "topic", name: "far" },
} satisfies Record<string, Place>

export interface Post extends SendOptions {
  readonly id: number
  readonly route: string
  readonly thread: number
  content: Content
  text: string
}

type Failures = Array<SendFailed["kind"]>

/** The request travels, takes effect, and the answer travels back. An `unknown` failure loses only the answer. */
const request = Effect.fnUntraced(function* <A>(failures: Failures, gate: Effect.Latch, apply: () => A) {
  const kind = failures.shift()
  yield* latency
  yield* gate.await
  const result = kind === undefined || kind === "unknown" ? apply() : undefined
  yield* latency
  return kind ? yield* new SendFailed({ kind, message: `It was ${kind}.` }) : (result as A)
})

/** It outlives restarts of the broker. */
export class FakeChannel implements Channel<Content> {
  readonly name = "fake"
  readonly posts: Array<Post> = []
  /** The text of each edit that took effect. */
  readonly edits: Array<string> = []
  readonly marks = new Map<number, string>()
  readonly toasts: Array<string> = []
  /** Each send takes one from `failures`, and each edit one from `editFailures`, and fails with it. */
  readonly failures: Failures = []
  readonly editFailures: Failures = []
  /** Calls stay in flight while their gate is closed. */
  readonly sendGate = Effect.unsafeMakeLatch(true)
  readonly editGate = Effect.unsafeMakeLatch(true)
  nextId = 1
  nextThread = 500
  isDeleted: NonNullable<Channel["isDeleted"]> = ({ unreachable }) => unreachable === "deleted"
  render = (content: Content) => [content]
  delay = () => Effect.succeed(0)
  send: Channel<Content>["send"] = (route, content, options) =>
    request(this.failures, this.sendGate, () => {
      const id = this.nextId++
      this.posts.push({
        ...options,
        id,
        route: route.name,
        thread: route.thread,
        content,
        text: plainText(content),
      })
      return id
    })
  edit: Channel<Content>["edit"] = (_, id, content) =>
    request(this.editFailures, this.editGate, () => {
      const text = plainText(content)
      this.edits.push(text)
      Object.assign(this.posts.find((post) => post.id === id) ?? {}, { content, text })
    })
  react = () => latency
  mark: Channel["mark"] = (_, ids, state) => Effect.sync(() => ids.forEach((id) => this.marks.set(id, state)))
  showWorking = () => Effect.void
  toast: Channel["toast"] = (_, text) => Effect.sync(() => void this.toasts.push(text))
  link: Channel["link"] = (route, id) => `https://chat.example/${route.thread}/${id ?? ""}`
  groups = Effect.succeed([
    { name: "home", chat: GROUP, isDefault: true },
    { name: "away", chat: GROUP - 1, isDefault: false },
  ])
  operatorPlace = Effect.succeed(PLACES.dm)
  createTopic: Channel["createTopic"] = (chat, name) =>
    Effect.map(latency, () => ({ channel: "fake", chat, thread: this.nextThread++, kind: "topic", name }))
  findTopic = () => refuse("There is no such topic.")
  health = Effect.succeed({ channel: "fake", summary: "fake: fine", problems: [] })
}
