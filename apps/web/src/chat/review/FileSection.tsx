// One changed file in the review: its heading, its lines, and the comments under them.
import type { ChangedFile, ReadDiff } from "@c3/review/Api"
import { AREA_NAMES } from "@c3/review/AreaNames"
import type { VNode } from "preact"
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks"
import { operateOn, shownMachine } from "../Machines.ts"
import { Icon, IconButton } from "../views/Icon.tsx"
import { Code } from "./Code.tsx"
import { type Drafts, isSameSpot, type Spot } from "./Drafts.ts"
import { useLoaded, useWasNear } from "./Hooks.ts"
import { Counts, FileName, Waiting } from "./Parts.tsx"
import { type Row, rowsOfHunks, visible } from "./Rows.ts"

const QUOTED = 200
const ROW_PX = 22
const CONTEXT_ROWS = 6

interface EditorProps {
  readonly line: number
  readonly text: string
  readonly onWrite: (text: string) => void
  readonly onDone: () => void
}

const Editor = ({ line, text: first, onWrite, onDone }: EditorProps): VNode => {
  const box = useRef<HTMLTextAreaElement>(null)
  const [text, setText] = useState(first)
  useLayoutEffect(() => box.current?.focus(), [])
  const write = (next: string): void => (setText(next), onWrite(next))
  return (
    <div class="rv-comment">
      <textarea
        ref={box}
        rows={2}
        aria-label={`Your comment on line ${line}`}
        placeholder="What should change here?"
        value={text}
        onInput={({ currentTarget }) => write(currentTarget.value)}
        onKeyDown={({ key, metaKey, ctrlKey }) =>
          (key === "Escape" || (key === "Enter" && (metaKey || ctrlKey))) && onDone()
        }
      />
      <div class="rv-comment-actions">
        <button type="button" class="button" onClick={() => (write(""), onDone())}>
          {text.trim() === "" ? "Cancel" : "Delete"}
        </button>
        <button type="button" class="button primary" onClick={onDone}>
          Done
        </button>
      </div>
    </div>
  )
}

interface Props {
  readonly view: string
  readonly index: number
  readonly file: ChangedFile
  readonly drafts: Drafts
  /** `line` is the first that has changed. */
  readonly onOpen: (line: number | undefined) => void
}

export const FileSection = ({ view, index, file, drafts, onOpen }: Props): VNode => {
  const { path, oldPath, area, status, kind, added = 0, removed = 0 } = file
  const element = useRef<HTMLDivElement>(null)
  const [isOpen, setOpen] = useState(true)
  const [unfold, setUnfold] = useState(false)
  const [editing, setEditing] = useState<Row>()
  const load = () => operateOn(shownMachine())<typeof ReadDiff>("review/diff", { view, index, unfold })
  const diff = useLoaded(useWasNear(element) ? load : undefined, [unfold])
  const { hunks = "", note, isFolded, isNewer } = diff.value ?? {}
  const rows = useMemo(() => (hunks === "" ? [] : rowsOfHunks(hunks)), [hunks])

  const comments = drafts.comments.filter((it) => it.path === path)
  const below = (row: Row): VNode | undefined => {
    if (row !== editing && comments.length === 0) return undefined
    const spot: Spot = {
      path,
      line: row.line,
      side: row.kind === "removed" ? "old" : "new",
      code: row.text.slice(0, QUOTED),
    }
    const text = comments.find((it) => isSameSpot(it, spot))?.text ?? ""
    if (row === editing)
      return (
        <Editor
          line={row.line}
          text={text}
          onWrite={(next) => drafts.write(spot, next)}
          onDone={() => setEditing(undefined)}
        />
      )
    return text === "" ? undefined : (
      <button
        type="button"
        class="rv-comment rv-draft"
        title="Edit this comment"
        onClick={() => setEditing(row)}
      >
        <Icon icon="comment" />
        <span>{text}</span>
      </button>
    )
  }
  const toggle = (): void => {
    // Folding a file from its middle would otherwise leave the reader somewhere in a later one.
    if (isOpen) element.current?.querySelector(".rv-file-start")?.scrollIntoView({ block: "nearest" })
    setOpen(!isOpen)
  }
  const remarks = [
    oldPath !== undefined && `Was ${visible(oldPath)}.`,
    file.note && `${file.note.charAt(0).toUpperCase()}${file.note.slice(1)}.`,
    isNewer && "It has changed since the list was made. This is how it is now.",
    note,
  ].filter(Boolean)
  const expected = kind ? 0 : Math.min(added + removed + CONTEXT_ROWS, 2000) * ROW_PX

  return (
    <div
      class="rv-file"
      id={`file-${index}`}
      ref={element}
      role="group"
      aria-label={`${visible(path)} ${AREA_NAMES[area]}`.trim()}
    >
      <div class="rv-file-start" />
      <div class="rv-file-top">
        <button type="button" class="rv-entry" aria-expanded={isOpen} onClick={toggle}>
          <Icon icon="forward" />
          <FileName file={file} />
          {(area === "staged" || area === "conflict") && <span class="tag">{area}</span>}
          <Counts {...file} />
        </button>
        {status !== "deleted" && (
          <IconButton
            icon="file"
            label="Open the whole file"
            onClick={() => onOpen(rows.find((row) => row.kind === "added")?.line)}
          />
        )}
      </div>
      {isOpen && !diff.value && (
        <div style={{ minHeight: diff.problem ? "" : `${expected}px` }}>
          <Waiting {...diff} />
        </div>
      )}
      {isOpen && diff.value && remarks.length > 0 && (
        <div class="rv-remark">
          <p>{remarks.join(" ")}</p>
          {isFolded && (
            <button type="button" class="button" onClick={() => setUnfold(true)}>
              Show anyway
            </button>
          )}
        </div>
      )}
      {isOpen && <Code path={path} rows={rows} onPick={setEditing} below={below} />}
    </div>
  )
}
