import type { Inbox } from "@c3/core/inbound/Inbox"
import type { Hello } from "@c3/core/ports/Hello"
import type { HostDriver, HostGateway } from "@c3/core/ports/HostDriver"
import type { Session } from "@c3/core/ports/Session"
import { type Connection } from "@c3/core/ports/SessionState"
import type { Prompts } from "@c3/core/prompts/Prompts"
import { Sessions } from "@c3/core/sessions/Sessions"
import { Claims } from "@c3/core/turns/Claims"
import { SessionHub } from "@c3/core/turns/SessionHub"
import { pullPort } from "@c3/ipc/mcp/UnknownHost"
import { isAlive } from "@c3/util/Processes"
import { refuse } from "@c3/util/Refusal"
import { Context, Duration, Effect, Fiber, Schedule, type Scope } from "effect"
import { findOpening, grokHome, isLeader, isNewer, leaderSocket, type Opening } from "../protocol/Home.ts"
import { join, type Live } from "./Join.ts"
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

type Services = Claims | Inbox | Prompts | SessionHub | Sessions

const pullOnly = (reason: string): Session =>
  pullPort(HOST.label, `c3 cannot reach Grok Build, as ${reason}. Do that at the terminal instead.`)

/** Moves the claim when a terminal opens another conversation, unless the person has attached several in it. */
const identify = Effect.fnUntraced(function* (own: Connection, conversation: string, opening?: Opening) {
  const claims = yield* Claims
  const { pid, cwd } = own.session.info
  const [left, another] = (yield* Sessions)
    .all()
    .filter(({ info, route }) => route !== null && info.host === HOST.host && info.pid === pid)
  const moves = opening && own.session.conversation === null && !another && left?.info.cwd === cwd
  const route = moves && left !== own.session ? left.route : null
  if (left && route !== null) yield* claims.stepAside(left)
  yield* own.report({ _tag: "Identified", conversation })
  if (opening && route !== null && isNewer(opening, left?.conversation ?? ""))
    yield* Effect.ignore(claims.claim(own.session, route))
})

/**
 * Grok starts an adapter for each conversation, and its leader keeps both alive after the terminal has gone. So
 * the session lasts as long as a terminal has the conversation open, and the adapter only carries its calls.
 */
const connect = Effect.fnUntraced(function* (
  hello: Hello,
  joinHazard: JoinHazard,
): Effect.fn.Return<HostGateway, never, Services | Scope.Scope> {
  const hub = yield* SessionHub
  const sessions = yield* Sessions
  const { cwd, instance, parentPid } = hello
  const home = grokHome(hello.env)
  const conversation = hello.env.GROK_SESSION_ID ?? instance
  const inLeader = yield* isLeader(home, parentPid)
  const whyNotJoin = inLeader ? yield* joinHazard(hello, conversation) : NO_LEADER
  const settled = yield* Effect.makeLatch()
  let current: Connection | undefined
  let live: Live | undefined

  const open = Effect.fnUntraced(function* (pid: number, port: Session, reportsAnswers: boolean) {
    const info = { ...HOST, id: `${instance}@${pid}`, pid, cwd, interactive: true, reportsAnswers }
    return (current = yield* hub.connect(info, port))
  }, Effect.uninterruptible)
  const end = Effect.suspend(() => {
    const ending = current
    current = undefined
    return ending?.end ?? Effect.void
  })
  const pull = Effect.fnUntraced(function* (pid: number, reason: string) {
    const own = yield* open(pid, pullOnly(reason), false)
    yield* own.report({ _tag: "ReachChanged", reach: { mode: "pull", reason } })
    return own
  })
  /** `grok -p`, or an editor's agent. */
  const withoutTerminal = Effect.tap(pull(parentPid, NO_TERMINAL), settled.open)

  const push = Effect.fnUntraced(function* (pid: number, opening: Opening | undefined) {
    const joining = pullOnly("c3 is still joining its leader")
    // A saved verdict may be handed over while the join is still under way.
    const port: Session = {
      // The leader would run it with nobody there.
      deliver: (batch) => (isAlive(pid) ? (live ?? joining).deliver(batch) : refuse("its terminal has quit")),
      answer: (key, verdict) =>
        verdict
          ? settled.whenOpen(Effect.suspend(() => (live ?? joining).answer(key, verdict)))
          : Effect.succeed(false),
      get controls() {
        return (live ?? joining).controls
      },
    }
    yield* settled.close
    const own = yield* open(pid, port, true)
    const joined = yield* Effect.timeoutFail(join(leaderSocket(home), conversation, own), {
      duration: JOIN_DEADLINE,
      onTimeout: () => refuse("Grok's leader does not answer"),
    })
    live = joined
    yield* Effect.addFinalizer(() => Effect.sync(() => (live = undefined)))
    yield* identify(own, conversation, opening)
    yield* joined.announce
    yield* settled.open
    return yield* Effect.tapError(joined.lost, () => joined.caughtUp)
  }, Effect.scoped)

  const attend = Effect.fnUntraced(function* (pid: number, opening?: Opening) {
    const fallBack = (reason: string): Effect.Effect<void, never, Services> =>
      pull(pid, reason).pipe(
        Effect.flatMap((own) => identify(own, conversation, opening)),
        Effect.zipRight(settled.open),
      )
    const serve =
      whyNotJoin === undefined
        ? Effect.ignore(
            Effect.retry(
              Effect.tapError(push(pid, opening), ({ message }) => fallBack(message)),
              rejoin,
            ),
          )
        : Effect.zipRight(fallBack(whyNotJoin), Effect.never)
    const quit = Effect.repeat(Effect.void, { schedule: watchTerminal, while: () => isAlive(pid) })
    yield* Effect.raceFirst(serve, quit)
    yield* Effect.zipRight(settled.close, end)
  })

  const followTerminals = Effect.gen(function* () {
    // After a restart of the broker, the terminal may have opened another conversation beside this one.
    const before = sessions.all().find(({ info }) => info.id.startsWith(`${instance}@`))?.info.pid
    if (before === parentPid && inLeader) yield* withoutTerminal
    else if (before !== undefined && isAlive(before)) yield* attend(before)
    const listed = Effect.flatMap(findOpening(home, conversation), Effect.fromNullable)
    for (;;) {
      const opening = yield* Effect.orDie(Effect.retry(listed, lookForTerminal))
      if (current?.session.info.pid !== opening.pid) yield* end
      yield* attend(opening.pid, opening)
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
      yield* Effect.timeoutOption(settled.await, LISTING_WAIT)
      if (current) yield* settled.await
      yield* live?.caughtUp ?? Effect.void
      return current ?? (yield* withoutTerminal)
    }),
    beforeEnd: Effect.suspend(() =>
      Effect.all([live?.caughtUp ?? Effect.void, Fiber.interrupt(following), end], { discard: true }),
    ),
  }
})

export const makeGrokDriver = Effect.map(Effect.context<Services>(), (services): HostDriver => {
  const joinHazard = makeJoinHazard()
  return {
    ...HOST,
    // The name ends in that of the server's entry.
    recognises: ({ client }) => client.name.startsWith("grok-shell"),
    connect: ({ hello }) =>
      Effect.mapInputContext(connect(hello, joinHazard), (own: Context.Context<Scope.Scope>) =>
        Context.merge(services, own),
      ),
  }
})
