// What a review holds: its commits and its files, each of which leads to its lines.
import type { ChangedFile, Comment, Summary } from "@c3/review/Api"
import { AREA_NAMES } from "@c3/review/AreaNames"
import { count } from "@c3/util/Text"
import { Fragment, type VNode } from "preact"
import { useMemo, useState } from "preact/hooks"
import { Icon } from "../views/Icon.tsx"
import { Counts, FileName, useSearch } from "./Parts.tsx"
import { visible } from "./Rows.ts"

const SHOWN_AT_FIRST = 30
const SHOWN_MORE = 200
const FILTER_FROM = 12
const SUBJECTS_SHOWN = 5

interface Props {
  readonly summary: Summary
  readonly files: ReadonlyArray<ChangedFile>
  readonly comments: ReadonlyArray<Comment>
  readonly onPick: (index: number) => void
}

export const FileList = ({ summary, files, comments, onPick }: Props): VNode => {
  const { ahead, isCommitted, task, unlisted } = summary
  const [search, matches] = useSearch("Find a file")
  const [limit, setLimit] = useState(SHOWN_AT_FIRST)
  const matching = useMemo(
    () => [...files.entries()].filter(([, { path }]) => matches(path)),
    [files, matches],
  )
  return (
    <div class="rv-list">
      <h2>
        {count(summary.files + unlisted, "file")} changed <Counts {...summary} />
      </h2>
      <p class="rv-aside">Tap a line of code to comment on it.</p>
      {task?.isActive && (
        <p class="rv-aside">The task has not ended. This is its work as of its last finished turn.</p>
      )}
      {unlisted > 0 && (
        <p class="rv-aside">Only the first {count(files.length, "file")} are listed and counted.</p>
      )}
      {ahead && (
        <details class="rv-aside">
          <summary>
            {isCommitted ? "From " : "Also "}
            {count(ahead.count, "commit")} not in {visible(ahead.base)}
          </summary>
          <ul>
            {ahead.subjects.slice(0, SUBJECTS_SHOWN).map((subject) => (
              <li>{subject}</li>
            ))}
            {ahead.count > SUBJECTS_SHOWN && <li>and {ahead.count - SUBJECTS_SHOWN} more</li>}
          </ul>
        </details>
      )}
      {files.length >= FILTER_FROM && search}
      {matching.slice(0, limit).map(([index, file], at) => (
        <Fragment key={index}>
          {AREA_NAMES[file.area] && file.area !== matching[at - 1]?.[1].area && (
            <h3>{AREA_NAMES[file.area]}</h3>
          )}
          <button type="button" class="rv-entry" onClick={() => onPick(index)}>
            <FileName file={file} />
            {comments.some(({ path }) => path === file.path) && (
              <span class="rv-commented" role="img" aria-label="has comments">
                <Icon icon="comment" />
              </span>
            )}
            <Counts {...file} />
          </button>
        </Fragment>
      ))}
      {matching.length === 0 && <p class="rv-aside">No file has that in its name.</p>}
      {matching.length > limit && (
        <button type="button" class="button" onClick={() => setLimit(limit + SHOWN_MORE)}>
          List more of the other {(matching.length - limit).toLocaleString("en-US")}
        </button>
      )}
    </div>
  )
}
