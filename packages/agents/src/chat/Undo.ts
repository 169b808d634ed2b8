import { type Button, code, type Content, type Piece, say } from "@c3/core/ports/Content"
import { Commands, type Invocation } from "@c3/core/runtime/Commands"
import { Paths } from "@c3/core/runtime/Paths"
import { Store } from "@c3/core/store/Store"
import { howToRestore } from "@c3/core/store/Trash"
import { isInside } from "@c3/util/Containment"
import { shortPath } from "@c3/util/Folders"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { count, preview } from "@c3/util/Text"
import { Effect } from "effect"
import { relative } from "node:path"
import { Bindings } from "../Bindings.ts"
import { AgentSupervisor } from "../supervisor/AgentSupervisor.ts"
import { type Checkpoint, Checkpoints, UNDOABLE_TURNS, undoButton } from "../undo/Checkpoints.ts"
import { revert, type Reverted } from "../undo/Revert.ts"
import { CONVERSATION, makeChatHelpers } from "./Helpers.ts"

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

export const registerUndo = Effect.gen(function* () {
  const { transaction } = yield* Store
  const folders = yield* Paths
  const bindings = yield* Bindings
  const supervisor = yield* AgentSupervisor
  const checkpoints = yield* Checkpoints
  const { target } = yield* makeChatHelpers

  /** Newest first. Undoing a turn undoes the later ones of its conversation too. */
  const choose = Effect.fnUntraced(function* ({ route, args }: Invocation) {
    const all = yield* checkpoints.list(route.id)
    const current = bindings.savedAt(route.id)?.conversation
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
      ? all.filter(
          (it) => it.kind === "turn" && it.conversation === chosen.conversation && it.id >= chosen.id,
        )
      : [chosen]
  })

  const record = Effect.fnUntraced(function* (
    undone: ReadonlyArray<Checkpoint>,
    { done, changed }: Reverted,
  ) {
    const { route, conversation, kind } = undone[0] as Checkpoint
    const buttons: Array<Button> = []
    for (const { id } of undone) yield* checkpoints.remove(id)
    if (done.length > 0) {
      const id = yield* checkpoints.add({
        route,
        conversation,
        kind: kind === "undo" ? "turn" : "undo",
        files: done,
      })
      buttons.push(undoButton(kind === "undo" ? "↩️ Undo again" : "↪️ Redo", id))
    }
    if (changed.length > 0) {
      const id = yield* checkpoints.add({ route, conversation, kind: "left", files: changed })
      buttons.push({ ...undoButton("Overwrite the changed files", id), tone: "danger" })
    }
    return buttons
  }, transaction)

  const run = Effect.fnUntraced(function* (invocation: Invocation): Effect.fn.Return<Content, Refusal> {
    const { route } = invocation
    const { cwd } = yield* target(route)
    const undone = yield* choose(invocation)
    const reverted = yield* revert(folders, undone, {
      what: `Files as they were before Undo in ${route.name}`,
      route: route.id,
    })
    const buttons = yield* record(undone, reverted)
    return { ...describe(reverted, undone, cwd), buttons: buttons.map((button) => [button]) }
  })

  yield* (yield* Commands).register({
    name: "undo",
    section: CONVERSATION,
    summary: "Undo the file edits of the last turn",
    details:
      "A file that you have changed since is named and left. What shell commands changed is not undone.",
    run: (invocation) => supervisor.betweenTurns(invocation.route.id, run(invocation)),
  })
})
