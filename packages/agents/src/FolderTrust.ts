import type { PromptRequest } from "@c3/core/ports/Prompt"
import { type Runner, RunnerError } from "@c3/core/ports/Runner"
import { Prompts, type Receiver } from "@c3/core/prompts/Prompts"
// Asks before a host that c3 starts runs the hooks and servers of a folder that the person has not trusted.
import { Hooks } from "@c3/core/runtime/Hooks"
import { Store } from "@c3/core/store/Store"
import { shortPath } from "@c3/util/Folders"
import { randomId } from "@c3/util/RandomId"
import { Context, Duration, Effect, Layer } from "effect"
import { createHash } from "node:crypto"
import type { Agent } from "./Agents.ts"
import { Runners } from "./Runners.ts"

const OWNER = "folder-trust"
const CARD_LIFE = Duration.hours(24)
const READ_DEADLINE = Duration.minutes(1)

export interface TrustRequest {
  readonly agent: Agent
  readonly runner: Runner
  /** Where the host will run: the agent's directory, or a worktree of it. */
  readonly cwd: string
  /** Where the card goes. With none, a folder that needs a card is not trusted. */
  readonly route: number | undefined
  readonly subject?: string | undefined
  /** Hears when the wait for a tap begins and ends. */
  readonly onWaiting?: ((waiting: boolean) => Effect.Effect<void>) | undefined
}

interface Question {
  /** Names the cards that ask it. */
  readonly id: string
  readonly verdict: "allowed" | "denied" | null
}

/** An answer holds for one runner, one agent directory and one list of commands, so a changed list asks again. */
export class FolderTrust extends Context.Tag("c3/agents/FolderTrust")<
  FolderTrust,
  {
    /** Whether the host may load the folder's settings. It waits for a tap if need be. */
    readonly isTrusted: (request: TrustRequest) => Effect.Effect<boolean, RunnerError>
    /** Posts the card without waiting. False if there is nothing to ask. */
    readonly askAhead: (agent: Agent, route: number) => Effect.Effect<boolean>
    /** Forgets the answers about the agent's directory. */
    readonly forget: (agent: Agent) => Effect.Effect<void>
  }
>() {
  static readonly layer = Layer.effect(
    FolderTrust,
    Effect.suspend(() => makeFolderTrust()),
  )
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

const makeFolderTrust = Effect.fnUntraced(function* () {
  const { sql, transaction, afterCommit } = yield* Store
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
        onTimeout: () =>
          new RunnerError({
            reason: "crashed",
            message: `c3 could not read the settings in ${cwd} in time.`,
          }),
      }),
    )

  const closeCards = (id: string): Effect.Effect<void> =>
    Effect.zipRight(
      prompts.settle(OWNER, ({ key }) => key.startsWith(id), "cancelled"),
      afterCommit(
        Effect.sync(() => {
          latches.get(id)?.unsafeOpen()
          latches.delete(id)
        }),
      ),
    )

  const receiverFor = (id: string): Receiver =>
    Effect.fnUntraced(function* (outcome) {
      const changed = yield* typeof outcome === "string"
        ? sql`delete from agent_folder_trust where id = ${id} and verdict is null returning 1`
        : sql`
            update agent_folder_trust set verdict = ${outcome.choice === "allow" ? "allowed" : "denied"}
            where id = ${id} and verdict is null returning 1`
      if (changed.length > 0) yield* closeCards(id)
      return changed.length > 0
    }, transaction)

  /** Gives the question about these commands, and posts its card if it is open. */
  const ask = Effect.fnUntraced(function* (request: TrustRequest, commands: ReadonlyArray<string>) {
    const { agent, runner, route } = request
    const digest = createHash("sha256").update(JSON.stringify(commands)).digest("hex")
    const [question] = yield* sql<Question>`
      insert into agent_folder_trust (id, runner, folder, commands) values (${randomId()}, ${runner.name}, ${agent.cwd}, ${digest})
      on conflict do update set id = id returning id, verdict`
    const { id, verdict } = question as Question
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

  yield* (yield* Hooks).on(
    "started",
    Effect.fnUntraced(function* () {
      for (const { owner, key, route, request } of yield* prompts.waiting)
        if (owner === OWNER)
          yield* prompts.open({ owner, key, route, request }, receiverFor(key.split(":")[0] ?? ""))
    }),
  )

  return FolderTrust.of({
    isTrusted: Effect.fn("FolderTrust.isTrusted")(function* (request) {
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
        if ((yield* sql`select 1 from agent_folder_trust where id = ${id}`).length === 0)
          return yield* new RunnerError({
            reason: "missing",
            message: `Nobody said whether to trust the folder ${shortPath(request.agent.cwd)}.`,
          })
      }
    }),
    askAhead: Effect.fnUntraced(function* (agent, route) {
      const runner = runners.find(agent.runner)
      if (!runner) return false
      const request = { agent, runner, cwd: agent.cwd, route }
      // The agent's start meets the same failure, and reports it.
      const commands = yield* Effect.orElseSucceed(commandsOf(request), () => [])
      return commands.length > 0 && (yield* ask(request, commands)).answered !== undefined
    }),
    forget: ({ runner, cwd }) =>
      Effect.asVoid(
        sql`delete from agent_folder_trust where runner = ${runner} and folder = ${cwd} and verdict is not null`,
      ),
  })
})
