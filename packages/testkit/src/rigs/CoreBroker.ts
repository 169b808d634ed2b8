// The real core in the test's own process, with a fake channel and scripted sessions.
import { startedBrokerLayer } from "@c3/core/Broker"
import { core } from "@c3/core/Feature"
import { InboxRepo } from "@c3/core/inbound/InboxRepo"
import { Intake } from "@c3/core/inbound/Intake"
import { Channels } from "@c3/core/outbound/Channels"
import type { Arrival } from "@c3/core/ports/Channel"
import type { Controls } from "@c3/core/ports/Controls"
import type { Message, Sender } from "@c3/core/ports/Message"
import type { Verdict } from "@c3/core/ports/Prompt"
import { type Place, RouteId } from "@c3/core/ports/Route"
import type { Batch, SessionEvent, SessionInfo } from "@c3/core/ports/Session"
import { Routes } from "@c3/core/routes/Routes"
import { cliEndpoint, Endpoints } from "@c3/core/runtime/Endpoints"
import { type Feature, feature } from "@c3/core/runtime/Feature"
import { Hooks } from "@c3/core/runtime/Hooks"
import { configFile, Paths } from "@c3/core/runtime/Paths"
import { Tools } from "@c3/core/runtime/Tools"
import { Store } from "@c3/core/store/Store"
import { Attach } from "@c3/core/turns/Attach"
import { SessionHub } from "@c3/core/turns/SessionHub"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Clock, Context, Deferred, Effect, Exit, Layer, Schema, Scope } from "effect"
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { pass, settle } from "../Idle.ts"
import { FakeChannel, GROUP, PLACES, type Post } from "./FakeChannel.ts"

export const OPERATOR: Sender = { id: 1, name: "Operator", role: "operator" }
export const MEMBER: Sender = { id: 2, name: "Member", role: "member" }

/** Core alone, on a real database file. */
export const makeBroker = Effect.suspend(() => makeBrokerWith([]))

