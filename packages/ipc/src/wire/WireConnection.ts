// One adapter's connection, from its hello to its end.
import { pullPort } from "@c3/core/ports/HostDriver"
import type { Reach, Session, SessionInfo } from "@c3/core/ports/Session"
import type { SessionState } from "@c3/core/ports/SessionState"
import { Prompts } from "@c3/core/prompts/Prompts"
import { Routes } from "@c3/core/routes/Routes"
import { LAST_CWD } from "@c3/core/routes/RouteSettings"
import { Sessions } from "@c3/core/sessions/Sessions"
import { SessionHub } from "@c3/core/turns/SessionHub"
import { randomId } from "@c3/util/RandomId"
import { preview } from "@c3/util/Text"
import { Duration, Effect, Option, Schema } from "effect"
import { makeAsking } from "./Asking.ts"
import { makeAttaching } from "./Attaching.ts"
import { makeFetching } from "./Fetching.ts"
import { parseFrame } from "./Frames.ts"
import { leadingRun } from "./Inbound.ts"
import { field, makeDispatch, type Ops, type Peer, PROTOCOL_VERSION } from "./Peer.ts"
import { makePushes, pullOnly, PUSH } from "./Pushes.ts"
import { DEFAULT_CHANNEL, isSetUp, manifestOf } from "./Topics.ts"
import type { Wire } from "./Wire.ts"

const SESSION_PREFIX = "wire-"
const RESERVED_CLI = "c3-broker-cli"
/** The wire does not say whether a host checks its tool calls. Without this capability c3 assumes that it does not. */
const CHECKS_TOOLS = "checks_tools"
/** How long calls may go on after the adapter's last frame. It covers the wait of a `reply`. */
const LAST_ANSWERS = Duration.seconds(6)

const Hello = Schema.Struct({
  cli: field.text,
  pid: field.integer,
  cwd: field.text,
  capabilities: field.texts,
  cannot_render_channels: field.flag,
  protocol_version: field.integer,
  render_state: field.text,
  render_reason: field.text,
}).pipe(Schema.filter(({ cli, cwd, pid }) => cli.length <= 256 && cwd.length <= 4096 && pid < 2 ** 31))
type Hello = typeof Hello.Type

/** Each session's newest connection. */
const wires = new WeakMap<SessionState, Wire>()
let connections = 0

const isAnonymous = ({ cli, pid }: Hello): boolean => cli === "" || cli === RESERVED_CLI || pid <= 0

const sessionInfo = (hello: Hello, known: ReadonlyArray<SessionState>): SessionInfo => {
  const { cli, pid, cwd } = hello
  const isSame = ({ info }: SessionState): boolean =>
    info.id.startsWith(SESSION_PREFIX) && info.host === cli && info.pid === pid && info.cwd === cwd
  return {
    id: (isAnonymous(hello) ? undefined : known.find(isSame))?.info.id ?? SESSION_PREFIX + randomId(),
    host: cli || "adapter",
    label: preview(cli, 40) || "An adapter",
    pid,
    cwd,
    interactive: true,
    reportsAnswers: false,
    // c3 restores its cards on reconnect, but an adapter may have abandoned them by then.
    forgetsPrompts: true,
  }
}

const readHello = Effect.fnUntraced(function* (wire: Wire) {
  const line = yield* wire.read
  const frame = line && parseFrame(line.text)
  const hello = frame?.op === "hello" ? Schema.decodeUnknownOption(Hello)(frame) : Option.none()
  if (line && Option.isNone(hello))
    wire.close(frame?.op === "hello" ? "malformed hello" : "expected hello first")
  return Option.getOrUndefined(hello)
})

const helloAck = Effect.fnUntraced(function* ({ cwd }: Hello) {
  const routes = yield* Routes
  const isReady = yield* isSetUp
  const isMapped = routes.all().some((route) => routes.setting(route.id, LAST_CWD) === cwd)
  return {
    op: "hello_ack",
    conn_id: ++connections,
    auto_attached: false,
    no_config: !isReady || undefined,
    no_mapping: (isReady && !isMapped) || undefined,
    capabilities: manifestOf(DEFAULT_CHANNEL),
    protocol_version: PROTOCOL_VERSION,
  }
})

/** Serves one adapter until it hangs up. Interrupting this, as a shutdown does, leaves the session as it is. */
export const serveAdapter = Effect.fnUntraced(function* (wire: Wire, calls: (peer: Peer) => Ops) {
  const hello = yield* readHello(wire)
  if (!hello) return
  const version = hello.protocol_version || PROTOCOL_VERSION
  const info = sessionInfo(hello, (yield* Sessions).all())
  yield* Effect.annotateLogsScoped({ session: info.id })
  // `attaching` and `pushes` are built below, before the reach is reported and core starts to push.
  const port: Session = {
    ...pullPort(info.label),
    batchSize: leadingRun,
    deliver: (batch) => Effect.zipRight(attaching.told, pushes.deliver(batch)),
  }
  const connection = yield* (yield* SessionHub).connect(info, port)
  const { session, report } = connection
  const leave = isAnonymous(hello) ? connection.end : connection.disconnectUntilExit
  yield* Effect.addFinalizer((exit) =>
    exit._tag === "Failure" && exit.cause._tag === "Die" ? leave : Effect.void,
  )
  wires.get(session)?.close("A newer connection with the same cli, pid and cwd has taken this one's place.")
  wires.set(session, wire)

  const callPrefix = `call:${randomId()}:`
  const peer: Peer = { session, report, send: wire.send, callKey: () => callPrefix + randomId() }
  const skewed = version !== PROTOCOL_VERSION
  const neverPush = skewed || hello.cannot_render_channels
  const attaching = yield* makeAttaching(peer)
  const pushes = yield* makePushes(peer, neverPush)
  const fetching = yield* makeFetching(peer, wire.bytesRead)
  const asking = yield* makeAsking(peer)
  const { dispatch, idle } = yield* makeDispatch(
    peer,
    { ...attaching.ops, ...pushes.ops, ...fetching.ops, ...asking.ops, ...calls(peer) },
    version,
  )

  wire.send(yield* helloAck(hello))
  if (skewed)
    yield* Effect.logWarning(`${info.label} speaks adapter protocol ${version}, so it cannot attach`)
  const reach: Reach =
    neverPush || hello.render_state === "queue_only"
      ? pullOnly(skewed ? `its adapter speaks protocol version ${version}` : hello.render_reason)
      : PUSH
  yield* report({ _tag: "ApprovalChanged", autoApproves: !hello.capabilities.includes(CHECKS_TOOLS) })
  yield* report({ _tag: "ReachChanged", reach })
  yield* asking.resume

  for (let line = yield* wire.read; line; line = yield* wire.read) {
    const frame = parseFrame(line.text)
    if (!frame)
      wire.send({
        op: "error",
        err: 'malformed frame: expected one JSON object with an "op", at most 64 levels deep',
      })
    // Answering an error could start an endless exchange. Nor does an error confirm a fetch.
    else if (frame.op === "error") yield* Effect.logWarning(`${info.label}'s adapter reported an error`)
    else {
      yield* fetching.confirm(line.offset)
      if (frame.op === "bye") break
      if (frame.op === "hello") wire.send({ op: "error", err: "hello may be sent only once" })
      else yield* dispatch(frame)
    }
  }
  yield* (yield* Prompts).settle(info.id, ({ key }) => key.startsWith(callPrefix), "cancelled")
  yield* leave
  yield* Effect.timeoutOption(idle, LAST_ANSWERS)
}, Effect.scoped)
