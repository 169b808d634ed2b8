// Runs the chat commands that intake has stored. A route's commands run in order, on a fiber apart from delivery.
// An urgent one has a fiber of its own, so it waits for no other.
import { afterPendingWork } from "@c3/util/EventLoop"
import { count, preview } from "@c3/util/Text"
import { Clock, Duration, Effect } from "effect"
import { Outbox } from "../outbound/Outbox.ts"
import { code, type Content, say } from "../ports/Content.ts"
import { commandLine, type InboxId, type Message, quotable } from "../ports/Message.ts"
import type { RouteId } from "../ports/Route.ts"
import { Routes } from "../routes/Routes.ts"
import { buttonVersion, type Command, Commands, type Invocation } from "../runtime/Commands.ts"
import { Hooks } from "../runtime/Hooks.ts"
import { runOnSubjects } from "../runtime/Subjects.ts"
import { logAbout, makeWorkers, type Next } from "../runtime/Workers.ts"
import { OtherMachines } from "../sessions/OtherMachines.ts"
import { JUST_FINISHED, TurnStopper } from "../sessions/SessionControls.ts"
import { Sessions } from "../sessions/Sessions.ts"
import { Store } from "../store/Store.ts"
import { describeDefect, untilStored } from "../store/StoreFaults.ts"
import { InboxRepo, type Row } from "./InboxRepo.ts"

/** A command in an album's caption waits this long for each further file. */
const ALBUM_GAP = Duration.seconds(1)

export const makeCommandRunner = Effect.gen(function* () {
  const { transaction } = yield* Store
  const commands = yield* Commands
  const inbox = yield* InboxRepo
  const outbox = yield* Outbox
  const routes = yield* Routes
  const hooks = yield* Hooks
  const sessions = yield* Sessions
  const stopper = yield* TurnStopper
  const machines = yield* OtherMachines
  /** The rows that this broker is running. */
  const active = new Set<InboxId>()
  /** Routes whose next command waits for its files. */
  const waitingForFiles = new Set<RouteId>()

  /** A subject that owns the session, such as a task, stops it in its own way. */
  const stopSession = Effect.fnUntraced(function* (id: string, invocation: Invocation) {
    const session = sessions.get(id)
    if (!session?.working) return JUST_FINISHED
    for (const subject of commands.subjects().toReversed()) {
      const part = subject.stopSession && (yield* subject.stopSession(session, invocation))
      if (part) return part.content
    }
    return yield* stopper.stop(session, invocation.route.id)
  })

  const runHere = (route: RouteId, message: Message): ReturnType<Command["run"]> => {
    const invocation = { route: routes.get(route), message, args: "", shown: buttonVersion(message) }
    if (message.stops !== undefined) return stopSession(message.stops, invocation)
    const parsed = commands.parse(message.text)
    if (!parsed) return Effect.succeed(say("This version of c3 no longer has that command. See /help."))
    const { command, args } = parsed
    if (message.sender.role !== "operator" && !command.forMembers)
      return Effect.succeed(say(`Only an operator can use /${command.name}.`))
    return runOnSubjects(command, commands.subjects(), { ...invocation, args })
  }

  const dispatch = ({ route, message: stored }: Row): ReturnType<Command["run"]> => {
    const message = { ...stored, text: commandLine(stored) }
    const relay = machines.relay()
    if (!relay?.forward || message.stops !== undefined) return runHere(route, message)
    return Effect.flatMap(relay.forward(route, message), (text) =>
      typeof text === "string" ? runHere(route, { ...message, text }) : Effect.succeed(text.answer),
    )
  }

  const commandOf = ({ message }: Row): Command | undefined => commands.parse(commandLine(message))?.command

  const run = (row: Row): Effect.Effect<Content | undefined> =>
    Effect.suspend(() => dispatch(row)).pipe(
      Effect.catchAll((refusal) => Effect.succeed(say(`⚠️ ${refusal.message}`))),
      Effect.catchAllDefect((defect) =>
        Effect.as(
          Effect.logError(`/${commandOf(row)?.name ?? "stop"} crashed`, defect),
          say(`⚠️ ${describeDefect(defect)}`),
        ),
      ),
    )

  const overtaken = ({ id, route, message }: Row): Effect.Effect<number> =>
    message.sender.role === "operator" && (message.stops ?? commands.parse(message.text)?.command.overtakes)
      ? Effect.map(inbox.pending(route), (rows) => rows.filter((it) => it.id < id).length)
      : Effect.succeed(0)

  const finish = Effect.fnUntraced(function* (row: Row, answer: Content | undefined) {
    if (answer)
      yield* outbox.post(row.route, answer, {
        priority: "answer",
        replyTo: quotable(row.message),
        alert: false,
      })
    yield* inbox.remove([row])
  }, transaction)

  const execute = Effect.fnUntraced(
    function* (row: Row) {
      yield* logAbout(sessions.logContext(row.route))
      active.add(row.id)
      yield* inbox.setState([row], "running")
      const passed = yield* overtaken(row)
      const answer = yield* run(row)
      // The command has had its effect, so only the saving of its answer is retried.
      yield* untilStored(finish(row, answer))
      if (passed === 0) return
      const text = `⏳ ${count(passed, "earlier message")} had yet to be transcribed or downloaded, and will still be delivered.`
      yield* outbox.post(row.route, say(text), { priority: "answer", alert: false })
    },
    (running, row) =>
      Effect.ensuring(
        running,
        Effect.sync(() => active.delete(row.id)),
      ),
  )

  /** Running one again could repeat its effect, so a command that a crash cut short is only reported. */
  const reportCutShort = Effect.fnUntraced(function* (route: RouteId) {
    for (const row of yield* inbox.list(route, "running")) {
      if (active.has(row.id)) continue
      const line = code(preview(commandLine(row.message)))
      const advice = ". Check /status, and send it again if need be."
      yield* finish(row, say("⚠️ c3 restarted while running ", line, advice))
    }
  }, transaction)

  const inOrder = yield* makeWorkers(
    "Commands of route",
    Effect.fnUntraced(function* (route: RouteId): Effect.fn.Return<Next> {
      yield* reportCutShort(route)
      waitingForFiles.add(route)
      const [row] = yield* inbox.list(route, "command", 1)
      if (row?.pending) return "idle"
      waitingForFiles.delete(route)
      if (!row) return "idle"
      const albumEnds = row.message.album === undefined ? 0 : row.storedAt + Duration.toMillis(ALBUM_GAP)
      const now = yield* Clock.currentTimeMillis
      if (albumEnds > now) return Duration.millis(albumEnds - now)
      yield* execute(row)
      return "again"
    }),
    sessions.logContext,
  )

  const urgent = yield* makeWorkers(
    "Urgent command",
    Effect.fnUntraced(function* (id: InboxId): Effect.fn.Return<Next> {
      // An earlier command that waits on nothing finishes first, so that `/status` shows its effect.
      yield* afterPendingWork
      const row = yield* inbox.get(id, "urgent")
      if (row) yield* execute(row)
      return "idle"
    }),
  )

  const wake = Effect.fnUntraced(function* (route: RouteId) {
    yield* inOrder.wake(route)
    for (const { id } of yield* inbox.list(route, "urgent")) yield* urgent.wake(id)
  })

  yield* hooks.on("routeChanged", ({ route }) =>
    waitingForFiles.has(route) ? inOrder.wake(route) : Effect.void,
  )
  const recover = Effect.flatMap(inbox.routesWith("command", "urgent", "running"), Effect.forEach(wake))
  return { wake, recover, idle: Effect.zipRight(urgent.idle, inOrder.idle) }
})
