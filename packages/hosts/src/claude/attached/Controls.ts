// What chat can make a Claude Code terminal do, and why not where it cannot.
import type { ControlName, Controls } from "@c3/core/ports/Controls"
import { randomId } from "@c3/util/RandomId"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Duration, Effect } from "effect"
import { MODES } from "../protocol/Modes.ts"
import type { ClaudeProcess } from "./ClaudeProcess.ts"
import type { Desk } from "./Desk.ts"
import type { Mod } from "./Mods.ts"
import { recentTurns } from "./RecentTurns.ts"
import type { SessionFacts } from "./SessionFacts.ts"
import type { SlashCommands } from "./SlashCommands.ts"
import type { Steering } from "./Steering.ts"
import type { Turns } from "./Turns.ts"

/** Compacting takes a model call, so only a refusal is waited for. */
const CONTROL_WAIT = Duration.seconds(3)

const AT_THE_DESK: Partial<Record<ControlName, string>> = {
  interrupt: "Press Esc",
  compact: "Type /compact",
  newConversation: "Type /clear",
  modes: "Press Shift+Tab",
  setMode: "Press Shift+Tab",
  models: "Type /model",
  setModel: "Type /model",
  hostCommands: "Type the command",
}

interface Parts {
  readonly turns: Turns
  readonly facts: SessionFacts
  readonly steering: Steering
  readonly commands: SlashCommands
  readonly desk: Desk
}

export const controlsOf = (host: ClaudeProcess, mod: Mod, parts: Parts): Controls => {
  const { turns, facts, steering, commands, desk } = parts

  const whyNot = (control: ControlName): string => {
    const instead = `${AT_THE_DESK[control] ?? "Do it"} at the terminal instead.`
    if (mod.present())
      return `This terminal runs an older c3 plugin. ${instead} To fix that, run c3 install claude there, and restart Claude Code.`
    if (host.launch.unhooked) return `c3 cannot control this Claude Code: ${host.launch.unhooked}. ${instead}`
    return `c3 cannot control this Claude Code, which is too old or does not allow plugin mods. ${instead} Updating Claude Code may fix that.`
  }
  const requireMod = (control: ControlName): Effect.Effect<void, Refusal> =>
    Effect.suspend(() => (mod.present() ? Effect.void : refuse(whyNot(control))))

  const betweenTurns = Effect.fnUntraced(function* (action: "compact" | "new", control: ControlName) {
    yield* requireMod(control)
    yield* turns.upToDate
    if (host.saved.turn?.open)
      return yield* refuse("Claude Code is in the middle of a turn. Wait for its end, or send /stop first.")
    const done = yield* mod.start({ id: randomId(), action })
    // The mod does not hear of the commands that it runs itself.
    if (mod.current()) yield* host.fork(Effect.ignore(Effect.zipRight(done, facts.refresh)))
    yield* Effect.timeoutOption(done, CONTROL_WAIT)
  })
  // An interrupt only moves a running command to the background.
  const endTask = (task: string): Effect.Effect<boolean> =>
    Effect.isSuccess(mod.run({ action: "end-task", text: task }, CONTROL_WAIT))
  const ifCurrent = <A>(member: A): A | undefined => (mod.current() ? member : undefined)

  return {
    interrupt: Effect.gen(function* () {
      yield* requireMod("interrupt")
      const abort = Effect.flatten(mod.start({ id: randomId(), action: "interrupt" }))
      const left = yield* turns.stop(Effect.asVoid(abort), endTask)
      if (left) return yield* refuse(`The turn has stopped. ${left}`)
    }),
    compact: Effect.suspend(() => betweenTurns("compact", "compact")),
    newConversation: Effect.suspend(() => betweenTurns("new", "newConversation")),
    recentTurns: (most) => Effect.flatMap(turns.upToDate, () => recentTurns(host.transcript(), most)),
    showAtDesk: desk.show,
    askAtDesk: desk.ask,
    whyNot,
    // The mod may come and go while the session lasts.
    get hostCommands() {
      return ifCurrent(commands.names)
    },
    get modes() {
      return ifCurrent(MODES)
    },
    get setMode() {
      return ifCurrent(steering.setMode)
    },
    get models() {
      return ifCurrent(steering.models)
    },
    get setModel() {
      return ifCurrent(steering.setModel)
    },
    get refreshFacts() {
      return ifCurrent(facts.refresh)
    },
  }
}
