import { isInside } from "@c3/core/files/Containment"
import { commandButton } from "@c3/core/Commands"
import { Config } from "@c3/core/Config"
import { block, type Button, code, type Content, type Piece, say } from "@c3/core/Content"
import { Outbox } from "@c3/core/Outbox"
import { hiddenLines, isSecretFile } from "@c3/core/secrets/SecretFiles"
import { age, count, preview, shorten } from "@c3/core/Text"
import { Clock, Effect } from "effect"
import { relative } from "node:path"
import { describeUsage } from "../Costs.ts"
import type { RunnerEvent } from "../Runner.ts"
import { agentsSection } from "../Settings.ts"
import { makeCheckpoints } from "./Checkpoints.ts"
import { limitNotice } from "./Recovery.ts"

const DIFF_LINES = 12
const DIFF_WIDTH = 80
const EDITS_SHOWN = 3
const BACKGROUND_LINES = 8

/** What a route is shown beside a managed session's answers. Each kind is one message per turn, kept up to date. */
export interface TurnNotes {
  readonly observe: (event: RunnerEvent) => Effect.Effect<void>
  /** How many messages wait for the running turn to end. */
  readonly queued: (amount: number, latest: number | undefined) => Effect.Effect<void>
  /** Adds the footer and its buttons to the end of the turn. */
  readonly decorate: (content: Content) => Effect.Effect<Content>
}

/** Empty for an edit that changes no line. */
const compactDiff = (path: string, diff: string): ReadonlyArray<Piece> => {
  const changed = diff.split("\n").filter((line) => /^[+-]/.test(line))
  const more = changed.length - DIFF_LINES
  const text = [
    ...changed.slice(0, DIFF_LINES).map((line) => shorten(line, DIFF_WIDTH)),
    ...(more > 0 ? [`… ${count(more, "more line")}`] : []),
  ].join("\n")
  if (text === "") return []
  return [{ ...block(text), ...(isSecretFile(path) && { redacted: hiddenLines(changed.length) }) }, "\n"]
}

export const makeTurnNotes = Effect.gen(function* () {
  const outbox = yield* Outbox
  const config = yield* Config
  const checkpoints = yield* makeCheckpoints

  return (route: number, agent: string, cwd: string): TurnNotes => {
    const posted = new Map<"edits" | "background" | "queue", number>()
    let conversation: string | undefined
    let startedAt = 0
    let edits: ReadonlyArray<ReadonlyArray<Piece>> = []
    let editCount = 0
    let background: ReadonlyArray<string> = []
    let end: Extract<RunnerEvent, { _tag: "TurnFinished" }> | undefined

    const show = Effect.fnUntraced(function* (
      kind: "edits" | "background" | "queue",
      content: Content,
      replyTo?: number,
    ) {
      const row = posted.get(kind)
      const single = { ...content, single: true }
      if (row !== undefined) return yield* outbox.revise(row, single)
      posted.set(kind, (yield* outbox.post(route, single, { priority: "notice", replyTo })).last)
    })

    const observe = Effect.fnUntraced(function* (event: RunnerEvent) {
      if (event._tag === "Identified") conversation = event.conversation
      else if (event._tag === "TurnFinished") end = event
      else if (event._tag === "Received" || event._tag === "BackgroundTurnStarted") {
        startedAt = yield* Clock.currentTimeMillis
        ;[edits, editCount] = [[], 0]
        posted.delete("edits")
        if (event._tag === "Received" && posted.delete("background")) background = []
      } else if (event._tag === "BackgroundProgress") {
        background = [...background, preview(event.text, 150)].slice(-BACKGROUND_LINES)
        yield* show("background", say(`In the background:\n${background.join("\n")}`))
      } else if (event._tag === "FileEdited") {
        editCount++
        if (!config.read(agentsSection).show_diffs) return
        const path = isInside(cwd, event.path) ? relative(cwd, event.path) : event.path
        const edit = ["✏️ ", code(preview(path, 120)), "\n", ...compactDiff(event.path, event.diff)]
        edits = [...edits, edit].slice(-EDITS_SHOWN)
        const earlier = editCount - edits.length
        yield* show(
          "edits",
          say(earlier > 0 ? `${count(earlier, "earlier edit")}, then:\n` : "", ...edits.flat()),
        )
      }
    })

    const queued = Effect.fnUntraced(function* (amount: number, latest: number | undefined) {
      if (amount > 0) {
        const buttons = [[commandButton("🗑 Clear queue", "/clear_queue")]]
        const content = say(`⏳ Position ${amount} in the queue, behind the running turn.`)
        return yield* show("queue", { ...content, buttons }, latest)
      }
      if (!posted.has("queue")) return
      yield* show("queue", say("No longer waiting for that turn."))
      posted.delete("queue")
    })

    const decorate = Effect.fnUntraced(function* (content: Content) {
      const now = yield* Clock.currentTimeMillis
      const { usage = {}, checkpoint, problem } = end ?? {}
      const percent = usage.contextPercent === undefined ? undefined : Math.round(usage.contextPercent)
      const crowded = (usage.contextPercent ?? 0) > config.read(agentsSection).context_warning_percent
      const buttons: Array<Button> = crowded ? [commandButton("🗜 Compact now", "/compact")] : []
      if (editCount > 0 && checkpoint !== undefined && conversation !== undefined) {
        const id = yield* checkpoints.add(route, conversation, checkpoint)
        buttons.unshift(commandButton("↩️ Undo file edits", `/undo ${id}`))
      }
      const body =
        problem?.reason === "usage-limit" ? limitNotice(agent, problem, now, config.zone()) : content
      const context = percent === undefined ? [] : [`${crowded ? "⚠️ " : ""}${percent}% context`]
      const footer = [`⏱ ${age(now - startedAt)}`, ...describeUsage(usage), ...context].join(" · ")
      return {
        ...body,
        spans: [...body.spans, ...say(`\n\n${footer}`).spans],
        buttons: [...(body.buttons ?? []), ...(buttons.length > 0 ? [buttons] : [])],
      }
    })

    return { observe, queued, decorate }
  }
})
