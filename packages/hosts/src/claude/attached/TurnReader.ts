// Reads turns from the transcript. It is the one record that has receipts, passages and ends in their true order.
import type { ReportUnreadable, Unreadable } from "@c3/core/ports/HostChanges"
import type { SessionEvent, TurnFinished } from "@c3/core/ports/Session"
import { readLines, sizeOf } from "@c3/util/LogReader"
import { Effect, Predicate } from "effect"
import { isOwnTool } from "../protocol/HookInput.ts"
import { modelOf } from "../protocol/Models.ts"
import { isOverflow } from "../protocol/Overflow.ts"
import type { Input } from "../protocol/Requests.ts"
import { shownTodos, todosAfter } from "../protocol/Todos.ts"
import type { Saveable } from "./SessionRepo.ts"
import { afterFiring, afterTool, firedBy } from "./Timers.ts"
import { entriesOf, type Entry, type Evidence, type Prompt, type Tokens } from "./Transcript.ts"

export type Ending = Pick<TurnFinished, "outcome" | "text" | "limit" | "note" | "backgroundWork">

export interface Call {
  readonly tool: string
  readonly input: Input
  state: "asked" | "started" | "done"
  /** How the terminal's dialog for it was answered, if it was. */
  atDesk?: "allowed" | "denied" | undefined
}

/** What has been read of the latest turn. */
export interface Reading {
  /** Core's id for it. */
  readonly id: string
  /** The host's, which its hooks give. A turn that a Stop hook continues keeps this one. */
  readonly promptId: string
  readonly calls: Map<string, Call>
  /** The background work that it started and that still runs, by task, each with its name. */
  readonly tasks: Map<string, string>
  readonly tokens: Map<string, Tokens>
  /** Requests since the model last answered. */
  requests: number
  lastAnswer?: string
  /** How it ends, unless the host goes on with it. */
  ending?: Ending | undefined
  willContinue?: boolean
  over?: boolean
}

export interface TranscriptSource extends Saveable {
  /** The current conversation's transcript, once it is known. */
  readonly transcript: () => string | undefined
  readonly report: (event: SessionEvent) => Effect.Effect<void>
  /** The tokens of the batches to look for. */
  readonly unconfirmed: Effect.Effect<ReadonlyArray<string>>
  /** Whether a chat waits for the turns that earlier ones set going. */
  readonly chatWaits: () => boolean
}

interface ReaderHost extends TranscriptSource {
  readonly found: (evidence: Evidence, turnId?: string) => Effect.Effect<void>
  /** Decides the ending of a turn that the host has left for another. */
  readonly endingOf: (turn: Reading) => Ending
  /** Absent once the session has ended. */
  readonly unreadable?: ReportUnreadable
}

const DETAIL_FIELDS = ["command", "file_path", "pattern", "path", "url", "query", "description"]

const detailOf = (input: Input): string | undefined =>
  DETAIL_FIELDS.map((name) => input[name])
    .find(Predicate.isString)
    ?.slice(0, 1000)

/** The ending that the transcript alone shows. */
export const endingInTranscript = ({ ending, over }: Reading): Ending =>
  ending ?? { outcome: over ? "answered" : "interrupted", text: "" }

const newReading = (id: string, promptId: string): Reading => ({
  id,
  promptId,
  calls: new Map(),
  tasks: new Map(),
  tokens: new Map(),
  requests: 0,
})

const usageOf = ({ tokens }: Reading): Tokens | undefined => {
  const sum = (key: keyof Tokens): number => [...tokens.values()].reduce((all, it) => all + (it[key] ?? 0), 0)
  if (tokens.size === 0) return undefined
  return {
    inputTokens: sum("inputTokens"),
    outputTokens: sum("outputTokens"),
    cachedTokens: sum("cachedTokens"),
  }
}

/** The Stop hook still brings the final answer. */
const lostWith = (role: "user" | "assistant", conversation: string | undefined): Unreadable => ({
  host: "claude",
  label: "Claude Code",
  part: role === "user" ? "messages" : "progress",
  name: `${role} message`,
  conversation,
})

