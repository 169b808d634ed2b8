// Grok starts an adapter for each conversation, and its leader keeps both alive after the terminal has gone. So
// the session lasts as long as a terminal has the conversation open, and the adapter only carries its calls.
import type { Hello } from "@c3/core/ports/Hello"
import { type HostGateway, pullPort, sessionInfo } from "@c3/core/ports/HostDriver"
import { HostLink } from "@c3/core/ports/HostLink"
import type { Session, SessionInfo } from "@c3/core/ports/Session"
import type { Connection } from "@c3/core/ports/SessionState"
import { isAlive } from "@c3/util/Processes"
import { refuse } from "@c3/util/Refusal"
import { Duration, Effect, Fiber, Schedule, type Scope } from "effect"
import { attachedHost } from "../../shared/AttachedHost.ts"
import { findOpening, grokHome, isLeader, isNewer, leaderSocket, type Opening } from "../protocol/Home.ts"
import { join, type JoinedSession } from "./Join.ts"
import { TRANSPORT } from "./Pushes.ts"
import { type JoinHazard, makeJoinHazard } from "./Restarts.ts"

const HOST = { host: "grok", label: "Grok Build" }
const JOIN_DEADLINE = Duration.seconds(45)
/** Grok starts the adapter a moment before it lists the terminal. */
const LISTING_WAIT = Duration.seconds(3)
const lookForTerminal = Schedule.union(Schedule.exponential("25 millis"), Schedule.spaced("1 second"))
const watchTerminal = Schedule.spaced("500 millis")
const rejoin = Schedule.union(Schedule.exponential("1 second"), Schedule.spaced("1 minute"))

const NO_LEADER =
  "leader mode is off: set use_leader = true under [cli] in Grok's config.toml, and start Grok without a sandbox profile"
const NO_TERMINAL = "no Grok terminal shows this conversation"

const whyNot = (reason: string): string =>
  `c3 cannot reach Grok Build, as ${reason}. Do that at the terminal instead.`

/** Moves the claim when a terminal opens another conversation, unless the person has attached several in it. */
const identify = Effect.fnUntraced(function* (
  link: HostLink["Type"],
  own: Connection,
  conversation: string,
  opening?: Opening,
) {
  const { pid, cwd } = own.session.info
  const [left, another] = link
    .sessions(HOST.host)
    .filter(({ info, route }) => route !== null && info.pid === pid)
  const moves = opening && own.session.conversation === null && !another && left?.info.cwd === cwd
  const route = moves && left !== own.session ? left.route : null
  if (left && route !== null) yield* link.stepAside(left)
  yield* own.report({ _tag: "Identified", conversation })
  if (opening && route !== null && isNewer(opening, left?.conversation ?? ""))
    yield* link.claim(own.session, route)
})

