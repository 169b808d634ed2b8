// How changes read in words, in chat and in previews.
import { byteSize, count } from "@c3/util/Text"
import type { ChangedFile, Summary } from "./Api.ts"
import { shownName } from "./git/Names.ts"

const plusMinus = ({ added = 0, removed = 0 }: Pick<ChangedFile, "added" | "removed">): string =>
  `+${added.toLocaleString("en-US")} −${removed.toLocaleString("en-US")}`

export const totalsLine = (summary: Summary): string =>
  `${count(summary.files + summary.unlisted, "file")} ${plusMinus(summary)}`

/** Such as "+4 −0 · new · generated". */
export const factsOf = (file: ChangedFile, nameLimit = 60): string => {
  const { status, oldPath, kind, note, added, bytes, area } = file
  return [
    added === undefined ? bytes !== undefined && byteSize(bytes) : plusMinus(file),
    status === "added" && area !== "untracked" && "new",
    status === "deleted" && "deleted",
    oldPath !== undefined && `was ${shownName(oldPath, nameLimit)}`,
    kind,
    note,
  ]
    .filter(Boolean)
    .join(" · ")
}

export const branchLine = ({ branch, head, doing }: Summary): string =>
  [
    branch === undefined ? `detached at ${head?.slice(0, 7)}` : shownName(branch, 60),
    head === undefined && "no commits yet",
    doing && `${doing} in progress`,
  ]
    .filter(Boolean)
    .join(" · ")

/** The first few, and then how many more there are. */
export const firstFew = (
  items: ReadonlyArray<string>,
  shown: number,
  total = items.length,
): ReadonlyArray<string> =>
  total > shown ? [...items.slice(0, shown), `and ${(total - shown).toLocaleString("en-US")} more`] : items
