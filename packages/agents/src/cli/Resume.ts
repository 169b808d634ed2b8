// `c3 resume`: borrows a topic's conversation from the broker, and opens it in this terminal.
import { ensureRunning } from "@c3/client/BrokerProcess"
import { callBroker } from "@c3/client/ControlClient"
import { command, phrase } from "@c3/core/runtime/CliCommand"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { startProcess } from "@c3/util/system/Spawn"
import { Console, Effect, Fiber } from "effect"
import { LendConversation, ReturnConversation } from "../Api.ts"

type Loan = typeof LendConversation.output.Type

/** The terminal is the host's until it exits, so a Ctrl-C meant for it must not end this process first. */
const runInTerminal = ({ program, args, cwd, env }: Loan): Effect.Effect<number, Refusal> =>
  Effect.async<number, Refusal>((resume) => {
    const child = startProcess(program, args, { cwd, env: { ...process.env, ...env }, stdio: "inherit" })
    process.on("SIGINT", () => {}).on("SIGTERM", () => child.kill())
    child
      .on("error", ({ message }) => resume(refuse(`${program} did not start: ${message}`)))
      .on("exit", (code) => resume(Effect.succeed(code ?? 1)))
  }).pipe(Effect.uninterruptible)

export const resume = command({
  name: "resume",
  summary: "Open a topic's conversation in this terminal",
  details: "It waits for a running turn to end. Messages that arrive meanwhile go to the terminal.",
  params: { topic: phrase("TOPIC") },
  runsUntilStopped: true,
  run: Effect.fnUntraced(function* ({ topic }) {
    if (topic === undefined) return yield* refuse("Say which topic, as in: c3 resume backend")
    const { pid } = process
    yield* ensureRunning
    const note = yield* Effect.fork(
      Effect.delay(Console.error("Waiting for the running turn to end…"), "2 seconds"),
    )
    const loan = yield* Effect.ensuring(callBroker(LendConversation, { topic, pid }), Fiber.interrupt(note))
    // If the broker misses this, it still sees that this process has gone.
    const giveBack = Effect.ignore(callBroker(ReturnConversation, { route: loan.route, pid }))
    process.exitCode = yield* Effect.ensuring(runInTerminal(loan), giveBack)
  }),
})
