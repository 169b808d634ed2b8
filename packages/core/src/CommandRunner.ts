import { Effect } from "effect"
import { buttonVersion, Commands } from "./Commands.ts"
import { code, type Content, say } from "./Content.ts"
import { Hooks } from "./Hooks.ts"
import { Inbox, type Row } from "./Inbox.ts"
import { quotable } from "./Message.ts"
import { Outbox } from "./Outbox.ts"
import { Routes } from "./Routes.ts"
import { Store } from "./Store.ts"
import { describeDefect } from "./StoreFallback.ts"
import { count, preview } from "./Text.ts"
import { makeWorkers, type Next } from "./Workers.ts"

/** Runs each route's stored commands in order, on a fiber apart from delivery, so that `/stop` never waits. */
export const makeCommandRunner = Effect.gen(function* () {
  const { transaction, sql } = yield* Store
  const commands = yield* Commands
  const inbox = yield* Inbox
  const outbox = yield* Outbox
  const routes = yield* Routes
  const hooks = yield* Hooks

  const run = ({ route, message }: Row): Effect.Effect<Content | undefined> => {
    const parsed = commands.parse(message.text)
    if (!parsed) return Effect.succeed(say("This version of c3 no longer has that command. See /help."))
    const { command, args } = parsed
    if (message.sender.role !== "operator" && !command.forMembers)
      return Effect.succeed(say(`Only an operator can use /${command.name}.`))
    return Effect.suspend(() =>
      command.run({ route: routes.get(route), message, args, shown: buttonVersion(message) }),
    ).pipe(
      Effect.catchAll((refusal) => Effect.succeed(say(`⚠️ ${refusal.message}`))),
      Effect.catchAllDefect((defect) =>
        Effect.as(Effect.logError(`/${command.name} crashed`, defect), say(`⚠️ ${describeDefect(defect)}`)),
      ),
    )
  }

  const overtaken = ({ id, route, message }: Row): Effect.Effect<number> =>
    message.sender.role === "operator" && commands.parse(message.text)?.command.overtakes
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

  const workers = yield* makeWorkers(
    "Commands of route",
    Effect.fnUntraced(function* (route: number): Effect.fn.Return<Next> {
      // Running one again could repeat its effect, so a command that a crash cut short is only reported.
      for (const row of yield* inbox.list(route, "running"))
        yield* finish(
          row,
          say(
            "⚠️ c3 restarted while running ",
            code(preview(row.message.text)),
            ". Check /status, and send it again if need be.",
          ),
        )
      const [row] = yield* inbox.list(route, "command", 1)
      if (!row) return "idle"
      yield* inbox.setState([row], "running")
      const passed = yield* overtaken(row)
      yield* finish(row, yield* run(row))
      if (passed > 0) {
        const text = `⏳ ${count(passed, "earlier message")} had yet to be transcribed or downloaded, and will still be delivered.`
        yield* outbox.post(route, say(text), { priority: "answer", alert: false })
      }
      return "again"
    }),
  )

  yield* hooks.on("started", () =>
    Effect.flatMap(
      sql<{ id: number }>`
        select id from routes
        where exists (select 1 from inbox where route = routes.id and state in ('command', 'running'))`,
      Effect.forEach(({ id }) => workers.wake(id)),
    ),
  )
  return workers
})
