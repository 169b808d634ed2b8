// Asks before a host that c3 starts runs the hooks and servers of a folder that the person has not trusted.
import type { PromptRequest } from "@c3/core/ports/Prompt"
import type { RouteId } from "@c3/core/ports/Route"
import { crashed, type Runner, runnerError, RunnerError } from "@c3/core/ports/Runner"
import { Prompts, type Receiver } from "@c3/core/prompts/Prompts"
import { Store } from "@c3/core/store/Store"
import { shortPath } from "@c3/util/Folders"
import { Context, Duration, Effect, Layer } from "effect"
import { hash } from "node:crypto"
import type { Agent } from "./Agents.ts"
import { makeFolderTrustRepo } from "./repos/FolderTrustRepo.ts"
import { Runners } from "./Runners.ts"

const OWNER = "folder-trust"
const CARD_LIFE = Duration.hours(24)
const READ_DEADLINE = Duration.minutes(1)

interface TrustRequest {
  readonly agent: Agent
  readonly runner: Runner
  /** Where the host will run: the agent's directory, or a worktree of it. */
  readonly cwd: string
  /** Where the card goes. With none, a folder that needs a card is not trusted. */
  readonly route: RouteId | undefined
  readonly subject?: string | undefined
  /** Hears when the wait for a tap begins and ends. */
  readonly onWaiting?: ((waiting: boolean) => Effect.Effect<void>) | undefined
}

const cardFor = (
  { agent, runner, subject }: TrustRequest,
  commands: ReadonlyArray<string>,
): PromptRequest => ({
  kind: "confirmation",
  title: `${subject ? `${subject}: ` : ""}Trust the folder ${shortPath(agent.cwd)}?`,
  detail: [
    `Its settings make ${runner.label} run these without asking:`,
    commands.join("\n"),
    "Allow trusts them from now on. Deny has agents work there without the folder's settings.",
  ].join("\n\n"),
})

const make = Effect.gen(function* () {
  const repo = yield* makeFolderTrustRepo
  const { transaction, afterCommit } = yield* Store
  const prompts = yield* Prompts
  const runners = yield* Runners
  /** Each opens when its question is no longer open. */
  const latches = new Map<string, Effect.Latch>()

  const commandsOf = ({ runner, cwd }: TrustRequest): Effect.Effect<ReadonlyArray<string>, RunnerError> =>
    runners.program(runner, cwd).pipe(
      Effect.flatMap((program) => runner.untrustedCommands?.(program) ?? Effect.succeed([])),
      Effect.scoped,
      Effect.timeoutFail({
        duration: READ_DEADLINE,
        onTimeout: () => crashed(`c3 could not read the settings in ${cwd} in time.`),
      }),
    )

  const receiverFor = (id: string): Receiver =>
    Effect.fnUntraced(function* (outcome) {
      const verdict = typeof outcome === "string" ? null : outcome.choice === "allow" ? "allowed" : "denied"
      if (!(yield* repo.close(id, verdict))) return false
      yield* prompts.settle(OWNER, ({ key }) => key.startsWith(id), "cancelled")
      yield* afterCommit(Effect.sync(() => (latches.get(id)?.unsafeOpen(), latches.delete(id))))
      return true
    }, transaction)

  /** Returns the question about these commands, and posts its card if it is open. */
  const ask = Effect.fnUntraced(function* (request: TrustRequest, commands: ReadonlyArray<string>) {
    const { agent, runner, route } = request
    const digest = hash("sha256", JSON.stringify(commands))
    const { id, verdict } = yield* repo.ensure(runner.name, agent.cwd, digest)
    if (verdict !== null || route === undefined) return { id, verdict, answered: undefined }
    const answered = latches.get(id) ?? Effect.unsafeMakeLatch()
    latches.set(id, answered)
    const key = `${id}:${route}`
    // A task and a chat may ask in one topic, and share the card that came first.
    const shown = (yield* prompts.waiting).find((it) => it.owner === OWNER && it.key === key)
    const card = shown?.request ?? cardFor(request, commands)
    yield* prompts.open({ owner: OWNER, key, route, request: card, expiresAfter: CARD_LIFE }, receiverFor(id))
    return { id, verdict, answered }
  }, transaction)

  return {
    /** Listens again to the cards that the last run left open. */
    recover: Effect.gen(function* () {
      for (const { owner, key, route, request } of yield* prompts.waiting)
        if (owner === OWNER)
          yield* prompts.open({ owner, key, route, request }, receiverFor(key.split(":")[0] ?? ""))
    }),
    /** Whether the host may load the folder's settings. It waits for a tap if need be. */
    isTrusted: Effect.fn("FolderTrust.isTrusted")(function* (request: TrustRequest) {
      const { onWaiting = () => Effect.void } = request
      while (true) {
        const commands = yield* commandsOf(request)
        if (commands.length === 0) return true
        const { id, verdict, answered } = yield* ask(request, commands)
        if (!answered) return verdict === "allowed"
        yield* Effect.acquireUseRelease(
          onWaiting(true),
          () => answered.await,
          () => onWaiting(false),
        )
        // The settings may have changed during the wait, so an answer is followed by another look.
        if (!(yield* repo.find(id)))
          return yield* runnerError(
            "missing",
            `Nobody said whether to trust the folder ${shortPath(request.agent.cwd)}.`,
          )
      }
    }),
    /** Posts the card without waiting. */
    askAhead: Effect.fnUntraced(function* (agent: Agent, route: RouteId) {
      const runner = runners.find(agent.runner)
      if (!runner) return
      const request = { agent, runner, cwd: agent.cwd, route }
      // The agent's start meets the same failure, and reports it.
      const commands = yield* Effect.orElseSucceed(commandsOf(request), () => [])
      if (commands.length > 0) yield* ask(request, commands)
    }),
    forget: repo.forget,
  }
})

/** An answer holds for one runner, one agent directory and one list of commands, so a changed list asks again. */
export class FolderTrust extends Context.Tag("c3/agents/FolderTrust")<
  FolderTrust,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(FolderTrust, make)
}
