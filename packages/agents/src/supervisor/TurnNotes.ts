// What a route is shown beside a managed session's answers. Each kind is one message per turn, kept up to date.
import type { Row } from "@c3/core/inbound/InboxRepo"
import { Outbox } from "@c3/core/outbound/Outbox"
import {
  block,
  bold,
  type Button,
  buttonRows,
  code,
  type Content,
  followedBy,
  type OutboxId,
  type Piece,
  say,
} from "@c3/core/ports/Content"
import { type InboxId, quotable } from "@c3/core/ports/Message"
import type { RouteId } from "@c3/core/ports/Route"
import type { SessionEvent, TurnFinished } from "@c3/core/ports/Session"
import { commandButton } from "@c3/core/runtime/Commands"
import { Config } from "@c3/core/runtime/Config"
import { isInside } from "@c3/util/Containment"
import { hiddenLines, isSecretFile } from "@c3/util/SecretFiles"
import { age, count, preview, shorten } from "@c3/util/Text"
import { Clock, Effect } from "effect"
import { relative } from "node:path"
import type { Agent } from "../Agents.ts"
import { versionOf } from "../Bindings.ts"
import { describeUsage } from "../Costs.ts"
import { CheckpointRepo, undoButton } from "../repos/CheckpointRepo.ts"
import { agentsSection } from "../Settings.ts"
import type { EditRecorder } from "../undo/EditRecorder.ts"
import { limitNotice, retrySubject } from "./Recovery.ts"

const DIFF_LINES = 12
const DIFF_WIDTH = 80
const EDITS_SHOWN = 3
const BACKGROUND_LINES = 8

type Kind = "edits" | "background" | "queue"

/** It clears the rows up to `last`, and none that came later. */
export const clearQueueButton = (route: RouteId, last: InboxId): Button =>
  commandButton("🗑 Clear queue", "/clear_queue", { subject: `queue:${route}`, version: String(last) })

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
  const checkpoints = yield* CheckpointRepo

  return (route: RouteId, { name: agent, cwd }: Agent, recorder: EditRecorder) => {
    const [turnSubject, contextSubject] = [`turn:${route}`, `context:${route}`]
    const posted = new Map<Kind, OutboxId>()
    let conversation: string | undefined
    let startedAt = 0
    let warnedOf: number | undefined
    let hasReceived = false
    let isInTurn = false
    let checkpoint: Button | undefined
    let edits: ReadonlyArray<ReadonlyArray<Piece>> = []
    let editCount = 0
    let background: ReadonlyArray<string> = []
    let end: TurnFinished | undefined

    const show = Effect.fnUntraced(function* (kind: Kind, content: Content, replyTo?: number) {
      const row = posted.get(kind)
      const single = { ...content, single: true }
      if (row !== undefined) return yield* outbox.revise(row, single)
      posted.set(
        kind,
        (yield* outbox.post(route, single, { priority: kind === "queue" ? "notice" : "progress", replyTo }))
          .last,
      )
    })

    const observe = Effect.fnUntraced(function* (event: SessionEvent) {
      if (event._tag === "Identified") conversation = event.conversation
      else if (event._tag === "TurnFinished") {
        end = event
        isInTurn = false
        const files = yield* recorder.finishTurn
        checkpoint =
          files.length > 0 && conversation !== undefined
            ? undoButton(
                "↩️ Undo file edits",
                yield* checkpoints.add({ route, conversation, kind: "turn", files }),
              )
            : undefined
        if (warnedOf !== undefined) yield* outbox.retireButtons(turnSubject)
      } else if (event._tag === "Received" || event._tag === "TurnStarted") {
        if (isInTurn) return
        isInTurn = true
        // An earlier process, or an earlier broker, may have left these.
        if (!hasReceived)
          yield* Effect.forEach([retrySubject(route), turnSubject], (it) => outbox.retireButtons(it))
        hasReceived = true
        startedAt = yield* Clock.currentTimeMillis
        ;[edits, editCount] = [[], 0]
        posted.delete("edits")
        if (event._tag === "Received" && posted.delete("background")) background = []
      } else if (event._tag === "BackgroundProgress") {
        background = [...background, preview(event.text, 150)].slice(-BACKGROUND_LINES)
        yield* show("background", say(`In the background:\n${background.join("\n")}`))
      } else if (event._tag === "FileEdited") {
        editCount++
        yield* recorder.edited(event.path)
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

    const queued = Effect.fnUntraced(function* (rows: ReadonlyArray<Row>) {
      const last = rows.at(-1)
      if (last) {
        const content = say(`⏳ Position ${rows.length} in the queue, behind the running turn.`)
        const buttons = [[clearQueueButton(route, last.id)]]
        return yield* show("queue", { ...content, buttons }, quotable(last.message))
      }
      if (!posted.has("queue")) return
      yield* show("queue", say("No longer in the queue."))
      posted.delete("queue")
    })

    const warn = Effect.fnUntraced(function* (since: number) {
      warnedOf = since
      const content = say(
        "⏱ ",
        bold(agent),
        ` has been working on this turn for ${age((yield* Clock.currentTimeMillis) - since)}.`,
      )
      const stop = commandButton("⏹ Stop", "/stop", { subject: turnSubject, version: String(since) })
      yield* outbox.post(route, { ...content, buttons: [[stop]] }, { priority: "notice" })
    })

    const decorate = Effect.fnUntraced(function* (content: Content) {
      const now = yield* Clock.currentTimeMillis
      const { usage = {}, problem } = end ?? {}
      const percent = usage.contextPercent === undefined ? undefined : Math.round(usage.contextPercent)
      const crowded = (usage.contextPercent ?? 0) > config.read(agentsSection).context_warning_percent
      const shows = { subject: contextSubject, version: versionOf(conversation ?? "") }
      const buttons = [
        checkpoint ?? [],
        crowded ? commandButton("🗜 Compact now", "/compact", shows) : [],
      ].flat()
      const body =
        problem?.reason === "usage-limit" ? limitNotice(route, agent, problem, now, config.zone()) : content
      const context = percent === undefined ? [] : [`${crowded ? "⚠️ " : ""}${percent}% context`]
      const footer = [`⏱ ${age(now - startedAt)}`, ...describeUsage(usage), ...context].join(" · ")
      return {
        ...followedBy(body, `\n\n${footer}`),
        buttons: buttonRows(...(body.buttons ?? []), buttons),
      }
    })

    return {
      observe,
      /** Shows how many messages wait for the running turn to end. */
      queued,
      /** Says that the turn which began then is taking long. */
      warn,
      hasWarned: (since: number) => warnedOf === since,
      compacted: outbox.retireButtons(contextSubject),
      /** Adds the footer and its buttons to the end of the turn. */
      decorate,
    }
  }
})

export type TurnNotes = ReturnType<Effect.Effect.Success<typeof makeTurnNotes>>
