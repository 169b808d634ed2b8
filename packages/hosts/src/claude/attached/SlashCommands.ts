// Runs Claude Code's own commands and skills for the chat.
import { findHostCommand, slashCommandIn } from "@c3/core/ports/HostCommands"
import type { Batch } from "@c3/core/ports/Session"
import { sizeOf } from "@c3/util/LogReader"
import type { Refusal } from "@c3/util/Refusal"
import { Deferred, Duration, Effect, Either, Predicate, Schema } from "effect"
import { decoder } from "../../shared/Decoder.ts"
import type { ClaudeProcess } from "./ClaudeProcess.ts"
import type { Mod } from "./Mods.ts"
import type { Receipts } from "./Receipts.ts"
import { TRANSCRIPT_LAG, type Turns } from "./Turns.ts"

const TICK = Duration.millis(250)

/**
 * The host does not say which of its own commands open a panel, and a mod cannot close one. So these are the ones
 * known to print their output or to start a turn.
 */
const WITHOUT_PANEL = new Set(
  `batch claude-api code-review compact context dataviz debug deep-research fewer-permission-prompts init insights
  list-agents loop plugin-authoring reload-skills rename run run-skill-generator security-review simplify
  statusline team-onboarding update-config verify workflow-authoring`.split(/\s+/),
)

const INSTEAD: Readonly<Record<string, string>> = {
  model: "Send /model here instead.",
  effort: "Send /model here instead.",
  plan: "Send /mode plan instead.",
  clear: "Send /new instead.",
}

const Command = Schema.Struct({ name: Schema.String, source: Schema.String })
const decodeCommands = decoder(Schema.Array(Command))

/** A plugin's prompts and skills have its name before a colon. Its other commands are code, which may draw a pane. */
const runsFromChat = ({ name, source }: typeof Command.Type): boolean =>
  source === "builtin" ? WITHOUT_PANEL.has(name) : source !== "plugin" || /^(?!c3:).+:/.test(name)

interface Parts {
  readonly turns: Turns
  readonly receipts: Receipts
  /** Posts to the chats that wait for the running turn. */
  readonly tell: (text: string) => Effect.Effect<void>
}

export const makeSlashCommands = (host: ClaudeProcess, mod: Mod, { turns, receipts, tell }: Parts) => {
  const { saved } = host
  const list = Effect.map(mod.run({ action: "commands" }), (value) => decodeCommands(value) ?? [])
  const inQueue = (job: Effect.Effect<unknown>): Effect.Effect<void> =>
    Effect.zipRight(host.later(Effect.zipRight(turns.look, job)), host.caughtUp)

  /** Answers in the host's place, unless the transcript has had the answer meanwhile. */
  const answer = (token: string, text: string): Effect.Effect<void> =>
    inQueue(
      Effect.suspend(() => {
        if (!receipts.tokens().includes(token)) return Effect.void
        const running = turns.open()
        if (!running) return turns.answerCommand(token, text)
        saved.command = undefined
        return Effect.zipRight(
          receipts.found({ kind: "evidence", token, how: "pushed" }, running.id),
          tell(text),
        )
      }),
    )

  const run = Effect.fnUntraced(function* (token: string, name: string, args: string) {
    // It waits here and not in the host's queue, where it would still run after the topic had moved.
    yield* inQueue(Effect.void)
    const turnEnded = Effect.repeat(Effect.sleep(TICK), { while: () => turns.open() !== undefined })
    const notice = Effect.delay(
      tell(`⏳ /${name} runs when this turn ends, and later messages wait for it. /stop ends the turn.`),
      TRANSCRIPT_LAG,
    )
    if (turns.open()) yield* Effect.raceFirst(turnEnded, Effect.zipRight(notice, Effect.never))
    saved.command = { token, name, from: sizeOf(host.transcript()) }
    yield* host.save
    const expected = yield* receipts.expect(token, "mod")
    const done = yield* mod.start({ id: token, action: "command", text: name, args })
    const withoutTranscript = Effect.gen(function* () {
      const result = yield* Effect.either(done)
      yield* turns.wake
      if (Either.isLeft(result)) return yield* answer(token, `/${name} was not run. ${result.left.message}`)
      do yield* Effect.sleep(TRANSCRIPT_LAG)
      while (saved.command?.seen && host.status()?.status === "busy")
      yield* answer(token, Predicate.isString(result.right) ? result.right : `Ran /${name}.`)
    })
    // A token is dropped once nobody has wanted it for a while.
    const keepWanted = Effect.clockWith((clock) => clock.currentTimeMillis).pipe(
      Effect.map((now) => (expected.wantedAt = now)),
      Effect.delay(TRANSCRIPT_LAG),
      Effect.forever,
    )
    yield* turns.wake
    yield* Effect.raceAll([Deferred.await(expected.received), withoutTranscript, keepWanted])
  })

  return {
    names: Effect.map(list, (all) => all.filter(runsFromChat).map(({ name }) => name)),

    /** Returns false for a batch that is no command of the host's. */
    deliver: Effect.fnUntraced(function* ({ token, items }: Batch): Effect.fn.Return<boolean, Refusal> {
      const [item, other] = items
      const typed = item && !other && mod.current() ? slashCommandIn(item.message) : undefined
      if (!typed) return false
      const all = yield* list
      const name = findHostCommand(
        typed.name,
        all.map((it) => it.name),
      )
      const command = all.find((it) => it.name === name)
      if (!command) return false
      if (runsFromChat(command)) yield* run(token, command.name, typed.args)
      else {
        yield* receipts.expect(token, "mod")
        const advice = INSTEAD[command.name] ?? "Type it there when you are back."
        yield* answer(token, `/${command.name} works only at the terminal, so it was not run. ${advice}`)
      }
      return true
    }),
  }
}

export type SlashCommands = ReturnType<typeof makeSlashCommands>
