// `c3 trash`. It needs no broker.
import { print, printJson } from "@c3/client/Output"
import { command, json, lazy, option, toggle, word } from "@c3/core/runtime/CliCommand"
import { Paths } from "@c3/core/runtime/Paths"
import {
  filesOf,
  findInTrash,
  howToRestore,
  listTrash,
  removeFromTrash,
  restoreCommand,
  restoreFromTrash,
  TRASH_DAYS,
  type TrashEntry,
} from "@c3/core/store/Trash"
import { refuse } from "@c3/util/Refusal"
import { table } from "@c3/util/Table"
import { age, count, preview } from "@c3/util/Text"
import { Clock, Effect, Either } from "effect"

const id = word("ID")
const restoreBranch = lazy(async () => (await import("@c3/work/tasks/WorktreeTrash")).restoreBranch)

const viewOf = (entry: TrashEntry) => ({
  id: entry.id,
  what: entry.what,
  trashedAt: new Date(entry.trashedAt).toISOString(),
  expiresAt: new Date(entry.expiresAt).toISOString(),
  from: entry.root,
  files: entry.names,
  dropped: entry.dropped ?? [],
  branch: entry.branch ?? null,
  keptIn: filesOf(entry),
  restore: restoreCommand(entry),
})

const contentsOf = ({ branch, names }: TrashEntry): string =>
  preview([...(branch ? ["commits"] : []), ...names.slice(0, 30)].join(", "), 80)

const list = command({
  name: "trash",
  synonyms: ["trash list", "trash ls"],
  summary: `List what Undo, Merge, Discard and restore removed in the last ${TRASH_DAYS} days`,
  params: { json },
  run: Effect.fnUntraced(function* ({ json: asJson }) {
    const entries = yield* listTrash(yield* Paths)
    if (asJson) return yield* printJson(entries.map(viewOf))
    if (!entries[0]) return yield* print("The trash is empty.")
    const now = yield* Clock.currentTimeMillis
    const rows = entries.map((it) => [
      it.id,
      age(now - it.trashedAt),
      age(it.expiresAt - now),
      preview(it.what, 80),
      contentsOf(it),
    ])
    yield* print(
      ...table([["ID", "AGE", "LEFT", "WHAT", "HOLDS"], ...rows]),
      "",
      `To get one back: c3 trash restore ${entries[0].id}`,
    )
  }),
})

const restore = command({
  name: "trash restore",
  summary: "Get something back from the trash",
  details:
    "Files go back where they were, and what is there now goes to the trash. " +
    "A task's commits become a branch, and its ignored files go to a new folder.",
  params: { id, to: option("to", "FOLDER", "Put the files there instead"), json },
  run: Effect.fnUntraced(function* (values) {
    const paths = yield* Paths
    const entry = yield* findInTrash(paths, values.id)
    // The files can come back even if the repository is gone.
    const made = entry.branch && (yield* Effect.either(restoreBranch(entry, entry.branch)))
    const branch = made && Either.getOrUndefined(made)
    const { root, names, displaced } = yield* restoreFromTrash(paths, entry, values.to)
    const lines = [
      branch && `Its commits are on the branch ${branch} in ${entry.branch?.repository}`,
      names.length > 0 &&
        `Restored ${count(names.length, "item")} in ${root}: ${preview(names.slice(0, 100).join(", "), 300)}`,
      displaced && `What was there is in the trash now. ${howToRestore(displaced)}`,
      entry.dropped?.length &&
        `Left out, as the trash was full: ${preview(entry.dropped.slice(0, 100).join(", "), 300)}`,
    ].filter((line) => typeof line === "string")
    yield* values.json
      ? printJson({ folder: root, files: names, branch: branch ?? null, displaced: displaced?.id ?? null })
      : print(lines.join("\n") || "There were no files to put back.")
    if (made) yield* made
  }),
})

const remove = command({
  name: "trash delete",
  summary: "Delete something from the trash for good",
  params: { id, yes: toggle("yes", "Confirm it") },
  run: Effect.fnUntraced(function* (values) {
    const entry = yield* findInTrash(yield* Paths, values.id)
    if (!values.yes)
      return yield* refuse(`${entry.id} is "${preview(entry.what, 80)}". To delete it for good, add --yes.`)
    yield* removeFromTrash(entry)
    yield* print(`Deleted ${entry.id} for good.`)
  }),
})

export const trashCommands = [list, restore, remove]
