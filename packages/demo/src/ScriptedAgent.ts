// The demo's agent, which asks to run one command in each turn and then answers.
import { Outbox } from "@c3/core/outbound/Outbox"
import type { Verdict } from "@c3/core/ports/Prompt"
import type { Session, SessionEvent } from "@c3/core/ports/Session"
import type { Connection } from "@c3/core/ports/SessionState"
import { Attach } from "@c3/core/turns/Attach"
import { SessionHub } from "@c3/core/turns/SessionHub"
import { refuse } from "@c3/util/Refusal"
import { count } from "@c3/util/Text"
import { Deferred, Effect } from "effect"

const TRANSPORT = "script"
export const COMMAND = "npm test"

const answerTo = (verdict: Verdict | undefined, messages: number): string =>
  [
    verdict?.choice === "allow" || verdict?.choice === "always"
      ? `**Thanks.** A real agent would now run \`${COMMAND}\` and report here. I am a script, so nothing ran.`
      : `**Understood.** I will not run \`${COMMAND}\`.`,
    ...(messages > 1 ? [`This turn took in ${count(messages, "message")}.`] : []),
  ].join("\n\n")

/** It attaches through the same port as a real host's driver. */
export const startScriptedAgent = Effect.fnUntraced(function* (topic: string) {
  const scope = yield* Effect.scope
  const inOrder = (yield* Effect.makeSemaphore(1)).withPermits(1)
  let turn: { id: string; messages: number; verdict: Deferred.Deferred<Verdict | undefined> } | undefined
  let alwaysAllowed = false
  const report = (event: SessionEvent): Effect.Effect<void> => connection.report(event)

  const finish = Effect.fnUntraced(function* (id: string, verdict: Verdict | undefined | "stop") {
    if (turn?.id !== id) return
    const text = verdict === "stop" ? "" : answerTo(verdict, turn.messages)
    turn = undefined
    yield* report({ _tag: "TurnFinished", turnId: id, outcome: text ? "answered" : "interrupted", text })
  }, inOrder)

  const work = Effect.fnUntraced(function* ({ id, verdict }: NonNullable<typeof turn>) {
    if (alwaysAllowed) return yield* finish(id, { choice: "allow" })
    yield* report({
      _tag: "PromptOpened",
      key: id,
      request: {
        kind: "permission",
        tool: "Bash",
        input: COMMAND,
        always: `${COMMAND}, until the demo ends`,
      },
    })
    const given = yield* verdict
    alwaysAllowed ||= given?.choice === "always"
    yield* finish(id, given)
  })

  const port: Session = {
    deliver: Effect.fnUntraced(function* ({ token, items }) {
      const running = turn
      turn ??= { id: token, messages: 0, verdict: yield* Deferred.make<Verdict | undefined>() }
      turn.messages += items.length
      if (!running) yield* report({ _tag: "TurnStarted", origin: "chat" })
      yield* report({ _tag: "Received", token, transport: TRANSPORT })
      if (!running) yield* Effect.forkIn(Effect.interruptible(work(turn)), scope)
    }, inOrder),
    answer: (key, verdict) =>
      Effect.suspend(() =>
        turn?.id === key ? Deferred.succeed(turn.verdict, verdict) : Effect.succeed(false),
      ),
    controls: {
      interrupt: Effect.suspend(() =>
        turn ? finish(turn.id, "stop") : refuse("The agent is idle, so there is nothing to stop."),
      ),
      whyNot: () => "The demo's agent is a script, with no conversation to change.",
    },
  }

  const connection: Connection = yield* (yield* SessionHub).connect(
    {
      id: "demo",
      host: "demo",
      label: "Demo agent",
      pid: process.pid,
      cwd: `/demo/${topic}`,
      interactive: true,
      reportsAnswers: true,
    },
    port,
  )
  yield* report({ _tag: "ApprovalChanged", autoApproves: false })
  const { kind } = yield* (yield* Attach).attach(connection.session, { name: topic, create: true }, "attach")
  if (kind !== "attached") return yield* refuse(`The demo's agent could not attach to ${topic} (${kind}).`)
  // A script is quicker than any model, and its card would overtake the notice that it has attached.
  yield* (yield* Outbox).idle
  yield* report({ _tag: "ReachChanged", reach: { mode: "push", transport: TRANSPORT } })
})
