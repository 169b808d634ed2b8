// Pushes messages into an OpenCode terminal, and gives chat its controls.
import type { Controls } from "@c3/core/ports/Controls"
import { commandsAlone, findHostCommand, slashCommandIn } from "@c3/core/ports/HostCommands"
import type { Batch, Session } from "@c3/core/ports/Session"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Clock, Deferred, Duration, Effect } from "effect"
import { parseArgs } from "node:util"
import { makeDeskNotices } from "../../shared/DeskNotices.ts"
import type { Saved } from "../protocol/Protocol.ts"
import { commandId, isCompaction, pastTurnOf, turnsIn } from "../protocol/Turns.ts"
import type { Plugin } from "./Plugin.ts"
import type { Push, Terminal } from "./Terminal.ts"

/** A compaction that cannot begin fails within this time. */
const COMPACT_START = Duration.seconds(2)
const REMOVAL_WAIT = Duration.seconds(20)
const TOAST_MS = 10_000
const HISTORY_PAGE = 300

type Choice = Pick<Saved, "agent" | "model">

/** The agent and the model that the terminal was started with. */
const choiceIn = (args: ReadonlyArray<string>): Choice => {
  const options = { agent: { type: "string" }, model: { type: "string", short: "m" } } as const
  const { agent, model } = parseArgs({ args: [...args], options, strict: false }).values
  const [, providerID, id] = /^([^/]+)\/(.+)$/.exec(String(model)) ?? []
  return {
    ...(typeof agent === "string" && { agent }),
    ...(providerID && id && { model: { providerID, id } }),
  }
}

export const portOf = (plugin: Plugin, terminal: Terminal, args: ReadonlyArray<string>): Session => {
  const notStopping = Effect.unsafeMakeLatch(true)

  /** Left to itself OpenCode would answer as its default agent, and so leave plan mode. */
  const choice = Effect.gen(function* () {
    const sessionID = terminal.current()?.id
    const saved = sessionID === undefined ? null : yield* plugin.read("session.get", { sessionID })
    const { agent, model }: Choice = saved?.model ? saved : choiceIn(args)
    return { agent, model }
  })

  const begin = Effect.gen(function* () {
    const { id } = yield* plugin.read("session.create", yield* choice)
    yield* plugin.run("show", { sessionID: id })
    yield* terminal.look
    return id
  })

  const hostCommands = Effect.map(plugin.read("command.list"), (all) => all.map(({ name }) => name))

  /** Returns once the conversation is idle again. */
  const submit = Effect.fnUntraced(function* ({ token, text, items }: Batch) {
    const sessionID = terminal.onScreen()?.id ?? (yield* begin)
    const { agent, model } = yield* choice
    const common = { sessionID, agent, variant: model?.variant === "default" ? undefined : model?.variant }
    const typed = items.length === 1 && items[0] ? slashCommandIn(items[0].message) : undefined
    const command = typed && findHostCommand(typed.name, yield* hostCommands)
    yield* typed && command
      ? plugin.runToEnd("session.command", {
          ...common,
          command,
          arguments: typed.args,
          messageID: commandId(token, yield* Clock.currentTimeMillis),
          model: model && `${model.providerID}/${model.id}`,
        })
      : plugin.runToEnd("session.prompt", {
          ...common,
          parts: [{ type: "text", text }],
          model: model && { providerID: model.providerID, modelID: model.id },
        })
  })

  /** Returns once a step has taken the batch in, or it is out of the conversation again. */
  const offer = Effect.fnUntraced(function* (batch: Batch, push: Push) {
    yield* terminal.look
    yield* notStopping.await
    push.isSubmitted = true
    const result = yield* Effect.either(submit(batch))
    push.isSubmitted = false
    if (!(yield* terminal.until(() => !terminal.isWaiting(batch.token), REMOVAL_WAIT)))
      return yield* refuse("OpenCode has not read it yet")
    return yield* result
  })

  /** A turn that is stopped, or that just ends, may leave the message unread. It then starts a turn of its own. */
  const deliver = Effect.fnUntraced(function* (batch: Batch) {
    const push = { receipt: yield* Deferred.make<void>(), isSubmitted: false }
    const unlessReceived = (next: Effect.Effect<void, Refusal>): Effect.Effect<unknown, Refusal> =>
      Effect.unlessEffect(next, Deferred.isDone(push.receipt))
    const offers = Effect.all([
      offer(batch, push),
      unlessReceived(offer(batch, push)),
      unlessReceived(refuse("OpenCode did not take it in")),
    ])
    terminal.pushes.set(batch.token, push)
    yield* Effect.addFinalizer(() => Effect.tap(terminal.wake, () => terminal.pushes.delete(batch.token)))
    yield* Effect.raceFirst(Deferred.await(push.receipt), offers)
  }, Effect.scoped)

  /** A waiting message must not start its turn in time to be stopped too. */
  const holdingPushes = <A>(stop: Effect.Effect<A, Refusal>): Effect.Effect<A, Refusal> =>
    Effect.ensuring(Effect.zipRight(notStopping.close, stop), notStopping.open)

  const interrupt = Effect.gen(function* () {
    yield* terminal.look
    const running = terminal.followed().filter((it) => it.isBusy())
    const stopped = running.filter((it) => it === terminal.current() || !terminal.current()?.isBusy())
    for (const { id } of stopped) {
      yield* terminal.dialogs.withdraw(id)
      yield* plugin.run("session.abort", { sessionID: id })
    }
    return stopped.length > 0
  })

  const compact = Effect.gen(function* () {
    yield* terminal.look
    const conversation = terminal.onScreen()
    const { model } = yield* choice
    if (!conversation?.contextTokens() || !model) return yield* refuse("There is nothing to compact yet.")
    if (conversation.isBusy())
      return yield* refuse("OpenCode is in a turn. Send /compact when it has ended, or /stop first.")
    const params = { sessionID: conversation.id, providerID: model.providerID, modelID: model.id }
    return yield* Effect.asVoid(
      Effect.timeoutOption(plugin.runToEnd("session.summarize", params), COMPACT_START),
    )
  })

  const noticeFor = makeDeskNotices()
  const controls: Controls = {
    interrupt: Effect.flatMap(holdingPushes(interrupt), (ran) =>
      ran ? Effect.void : refuse("OpenCode is not in a turn, so there is nothing to stop."),
    ),
    compact,
    newConversation: Effect.asVoid(holdingPushes(Effect.zipRight(interrupt, begin))),
    hostCommands,
    refreshFacts: terminal.look,
    recentTurns: Effect.fnUntraced(function* (most: number) {
      const sessionID = terminal.current()?.id
      if (sessionID === undefined) return []
      const { turns } = turnsIn(
        (yield* plugin.read("session.messages", { sessionID, limit: HISTORY_PAGE })) ?? [],
      )
      return turns
        .filter((turn) => !isCompaction(turn))
        .slice(-most)
        .map(pastTurnOf)
    }),
    showAtDesk: (topic, notice) =>
      Effect.suspend(() => {
        const message = noticeFor(topic, notice)
        if (message === undefined) return Effect.void
        const toast = { title: "c3", variant: "info", duration: TOAST_MS, message }
        return terminal.fork(Effect.ignore(plugin.run("toast", toast)))
      }),
    whyNot: (control) =>
      control === "setMode" || control === "setModel"
        ? "OpenCode's terminal keeps its own choice of agent and model. Change it there."
        : undefined,
  }

  return {
    batchSize: commandsAlone,
    deliver,
    answer: terminal.dialogs.answer,
    controls,
  }
}