const connect = Effect.fnUntraced(function* (
  link: HostLink["Type"],
  hello: Hello,
  joinHazard: JoinHazard,
): Effect.fn.Return<HostGateway, never, Scope.Scope> {
  const { cwd, instance, parentPid } = hello
  const home = grokHome(hello.env)
  const conversation = hello.env.GROK_SESSION_ID ?? instance
  const inLeader = yield* isLeader(home, parentPid)
  const whyNotJoin = inLeader ? yield* joinHazard(hello, conversation) : NO_LEADER
  const ready = yield* Effect.makeLatch()
  let current: Connection | undefined
  let joined: JoinedSession | undefined

  const infoOf = (pid: number): SessionInfo => ({
    ...sessionInfo(HOST, hello),
    id: `${instance}@${pid}`,
    pid,
  })
  const open = (connecting: Effect.Effect<Connection>): Effect.Effect<Connection> =>
    Effect.uninterruptible(Effect.tap(connecting, (own) => (current = own)))
  const end = Effect.suspend(() => {
    const ending = current
    current = undefined
    return ending?.end ?? Effect.void
  })
  const pull = (pid: number, reason: string): Effect.Effect<Connection> =>
    open(link.connectPulling(infoOf(pid), { reason, whyNot: whyNot(reason) }))
  /** `grok -p`, or an editor's agent. */
  const withoutTerminal = Effect.tap(pull(parentPid, NO_TERMINAL), ready.open)

  const push = Effect.fnUntraced(function* (pid: number, opening: Opening | undefined) {
    const joining = pullPort(HOST.label, whyNot("c3 is still joining its leader"))
    // A saved verdict may be handed over while the join is still under way.
    const port: Session = {
      // The leader would run it with nobody there.
      deliver: (batch) =>
        isAlive(pid) ? (joined ?? joining).deliver(batch) : refuse("its terminal has quit"),
      answer: (key, verdict) =>
        verdict
          ? ready.whenOpen(Effect.suspend(() => (joined ?? joining).answer(key, verdict)))
          : Effect.succeed(false),
      get controls() {
        return (joined ?? joining).controls
      },
    }
    yield* ready.close
    const own = yield* open(link.connect({ ...infoOf(pid), reportsAnswers: true }, port))
    const session = yield* Effect.timeoutFail(join(link, leaderSocket(home), conversation, own), {
      duration: JOIN_DEADLINE,
      onTimeout: () => refuse("Grok's leader does not answer"),
    })
    joined = session
    yield* Effect.addFinalizer(() => Effect.sync(() => (joined = undefined)))
    yield* identify(link, own, conversation, opening)
    yield* own.report({ _tag: "ReachChanged", reach: { mode: "push", transport: TRANSPORT } })
    yield* ready.open
    return yield* Effect.tapError(session.lost, () => session.caughtUp)
  }, Effect.scoped)

  const serveTerminal = Effect.fnUntraced(function* (pid: number, opening?: Opening) {
    const fallBack = Effect.fnUntraced(function* (reason: string) {
      yield* identify(link, yield* pull(pid, reason), conversation, opening)
      yield* ready.open
    })
    const joinOnce = Effect.tapError(push(pid, opening), ({ message }) => fallBack(message))
    const serve = whyNotJoin
      ? Effect.zipRight(fallBack(whyNotJoin), Effect.never)
      : Effect.ignore(Effect.retry(joinOnce, rejoin))
    const quit = Effect.repeat(Effect.void, { schedule: watchTerminal, while: () => isAlive(pid) })
    yield* Effect.raceFirst(serve, quit)
    yield* Effect.zipRight(ready.close, end)
  })

  const followTerminals = Effect.gen(function* () {
    // After a restart of the broker, the terminal may have opened another conversation beside this one.
    const before = link.sessions(HOST.host).find(({ info }) => info.id.startsWith(`${instance}@`))?.info.pid
    if (before === parentPid && inLeader) yield* withoutTerminal
    else if (before !== undefined && isAlive(before)) yield* serveTerminal(before)
    const listed = Effect.flatMap(findOpening(home, conversation), Effect.fromNullable)
    for (;;) {
      const opening = yield* Effect.orDie(Effect.retry(listed, lookForTerminal))
      if (current?.session.info.pid !== opening.pid) yield* end
      yield* serveTerminal(opening.pid, opening)
    }
  })
  const following = yield* followTerminals.pipe(
    Effect.catchAllDefect((defect) => Effect.logError("The Grok Build driver crashed", defect)),
    Effect.interruptible,
    Effect.forkScoped,
  )

  return {
    info: { cwd, interactive: true, reportsAnswers: whyNotJoin === undefined },
    sessionFor: Effect.fnUntraced(function* () {
      // A call that comes before the join has its words in the history that the join replays.
      const beforeTool = joined?.beforeTool
      yield* Effect.timeoutOption(ready.await, LISTING_WAIT)
      if (current) yield* ready.await
      yield* beforeTool ?? joined?.caughtUp ?? Effect.void
      return current ?? (yield* withoutTerminal)
    }),
    beforeEnd: Effect.suspend(() =>
      Effect.all([joined?.caughtUp ?? Effect.void, Fiber.interrupt(following), end], { discard: true }),
    ),
  }
})

export const attachedGrok = attachedHost({
  driver: Effect.map(Effect.zip(HostLink, Effect.sync(makeJoinHazard)), ([link, joinHazard]) => ({
    ...HOST,
    // The name ends in that of the server's entry.
    recognises: ({ client }) => client.name.startsWith("grok-shell"),
    connect: ({ hello }) => connect(link, hello, joinHazard),
  })),
})
