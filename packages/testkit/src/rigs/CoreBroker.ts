import { startedBrokerLayer } from "@c3/core/Broker"
import { core } from "@c3/core/Feature"
import { Inbox } from "@c3/core/inbound/Inbox"
import { Intake } from "@c3/core/inbound/Intake"
import { Channels } from "@c3/core/outbound/Channels"
import { type Arrival, type Channel, SendFailed, type SendOptions } from "@c3/core/ports/Channel"
import { type Content, plainText } from "@c3/core/ports/Content"
import type { Message, Sender } from "@c3/core/ports/Message"
import type { Verdict } from "@c3/core/ports/Prompt"
import type { Place } from "@c3/core/ports/Route"
import type { Batch, SessionEvent, SessionInfo } from "@c3/core/ports/Session"
import { Routes } from "@c3/core/routes/Routes"
import { feature } from "@c3/core/runtime/Feature"
import { Hooks } from "@c3/core/runtime/Hooks"
import { configFile, Paths } from "@c3/core/runtime/Paths"
import { Attach } from "@c3/core/turns/Attach"
import { SessionHub } from "@c3/core/turns/SessionHub"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Clock, Context, Deferred, type Duration, Effect, Exit, Layer, Scope, TestClock } from "effect"
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"

/** Core does no outside I/O here, so letting the other fibers run is enough for it to come to rest. */
const letFibersRun = Effect.repeatN(Effect.yieldNow({ priority: 1 }), 30)
// Receipts wait one turn of the event loop for company.
export const settle = Effect.repeatN(
  Effect.zipLeft(
    Effect.promise(() => new Promise(setImmediate)),
    letFibersRun,
  ),
  3,
)
export const pass = (time: Duration.DurationInput) => Effect.all([settle, TestClock.adjust(time), settle])

export const OPERATOR: Sender = { id: 1, name: "Operator", role: "operator" }
export const MEMBER: Sender = { id: 2, name: "Member", role: "member" }
const GROUP = -100
const DM: Place = { channel: "fake", chat: 1, thread: 0, kind: "dm", name: "dm" }

export interface Post extends SendOptions {
  readonly id: number
  readonly route: string
  content: Content
  text: string
}

/** A channel that keeps what it is sent, and outlives restarts of the broker. */
class FakeChannel implements Channel<Content> {
  readonly name = "fake"
  isDeleted = ({ unreachable }) => unreachable === "It was deleted."
  readonly posts: Array<Post> = []
  readonly marks = new Map<number, string>()
  readonly toasts: Array<string> = []
  /** Each send takes one from here, and fails with it. */
  readonly failures: Array<SendFailed["kind"]> = []
  nextId = 1
  nextThread = 500
  render = (content: Content) => [content]
  delay = () => Effect.succeed(0)
  send: Channel<Content>["send"] = (route, content, options) =>
    Effect.suspend(() => {
      const kind = this.failures.shift()
      const id = this.nextId++
      if (kind === undefined || kind === "unknown")
        this.posts.push({ ...options, id, route: route.name, content, text: plainText(content) })
      return kind ? Effect.fail(new SendFailed({ kind, message: `It was ${kind}.` })) : Effect.succeed(id)
    })
  edit: Channel<Content>["edit"] = (_, id, content) =>
    Effect.sync(
      () =>
        void Object.assign(this.posts.find((post) => post.id === id) ?? {}, {
          content,
          text: plainText(content),
        }),
    )
  react = () => Effect.void
  mark: Channel["mark"] = (_, ids, state) => Effect.sync(() => ids.forEach((id) => this.marks.set(id, state)))
  showWorking = () => Effect.void
  toast: Channel["toast"] = (_, text) => Effect.sync(() => void this.toasts.push(text))
  link: Channel["link"] = (route, id) => `https://chat.example/${route.thread}/${id ?? ""}`
  groups = Effect.succeed([
    { name: "home", chat: GROUP, isDefault: true },
    { name: "away", chat: GROUP - 1, isDefault: false },
  ])
  operatorPlace = Effect.succeed(DM)
  createTopic: Channel["createTopic"] = (chat, name) =>
    Effect.sync(() => ({ channel: "fake", chat, thread: this.nextThread++, kind: "topic", name }))
  findTopic = () => refuse("There is no such topic.")
  health = Effect.succeed({ channel: "fake", summary: "fake: fine", problems: [] })
}

