// `/undo`: chooses the checkpoints, reverts their files, and says what it did.
import { type Button, code, type Content, type Piece, say } from "@c3/core/ports/Content"
import type { Route } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { LAST_CWD } from "@c3/core/routes/RouteSettings"
import { commandButton, type Invocation } from "@c3/core/runtime/Commands"
import { chatCommand } from "@c3/core/runtime/Operation"
import { Paths } from "@c3/core/runtime/Paths"
import { Sessions } from "@c3/core/sessions/Sessions"
import { Store } from "@c3/core/store/Store"
import { howToRestore } from "@c3/core/store/Trash"
import { isInside } from "@c3/util/Containment"
import { realPath, shortPath } from "@c3/util/Folders"
import { refuse } from "@c3/util/Refusal"
import { count, preview } from "@c3/util/Text"
import { Effect } from "effect"
import { relative } from "node:path"
import { Bindings } from "../Bindings.ts"
import { type Checkpoint, CheckpointRepo, UNDOABLE_TURNS, undoButton } from "../repos/CheckpointRepo.ts"
import { AgentSupervisor } from "../supervisor/AgentSupervisor.ts"
import { revert, type Reverted } from "../undo/Revert.ts"
import { conversationOf } from "../undo/TerminalEdits.ts"
import { agentFor } from "./Target.ts"

const FILES_SHOWN = 20

/** Whose edits `/undo` is about. */
interface Editor {
  readonly cwd: string
  readonly conversation: string | undefined
  /** The label of the terminal, if it is one. */
  readonly terminal: string | undefined
}

const editorAt = Effect.fnUntraced(function* (route: Route) {
  const [holder, bindings] = [(yield* Sessions).holder(route.id), yield* Bindings]
  if (holder && !holder.info.managed) {
    const { label, cwd } = holder.info
    if (holder.working) return yield* refuse(`${label} is busy. Wait for it, or send /stop first.`)
    return { cwd: realPath(cwd), conversation: conversationOf(holder), terminal: label }
  }
  const { desk } = bindings.read(route.id)
  const agent = bindings.agentAt(route.id)
  if (agent && !desk?.isLatest)
    return { cwd: agent.cwd, conversation: bindings.savedAt(route.id)?.conversation, terminal: undefined }
  // The terminal has left, and its last edits can still be undone.
  const [latest] = yield* (yield* CheckpointRepo).list(route.id)
  const cwd = (yield* Routes).setting(route.id, LAST_CWD) ?? (yield* agentFor(route)).cwd
  return {
    cwd: realPath(cwd),
    conversation: desk?.conversation ?? latest?.conversation,
    terminal: "The terminal",
  }
})

const describe = (
  { done, changed, failed, trash }: Reverted,
  undone: ReadonlyArray<Checkpoint>,
  { cwd, terminal }: Editor,
): Content => {
  const list = (heading: string, paths: ReadonlyArray<string>): ReadonlyArray<Piece> =>
    paths.length === 0
      ? []
      : [
          heading,
          ...paths
            .slice(0, FILES_SHOWN)
            .flatMap((path) => [
              "\n",
              code(preview(isInside(cwd, path) ? relative(cwd, path) : shortPath(path), 120)),
            ]),
          paths.length > FILES_SHOWN ? `\n… and ${paths.length - FILES_SHOWN} more` : "",
        ]
  const isRedo = undone[0]?.kind === "undo"
  const later = undone.length > 1 ? `, which also undoes ${count(undone.length - 1, "later turn")}` : ""
  return say(
    done.length === 0 ? "Nothing was put back." : "",
    ...list(
      `↩️ Put ${count(done.length, "file")} back as ${done.length === 1 ? "it was" : "they were"} before that ${isRedo ? "Undo" : "turn"}${later}.`,
      done.map(({ path }) => path),
    ),
    done.length + changed.length + failed.length === 0 ? " The files are already as they were." : "",
    ...list(
      "\n\nLeft alone, since something else has changed them too:",
      changed.map(({ path }) => path),
    ),
    ...list("\n\nLeft alone, since c3 has no copy of them or cannot write there:", failed),
    trash && !isRedo
      ? `\n\nThe agent is not told. What shell commands changed is not undone${terminal ? ", nor are edits from before it was attached" : ""}.`
      : "",
    trash ? `\n\nWhat this replaced is safe. ${howToRestore(trash)}` : "",
  )
}

/** Newest first. Undoing a turn undoes the later ones of its conversation too. */
const choose = Effect.fnUntraced(function* ({ route, args }: Invocation, current: string | undefined) {
  const all = yield* (yield* CheckpointRepo).list(route.id)
  const chosen = all.find(({ id, kind, conversation }) =>
    args === "" ? kind === "turn" && conversation === current : String(id) === args,
  )
  if (!chosen) return []
  if (chosen.files.length === 0)
    return yield* refuse(
      "That turn ran before c3 kept its own copies of files. To undo it, open the conversation at the desk with c3 resume, and use /rewind.",
    )
  return chosen.kind === "turn"
    ? all.filter((it) => it.kind === "turn" && it.conversation === chosen.conversation && it.id >= chosen.id)
    : [chosen]
})

const record = Effect.fnUntraced(function* (undone: ReadonlyArray<Checkpoint>, { done, changed }: Reverted) {
  const { route, conversation, kind } = undone[0] as Checkpoint
  const checkpoints = yield* CheckpointRepo
  const buttons: Array<Button> = []
  for (const { id } of undone) yield* checkpoints.remove(id)
  if (done.length > 0) {
    const opposite = kind === "undo" ? "turn" : "undo"
    const id = yield* checkpoints.add({ route, conversation, kind: opposite, files: done })
    buttons.push(undoButton(kind === "undo" ? "↩️ Undo again" : "↪️ Redo", id))
  }
  if (changed.length > 0) {
    const id = yield* checkpoints.add({ route, conversation, kind: "left", files: changed })
    buttons.push({ ...undoButton("Overwrite the changed files", id), tone: "danger" })
  }
  return buttons
})

const nothingToUndo = ({ args }: Invocation, { terminal }: Editor): Content => ({
  ...say(
    "There is nothing to undo. ",
    terminal && args === ""
      ? "Undo covers the files that were edited while the terminal was attached, but not by shell commands."
      : `Undo covers the last ${UNDOABLE_TURNS} turns of this conversation that edited files.`,
  ),
  buttons: [[commandButton("📄 Show what has changed", "/diff")]],
})

const run = Effect.fnUntraced(function* (invocation: Invocation) {
  const { route } = invocation
  const editor: Editor = yield* editorAt(route)
  const undone = yield* choose(invocation, editor.conversation)
  if (undone.length === 0) return nothingToUndo(invocation, editor)
  const reverted = yield* revert(yield* Paths, undone, {
    what: `Files as they were before Undo in ${route.name}`,
    route: route.id,
  })
  const buttons = yield* (yield* Store).transaction(record(undone, reverted))
  return { ...describe(reverted, undone, editor), buttons: buttons.map((button) => [button]) }
})

export const undo = chatCommand({
  name: "undo",
  section: "conversation",
  summary: "Undo the file edits of the last turn",
  details: "A file that you have changed since is named and left. What shell commands changed is not undone.",
  run: (invocation) =>
    Effect.flatMap(AgentSupervisor, (it) => it.betweenTurns(invocation.route.id, run(invocation))),
})
