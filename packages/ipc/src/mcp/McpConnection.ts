// Serves MCP to one adapter, through its host's driver.
import type { Hello } from "@c3/core/ports/Hello"
import { type HostGateway, sessionInfo, type ToolCall } from "@c3/core/ports/HostDriver"
import { Prompts } from "@c3/core/prompts/Prompts"
import { HostDrivers } from "@c3/core/runtime/HostDrivers"
import { Tools } from "@c3/core/runtime/Tools"
import { VERSION } from "@c3/core/runtime/Version"
import { SessionHub } from "@c3/core/turns/SessionHub"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Server } from "@modelcontextprotocol/sdk/server/index.js"
import {
  CallToolRequestSchema,
  type CallToolResult,
  EmptyResultSchema,
  ListToolsRequestSchema,
} from "@modelcontextprotocol/sdk/types.js"
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/ajv"
import { Effect, FiberSet } from "effect"
import type { Socket } from "node:net"
import { DeskQuestion } from "../tools/DeskQuestion.ts"
import { askYesOrNo } from "./Elicitation.ts"
import { extraCapabilities, serveExtras } from "./Extras.ts"
import { callId, makeFetchReceipts } from "./FetchReceipts.ts"
import { instructionsFor, listTool, welcome } from "./Listing.ts"
import { makeToolRunner } from "./ToolRunner.ts"
import { socketTransport } from "./Transport.ts"
import { idleHost, unknownHost } from "./UnknownHost.ts"

/** An adapter repeats its open calls as soon as it has reconnected. */
const REPEAT_GRACE = "5 seconds"

/** Each server would otherwise build its own. */
const jsonSchemaValidator = new AjvJsonSchemaValidator()

const asResult = (call: Effect.Effect<string, Refusal>): Effect.Effect<CallToolResult> =>
  Effect.match(call, {
    onSuccess: (text) => ({ content: [{ type: "text", text }] }),
    onFailure: ({ message }) => ({ content: [{ type: "text", text: message }], isError: true }),
  })