export const PLACES = {
  dm: DM,
  general: { channel: "fake", chat: GROUP, thread: 0, kind: "group", name: "home" },
  api: { channel: "fake", chat: GROUP, thread: 10, kind: "topic", name: "api" },
  web: { channel: "fake", chat: GROUP, thread: 11, kind: "topic", name: "web app" },
  far: { channel: "fake", chat: GROUP - 1, thread: 12, kind: "topic", name: "far" },
} satisfies Record<string, Place>

/** The real core on a real database file, with a fake channel and scripted sessions. */
export const makeBroker = Effect.suspend(() => makeBrokerWith([]))

/** The same with features on top, and the given keys in the config file. `paths` replaces the test's own folder. */
export const makeBrokerWith = Effect.fnUntraced(function* (features, config = {}, paths = {}) {
  const folder = yield* Effect.acquireRelease(
    Effect.sync(() => mkdtempSync(join(tmpdir(), "c3-core-"))),
    (path) => Effect.sync(() => rmSync(path, { recursive: true })),
  )
  const channel = new FakeChannel()
  const register = Effect.gen(function* () {
    yield* (yield* Channels).register(channel)
    yield* Effect.forEach(Object.values(PLACES), (yield* Routes).ensure)
  })
  const folders = { config: folder, state: folder, run: folder, launcher: "c3.cjs", dist: "dist", ...paths }
  mkdirSync(folders.config, { recursive: true })
  mkdirSync(folders.state, { recursive: true })
  writeFileSync(configFile(folders), JSON.stringify({ schema_version: 1, ...config }))
  const all = [core, ...features, { layer: Layer.effectDiscard(register) }].map(feature)
  const layer = Layer.provideMerge(startedBrokerLayer(all), Layer.succeed(Paths, folders))
  let scope = yield* Scope.make()
  yield* Effect.addFinalizer(() => Scope.close(scope, Exit.void))
  let services = yield* Layer.buildWithScope(layer, scope)
  const get = <I extends Layer.Layer.Success<typeof layer>, S>(tag: Context.Tag<I, S>): S =>
    Context.unsafeGet(services, tag)
  const accept = (...arrivals: Array<Arrival>) =>
    Effect.suspend(() => Effect.zipRight(get(Intake).accept(arrivals), settle))
  const routeId = (place: Place) => get(Routes).find(place)?.id ?? 0

  const arrival = (
    text: string,
    {
      place = PLACES.api,
      expectMoreMs = 0,
      ...fields
    }: Partial<Message> & { place?: Place; expectMoreMs?: number } = {},
  ) =>
    Effect.map(Clock.currentTimeMillis, (sentAt) => ({
      kind: "message" as const,
      place,
      typed: true,
      expectMoreMs,
      message: { id: channel.nextId++, sender: OPERATOR, text, sentAt, ...fields },
    }))

  const session = Effect.fnUntraced(function* (
    id: string,
    info: Partial<SessionInfo> = {},
    first: Array<SessionEvent> = [],
  ) {
    const state = {
      batches: [] as Array<Batch>,
      verdicts: [] as Array<Verdict | undefined>,
      controls: [] as Array<string>,
      /** `slow` leaves each delivery open until `finish` or `fail`. */
      behaviour: "receipt" as "receipt" | "slow" | "fail",
      waiting: true,
    }
    let open: Deferred.Deferred<void, Refusal> | undefined
    const receipt = () =>
      connection.report({ _tag: "Received", token: state.batches.at(-1)?.token ?? "", transport: "test" })
    const connection = yield* get(SessionHub).connect(
      {
        id,
        host: "test",
        label: "Agent",
        pid: process.pid,
        cwd: "/projects/api",
        interactive: true,
        reportsAnswers: true,
        ...info,
      },
      {
        deliver: Effect.fnUntraced(function* (batch): Effect.fn.Return<void, Refusal> {
          state.batches.push(batch)
          if (state.behaviour === "fail") return yield* refuse("the host took nothing in")
          if (state.behaviour === "receipt") return yield* receipt()
          yield* Deferred.await((open = yield* Deferred.make<void, Refusal>()))
        }),
        answer: (_, verdict) => Effect.sync(() => state.waiting && state.verdicts.push(verdict) > 0),
        control: (control) => Effect.sync(() => void state.controls.push(control)),
      },
    )
    const report = (event: SessionEvent) => Effect.zipRight(connection.report(event), settle)
    yield* Effect.forEach(first, report)
    yield* report({ _tag: "ReachChanged", reach: { mode: "push", transport: "test" } })
    let turns = 0
    return Object.assign(state, {
      connection,
      report,
      texts: () => state.batches.map(({ items }) => items.map(({ message }) => message.text)),
      attach: (expr: string, rest = {}) =>
        Effect.zipLeft(get(Attach).attach(connection.session, { expr, ...rest }, "attach"), settle),
      confirm: Effect.suspend(() =>
        Effect.all([receipt(), open ? Deferred.succeed(open, undefined) : Effect.void, settle]),
      ),
      finishTurn: (text: string, rest: Partial<Extract<SessionEvent, { _tag: "TurnFinished" }>> = {}) =>
        report({ _tag: "TurnFinished", turnId: `${id}:${turns++}`, outcome: "answered", text, ...rest }),
      askPermission: (key: string, rest = {}, input = "git push") =>
        report({ _tag: "PromptOpened", key, request: { kind: "permission", tool: "Bash", input }, ...rest }),
    })
  })

  return {
    channel,
    get,
    provide: <A, E, R>(effect: Effect.Effect<A, E, R>) => Effect.provide(effect, services),
    folder: folders.state,
    routeId,
    accept,
    arrival,
    session,
    say: (...args: Parameters<typeof arrival>) =>
      Effect.flatMap(arrival(...args), (it) => Effect.as(accept(it), it.message)),
    /** Sends a command, and gives its answer. */
    command: (text: string, place: Place = PLACES.api) =>
      Effect.map(
        Effect.tap(arrival(text, { place }), accept),
        ({ message }) => channel.posts.find(({ replyTo }) => replyTo === message.id)?.text ?? "",
      ),
    /** Takes the content as it was, since a slow phone still shows old buttons. */
    tap: (post: Pick<Post, "id" | "content">, label: string, sender = OPERATOR, chat = GROUP) =>
      accept({
        kind: "tap",
        tapId: String(channel.nextId++),
        channel: "fake",
        chat,
        messageId: post.id,
        sender,
        data: post.content.buttons?.flat().find(({ text }) => text.includes(label))?.data ?? "",
      }),
    posts: (text: string) => channel.posts.filter((post) => post.text.includes(text)),
    queued: (place: Place = PLACES.api) =>
      Effect.map(get(Inbox).list(routeId(place), "queued"), (rows) =>
        rows.map(({ message }) => message.text),
      ),
    housekeep: Effect.suspend(() => Effect.zipRight(get(Hooks).emit("housekeeping", undefined), settle)),
    restart: Effect.gen(function* () {
      yield* Scope.close(scope, Exit.void)
      scope = yield* Scope.make()
      services = yield* Layer.buildWithScope(layer, scope)
      yield* settle
    }),
  }
})

/** A broker with one session attached to `api`. */
export const makeAttached = Effect.gen(function* () {
  const broker = yield* makeBroker
  const agent = yield* broker.session("one")
  yield* agent.attach("api")
  return { ...broker, agent }
})