/** The same with features on top, and the given keys in the config file. `paths` replaces the test's own folder. */
export const makeBrokerWith = Effect.fnUntraced(function* (
  features: ReadonlyArray<Partial<Feature>>,
  config: object = {},
  paths: Partial<Paths["Type"]> = {},
) {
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
  const all = [core, ...features, { layer: Layer.effectDiscard(register) }].map((it): Feature => ({
    ...feature({ title: "Test" }),
    ...it,
  }))
  const layer = Layer.provideMerge(startedBrokerLayer(all), Layer.succeed(Paths, folders))
  let scope = yield* Scope.make()
  yield* Effect.addFinalizer(() => Scope.close(scope, Exit.void))
  let services = yield* Layer.buildWithScope(layer, scope)
  const get = <I, S>(tag: Context.Tag<I, S>): S => Context.unsafeGet(services, tag)
  const accept = (...arrivals: Array<Arrival>) =>
    Effect.suspend(() => Effect.zipRight(get(Intake).accept(arrivals), settle))
  const routeId = (place: Place) => get(Routes).find(place)?.id ?? RouteId.make(0)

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
    controls: Controls = {},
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
    const record = (control: string) => Effect.sync(() => void state.controls.push(control))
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
        controls: {
          interrupt: record("interrupt"),
          compact: record("compact"),
          newConversation: record("newConversation"),
          ...controls,
        },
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

  const say = (...args: Parameters<typeof arrival>) =>
    Effect.flatMap(arrival(...args), (it) => Effect.as(accept(it), it.message))
  const answerTo = (text: string, place: Place) =>
    Effect.map(say(text, { place }), ({ id }) => channel.posts.find(({ replyTo }) => replyTo === id)?.text)
  const outcome = (call: Effect.Effect<string, Refusal>) =>
    Effect.zipLeft(
      Effect.catchAll(call, ({ message }) => Effect.succeed(`refused: ${message}`)),
      settle,
    )

  let toolCalls = 0
  const callTool = Effect.fnUntraced(function* (
    agent: Effect.Effect.Success<ReturnType<typeof session>>,
    name: string,
    args: object = {},
  ) {
    const caller = agent.connection.session
    const tool = get(Tools)
      .offeredTo(caller.info)
      .find((it) => it.name === name)
    if (!tool) return yield* Effect.dieMessage(`The tool ${name} is not offered to this session.`)
    const input = yield* Effect.orDie(Schema.decodeUnknown(tool.input)(args))
    const awaitReceipt = (token: string) =>
      agent.connection.report({ _tag: "Received", token, transport: "fetch" })
    return yield* outcome(tool.run(input, { session: caller, key: `call-${toolCalls++}`, awaitReceipt }))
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
    say,
    /** Sends a chat command and returns its answer. It fails the test if nothing answers. */
    command: (text: string, place: Place = PLACES.api) =>
      Effect.flatMap(answerTo(text, place), (answer) =>
        answer ? Effect.succeed(answer) : Effect.dieMessage(`Nothing answered ${text}`),
      ),
    /** Sends a chat command, and fails the test if anything answers it. */
    unanswered: (text: string, place: Place = PLACES.api) =>
      Effect.flatMap(answerTo(text, place), (answer) =>
        answer === undefined ? Effect.void : Effect.dieMessage(`${text} was answered: ${answer}`),
      ),
    /** Calls a tool as this agent. Returns its text, or "refused: " and the reason. */
    callTool,
    /** The same for a call that waits, as for a tap. Returns its fiber. */
    startTool: (...args: Parameters<typeof callTool>) =>
      Effect.zipLeft(Effect.fork(callTool(...args)), settle),
    /** Runs an operation's CLI command, such as "queue restore". Returns its text, or "refused: " and the reason. */
    cli: (command: string, values: Record<string, string | boolean> = {}, cwd = folder) => {
      const { name, output } = cliEndpoint(command)
      const call = Effect.suspend(() => get(Endpoints).call(name, { values, cwd, pid: process.pid }))
      return outcome(Effect.map(call, (result) => Schema.decodeUnknownSync(output)(result).text))
    },
    /** Takes the content as it was, since a slow phone still shows old buttons. */
    tap: (post: Pick<Post, "id" | "content">, label: string, sender = OPERATOR, chat = GROUP) =>
      accept({
        kind: "tap",
        tapId: String(channel.nextId++),
        channel: "fake",
        chat,
        messageId: post.id,
        thread: channel.posts.find(({ id }) => id === post.id)?.thread,
        sender,
        data: post.content.buttons?.flat().find(({ text }) => text.includes(label))?.data ?? "",
      }),
    posts: (text: string) => channel.posts.filter((post) => post.text.includes(text)),
    queued: (place: Place = PLACES.api) =>
      Effect.map(get(InboxRepo).list(routeId(place), "queued"), (rows) =>
        rows.map(({ message }) => message.text),
      ),
    /** Begins this while the database refuses every write, and lets it write again five seconds later. */
    onFullDisk: Effect.fnUntraced(function* <A, E>(work: Effect.Effect<A, E>) {
      const { sql } = get(Store)
      yield* sql`pragma query_only = true`
      const fiber = yield* Effect.fork(work)
      yield* pass("5 seconds")
      yield* sql`pragma query_only = false`
      yield* pass("5 seconds")
      return yield* fiber
    }),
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
export const makeAttached = Effect.suspend(() => makeAttachedWith([]))

export const makeAttachedWith = Effect.fnUntraced(function* (...args: Parameters<typeof makeBrokerWith>) {
  const broker = yield* makeBrokerWith(...args)
  const agent = yield* broker.session("one")
  yield* agent.attach("api")
  return { ...broker, agent }
})

export { pass, settle, skip } from "../Idle.ts"
export { PLACES } from "./FakeChannel.ts"