/** Run its effects one at a time. A new broker reads an open turn again from its start, which core allows. */
export const makeTurnReader = (host: ReaderHost) => {
  const { saved, report } = host
  let position = saved.offset ?? 0
  let turn = saved.turn?.open ? newReading(saved.turn.id, saved.turn.promptId ?? saved.turn.id) : undefined
  /** A prompt begins a turn only once the model is asked, since a command may need no model. */
  let pending: { readonly prompt: Prompt; readonly start: number } | undefined
  /** These rows are older than the session's turns, as when a conversation is forked. */
  let isHistory = false
  /** Tasks that have ended, and of which the host will tell the model. A Stop hook no longer lists them. */
  const untold = new Set<string>()
  /** After a restart, core counts a desk turn as running only once it is reported again. */
  let unannounced = saved.turn?.open && !saved.turn.fromChat ? saved.turn.id : undefined

  const open = (): Reading | undefined => (saved.turn?.open ? turn : undefined)

  const finish = Effect.fnUntraced(function* (ending: Ending) {
    if (!turn || !saved.turn?.open) return
    const willBeTold = ending.outcome === "answered" && (untold.size > 0 || pending?.prompt.by === "host")
    const backgroundWork =
      ending.backgroundWork || willBeTold || (!ending.limit && (saved.timers?.length ?? 0) > 0)
    const overflow = ending.outcome === "failed" && isOverflow(ending.text) && { overflow: true }
    yield* report({
      _tag: "TurnFinished",
      turnId: turn.id,
      ...ending,
      ...overflow,
      backgroundWork,
      usage: usageOf(turn),
    })
    saved.turn = { ...saved.turn, open: false, mayGoOn: turn.ending?.outcome === "answered" && !turn.over }
    saved.offset = pending?.start ?? position
    yield* host.save
  })

  const begin = Effect.fnUntraced(function* (
    next: Reading,
    origin: "chat" | "keyboard" | "background",
    start: number,
  ) {
    yield* report({ _tag: "TurnStarted", origin, turnId: next.id })
    const fromChat = origin === "chat" || (origin === "background" && host.chatWaits())
    turn = next
    saved.turn = { id: next.id, promptId: next.promptId, open: true, fromChat }
    saved.offset = start
    yield* host.save
  })

  const beginPending = Effect.fnUntraced(function* (pushed: boolean) {
    if (!pending) return
    const { prompt, start } = pending
    const earlier = open()
    if (earlier) yield* finish(host.endingOf(earlier))
    const fired = firedBy(saved.timers ?? [], prompt)
    const mayBeCommand = prompt.typed === undefined && prompt.by !== "host" && prompt.by !== "timer"
    const command = mayBeCommand && saved.command?.seen ? saved.command : undefined
    if (command) saved.command = undefined
    const origin = pushed || command ? "chat" : fired || prompt.by === "host" ? "background" : "keyboard"
    if (fired) saved.timers = afterFiring(saved.timers ?? [], fired)
    if (Number.isFinite(prompt.at)) saved.since = prompt.at
    yield* begin(newReading(prompt.id, prompt.id), origin, start)
    pending = undefined
    if (command) yield* host.found({ kind: "evidence", token: command.token, how: "pushed" }, prompt.id)
    else if (origin === "keyboard" && prompt.typed)
      yield* report({ _tag: "TypedAtDesk", text: prompt.typed, turnId: prompt.id })
  })

  /** A command from chat that needed no model is a turn of its own, with this as its answer. */
  const answerCommand = Effect.fnUntraced(function* (token: string, text: string, backgroundWork = false) {
    const earlier = open()
    if (earlier) yield* finish(host.endingOf(earlier))
    saved.command = undefined
    yield* host.found({ kind: "evidence", token, how: "pushed" }, token)
    yield* report({ _tag: "TurnFinished", turnId: token, outcome: "answered", text, backgroundWork })
    yield* host.save
  })

  /** The model works on after a turn's reported end, so a Stop hook has continued it. */
  const beginAgain = (start: number): Effect.Effect<void> => {
    const { id = "", promptId = id, mayGoOn, fromChat } = saved.turn ?? {}
    return mayGoOn
      ? begin(newReading(`${promptId}:${start}`, promptId), fromChat ? "background" : "keyboard", start)
      : Effect.void
  }

  const prompted = (prompt: Prompt, start: number): void => {
    const { id, promptId = id } = saved.turn ?? {}
    isHistory = prompt.id !== promptId && prompt.at < (saved.since ?? 0)
    if (isHistory || prompt.id === promptId) return
    const isAtWork = open() !== undefined && !turn?.ending && !turn?.over
    if (isAtWork && (prompt.by === "tool" || prompt.by === "command")) return
    if (prompt.id === pending?.prompt.id) return
    pending = { prompt, start }
    // The host may drop its queue without a row that names the tasks.
    if (prompt.by === "person") untold.clear()
    // What is typed next is private, even if the command before it showed nothing.
    if (prompt.typed !== undefined && prompt.by === "person" && saved.command?.seen) saved.command = undefined
  }

  const resulted = Effect.fnUntraced(function* (own: Reading, result: Extract<Entry, { kind: "result" }>) {
    const { id, atDesk, outcome, failed } = result
    const call = own.calls.get(id)
    if (!call) return
    Object.assign(call, { state: "done", atDesk })
    const task = outcome.backgroundTaskId ?? (outcome.isAsync ? outcome.agentId : undefined)
    if (task) own.tasks.set(task, detailOf(call.input) ?? call.tool)
    const timers = afterTool(saved.timers ?? [], call.tool, outcome, saved.turn?.fromChat === true)
    if (saved.timers || timers.length > 0) saved.timers = timers
    const todos = failed ? undefined : todosAfter(saved.todos ?? [], call.tool, call.input, outcome)
    if (!todos) return
    saved.todos = todos
    yield* report({ _tag: "FactsChanged", facts: { todos: shownTodos(todos) } })
  })

  const apply = Effect.fnUntraced(function* (own: Reading, entry: Entry) {
    const isOpen = open() === own
    switch (entry.kind) {
      case "request": {
        own.ending = undefined
        const failures = own.requests++
        if (failures === 0 || !isOpen) return
        const reason = `the model's API has failed ${failures === 1 ? "once" : `${failures} times`}`
        return yield* report({ _tag: "Retrying", reason })
      }
      case "output":
        Object.assign(own, { requests: 0, ending: undefined })
        if (entry.tokens) own.tokens.set(entry.message, entry.tokens)
        return
      case "passage": {
        const { key, text } = entry
        if (entry.final) Object.assign(own, { lastAnswer: text, ending: { outcome: "answered", text: "" } })
        return yield* report({ _tag: "Said", turnId: own.id, key, text })
      }
      case "call": {
        const { id, tool, input } = entry
        own.calls.set(id, { tool, input, state: "asked" })
        return isOpen && !isOwnTool(tool)
          ? yield* report({ _tag: "ToolStarted", tool, detail: detailOf(input) })
          : undefined
      }
      case "call-started": {
        const call = own.calls.get(entry.id)
        if (call?.state === "asked") call.state = "started"
        return
      }
      case "result":
        return yield* resulted(own, entry)
      case "task-ended":
        if (entry.told) untold.delete(entry.task)
        else untold.add(entry.task)
        return void own.tasks.delete(entry.task)
      case "failed":
        own.requests = 0
        return void (own.ending = { outcome: "failed", text: entry.text, limit: entry.limit })
      case "interrupted":
        return void (own.ending = { outcome: "interrupted", text: "" })
      case "will-continue":
        return void (own.willContinue = true)
      case "over":
        own.over = true
        if (saved.turn) saved.turn = { ...saved.turn, mayGoOn: false }
        return
      case "command":
      case "printed":
      case "setting":
      case "prompt":
      case "evidence":
      case "unreadable":
    }
  })

  const take = Effect.fnUntraced(function* (entry: Entry, start: number) {
    if (entry.kind === "prompt") return prompted(entry, start)
    if (entry.kind === "evidence") {
      if (entry.how === "queued") return yield* host.found(entry)
      yield* beginPending(entry.how === "pushed")
      if (saved.turn?.open) saved.turn = { ...saved.turn, fromChat: true }
      return yield* host.found(entry, open()?.id)
    }
    if (isHistory) return
    if (entry.kind === "unreadable") return host.unreadable?.(lostWith(entry.role, saved.conversation))
    const { command } = saved
    if (entry.kind === "command" && entry.name === command?.name && start >= command.from)
      saved.command = { ...command, seen: true }
    if (entry.kind === "printed" && command?.seen && start >= command.from)
      return yield* answerCommand(command.token, entry.text || `Ran /${command.name}.`, entry.goesOn)
    if (entry.kind === "setting") {
      const { model, effort } = entry
      return yield* report({
        _tag: "FactsChanged",
        facts: { effort, ...(model && { model: modelOf(model) }) },
      })
    }
    if (entry.kind === "request" || entry.kind === "output" || entry.kind === "failed") {
      yield* beginPending(false)
      const isLateBlock = entry.kind === "output" && turn?.tokens.has(entry.message)
      if (!open() && !isLateBlock) yield* beginAgain(start)
    }
    if (turn) yield* apply(turn, entry)
  })

  return {
    /** The turn whose end has not been reported. */
    open,
    latest: (): Reading | undefined => turn,
    /** The id of a later prompt that has been read, and has begun no turn yet. */
    next: (): string | undefined => pending?.prompt.id,
    finish,
    answerCommand,

    /** Reports what has been written since the last call. */
    read: Effect.gen(function* () {
      const turnId = unannounced
      unannounced = undefined
      if (turnId !== undefined && turnId === open()?.id)
        yield* report({ _tag: "TurnStarted", origin: "keyboard", turnId })
      const path = host.transcript()
      const size = sizeOf(path)
      if (path === undefined || size === 0 || size === position) return
      // The host takes a failed answer out of the file again.
      if (size < position) position = size < (saved.offset ?? 0) ? 0 : (saved.offset ?? 0)
      const tokens = yield* host.unconfirmed
      position = yield* readLines(path, position, (line, start) => {
        position = start
        return Effect.forEach(entriesOf(line, tokens), (entry) => take(entry, start), { discard: true })
      })
      yield* host.save
    }),

    /** Goes to another transcript, from this byte and this time on. */
    moveTo: (offset: number, since: number): void => {
      Object.assign(saved, { offset, since, turn: undefined, todos: undefined, command: undefined })
      ;[position, turn, pending, isHistory] = [offset, undefined, undefined, false]
    },
  }
}
