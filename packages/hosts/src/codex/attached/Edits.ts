// Reports the patches that a Codex terminal has applied. Codex does not wait for c3 to copy a file, so Undo needs their hunks.
import type { SessionEvent } from "@c3/core/ports/Session"
import { hunksBetween } from "@c3/util/Diffs"
import { pathsOf } from "../protocol/Approvals.ts"
import type { Change, Item } from "../protocol/Protocol.ts"

/** A move's hunks belong to neither of its two files alone, so it gets none. */
const hunksOf = ({ kind, diff }: Change): string => {
  if (kind.move_path) return ""
  if (kind.type === "add") return hunksBetween("", diff)
  return kind.type === "delete" ? hunksBetween(diff, "") : diff
}

export const editsIn = (item: Item): ReadonlyArray<SessionEvent> =>
  item.type === "fileChange" && item.status === "completed"
    ? item.changes.flatMap((change) =>
        pathsOf([change]).map((path) => ({ _tag: "FileEdited", path, diff: hunksOf(change) }) as const),
      )
    : []
