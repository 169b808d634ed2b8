// `/undo`: chooses the checkpoints, reverts their files, and says what it did.
import { type Button, code, type Content, type Piece, say } from "@c3/core/ports/Content"
import type { Invocation } from "@c3/core/runtime/Commands"
import { chatCommand } from "@c3/core/runtime/Operation"
import { Paths } from "@c3/core/runtime/Paths"
import { Store } from "@c3/core/store/Store"
import { howToRestore } from "@c3/core/store/Trash"
import { isInside } from "@c3/util/Containment"
import { shortPath } from "@c3/util/Folders"
import { refuse } from "@c3/util/Refusal"
import { count, preview } from "@c3/util/Text"
import { Effect } from "effect"
import { relative } from "node:path"
import { Bindings } from "../Bindings.ts"
import { type Checkpoint, CheckpointRepo, UNDOABLE_TURNS, undoButton } from "../repos/CheckpointRepo.ts"
import { AgentSupervisor } from "../supervisor/AgentSupervisor.ts"
import { revert, type Reverted } from "../undo/Revert.ts"
import { agentFor } from "./Target.ts"

const FILES_SHOWN = 20

const describe = (
  { done, changed, failed, trash }: Reverted,
  undone: ReadonlyArray<Checkpoint>,
  cwd: string,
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
      `↩️ Put ${count(done.length, "file")} back as before that ${isRedo ? "Undo" : "turn"}${later}.`,
      done.map(({ path }) => path),
    ),
    done.length + changed.length + failed.length === 0 ? " The files are already as they were." : "",
    ...list(
      "\n\nLeft alone, since something else has changed them too:",
      changed.map(({ path }) => path),
    ),
    ...list("\n\nLeft alone, since c3 has no copy of them or cannot write there:", failed),
    trash && !isRedo
      ? "\n\nWhat shell commands changed is not undone, and the conversation still remembers the edits."
      : "",
    trash ? `\n\nWhat this replaced is safe. ${howToRestore(trash)}` : "",
  )
}

/** Newest first. Undoing a turn undoes the later ones of its conversation too. */
const choose = Effect.fnUntraced(function* ({ route, args }: Invocation) {
  const all = yield* (yield* CheckpointRepo).list(route.id)
  const current = (yield* Bindings).savedAt(route.id)?.conversation
  const chosen = all.find(({ id, kind, conversation }) =>
    args === "" ? kind === "turn" && conversation === current : String(id) === args,
  )
  if (!chosen)
    return yield* refuse(
      `There is nothing to undo. Undo covers the last ${UNDOABLE_TURNS} turns of this conversation that edited files.`,
    )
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

const run = Effect.fnUntraced(function* (invocation: Invocation) {
  const { route } = invocation
  const { cwd } = yield* agentFor(route)
  const undone = yield* choose(invocation)
  const reverted = yield* revert(yield* Paths, undone, {
    what: `Files as they were before Undo in ${route.name}`,
    route: route.id,
  })
  const buttons = yield* (yield* Store).transaction(record(undone, reverted))
  return { ...describe(reverted, undone, cwd), buttons: buttons.map((button) => [button]) }
})

export const undo = chatCommand({
  name: "undo",
  section: "conversation",
  summary: "Undo the file edits of the last turn",
  details: "A file that you have changed since is named and left. What shell commands changed is not undone.",
  run: (invocation) =>
    Effect.flatMap(AgentSupervisor, (it) => it.betweenTurns(invocation.route.id, run(invocation))),
})