/** Returns once the adapter has hung up. Interrupting this, as a shutdown does, leaves its sessions' claims. */
export const serveConnection = Effect.fnUntraced(function* (socket: Socket, hello: Hello) {
  const [tools, prompts, drivers, hub] = yield* Effect.all([Tools, Prompts, HostDrivers, SessionHub])
  const runTool = yield* makeToolRunner
  const recognised = drivers.find(hello) ?? unknownHost(hub, hello)
  const idleBecause = yield* recognised.idleBecause?.(hello) ?? Effect.succeed(undefined)
  const driver = idleBecause ? idleHost(idleBecause) : recognised
  const initialized = yield* Effect.makeLatch()
  const fibers = yield* FiberSet.make()
  const run = yield* FiberSet.runtimePromise(fibers)<never>()
  const runFork = yield* FiberSet.runtime(fibers)<never>()
  const fork = (effect: Effect.Effect<unknown> | undefined): void => {
    if (effect)
      runFork(Effect.catchAllDefect(effect, (defect) => Effect.logError("A driver crashed", defect)))
  }

  const toHost = (send: () => Promise<unknown>): Effect.Effect<void, Refusal> =>
    initialized.whenOpen(
      Effect.asVoid(Effect.tryPromise({ try: send, catch: (error) => refuse((error as Error).message) })),
    )
  const receipts = makeFetchReceipts(toHost(() => server.ping()))
  const promptKey = (id: string): string => `call:${hello.instance}:${id}`
  const closeCards = (calls: Iterable<[id: string, owner: string]>): Effect.Effect<void> =>
    Effect.forEach(calls, ([id, owner]) =>
      prompts.settle(owner, ({ key }) => key === promptKey(id), "cancelled"),
    )
  /** The owners of the cards of calls to the last broker. Nobody waits for one whose call does not come again. */
  const orphans = new Map<string, string>()
  for (const { key, owner } of yield* prompts.unclosed)
    if (key.startsWith(promptKey(""))) orphans.set(key.slice(promptKey("").length), owner)
  /** The session behind each running call, whose prompt must close if the call is cancelled. */
  const callers = new Map<string, string>()

  const execute = Effect.fnUntraced(function* (call: ToolCall): Effect.fn.Return<string, Refusal> {
    const caller = yield* host.sessionFor(call)
    const awaitReceipt = (token: string): Effect.Effect<void> =>
      Effect.sync(() =>
        host.confirmFetch
          ? fork(host.confirmFetch(token))
          : receipts.expect(call.id, caller.report({ _tag: "Received", token, transport: "fetch" })),
      )
    callers.set(call.id, caller.session.info.id)
    const context = { session: caller.session, key: promptKey(call.id), awaitReceipt }
    return yield* Effect.ensuring(
      Effect.provideService(runTool(call.name, call.args, context), DeskQuestion, {
        ask: (question) => askYesOrNo(server, question),
      }),
      Effect.sync(() => callers.delete(call.id)),
    )
  })

  const host: HostGateway = yield* driver.connect({
    hello,
    notify: (method, params) => Effect.ignore(toHost(() => server.notification({ method, params }))),
    writeAsChild: (path, data) =>
      toHost(() => server.request({ method: "c3/write", params: { path, data } }, EmptyResultSchema)),
  })
  const info = { ...sessionInfo(driver, hello), ...host.info }

  const server: Server = new Server(
    { name: "c3", version: VERSION },
    {
      capabilities: { tools: { listChanged: true }, ...extraCapabilities(driver) },
      instructions: idleBecause ?? instructionsFor(info),
      jsonSchemaValidator,
    },
  )
  server.oninitialized = () => initialized.unsafeOpen()
  const offered = () => (idleBecause ? [] : tools.offeredTo(info))
  const listing = () =>
    offered().map((tool) => {
      const _meta = driver.app?.toolMeta[tool.name]
      return { ...listTool(tool), ...(_meta && { _meta }) }
    })
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: listing() }))

  const serveCall = Effect.fnUntraced(function* (call: ToolCall) {
    if (call.name === "hook") return yield* host.hook?.(call) ?? Effect.succeed("")
    yield* receipts.nextCall
    return yield* host.aroundTool?.(call, execute(call)) ?? execute(call)
  })
  // A call cut off by shutdown gets no answer, so that the adapter repeats it or calls its outcome unknown.
  const answer = <A>(serving: Effect.Effect<A>, signal: AbortSignal): Promise<A> => {
    const aborted = Effect.async<never>((resume) =>
      signal.addEventListener("abort", () => resume(Effect.interrupt)),
    )
    return run(Effect.raceFirst(serving, aborted)).catch(() => new Promise<never>(() => {}))
  }
  serveExtras(server, driver, serveCall, answer)
  server.setRequestHandler(CallToolRequestSchema, ({ params }, { requestId, signal }) => {
    const { name, arguments: args = {}, _meta: meta = {} } = params
    const call = { name, args, meta, id: callId(requestId) }
    return answer(Effect.catchAllDefect(asResult(serveCall(call)), hookCrashed), signal)
  })

  const transport = socketTransport(socket)
  const send = transport.send.bind(transport)
  transport.send = (message) => {
    const sent = send(message)
    fork(receipts.written(message))
    return sent
  }
  transport.onmessage = (message) => {
    if ("method" in message && "id" in message) orphans.delete(callId(message.id))
    if (!("method" in message) || message.method !== "notifications/cancelled") return
    const id = callId(message.params?.requestId)
    receipts.cancelled(id)
    const owner = callers.get(id)
    if (owner) fork(closeCards([[id, owner]]))
  }
  transport.onclose = () => socket.destroy()

  yield* Effect.promise(() => server.connect(transport))
  if (orphans.size > 0) fork(Effect.andThen(Effect.sleep(REPEAT_GRACE), () => closeCards(orphans)))
  socket.write(
    `${JSON.stringify({ jsonrpc: "2.0", method: "c3/welcome", params: welcome(offered(), listing()) })}\n`,
  )
  yield* Effect.async((resume) => {
    if (socket.closed) resume(Effect.void)
    else socket.once("close", () => resume(Effect.void)).resume()
  })
  const abandoned = [...callers]
  // Closing the server cancels its requests' timers.
  yield* Effect.promise(() => server.close())
  yield* host.beforeEnd ?? Effect.void
  yield* closeCards(abandoned)
}, Effect.scoped)

const hookCrashed = (defect: unknown): Effect.Effect<CallToolResult> =>
  Effect.zipRight(Effect.logError("A driver crashed in a call", defect), asResult(Effect.succeed("")))
