// The review screen of a conversation's checkout, or of a task.
import type { ListChanges, Outcome, Summary, Target } from "@c3/review/Api"
import { count } from "@c3/util/Text"
import type { VNode } from "preact"
import { useLayoutEffect, useRef, useState } from "preact/hooks"
import type { OutputOf } from "../Broker.ts"
import { machineName, operateOn, shownMachine } from "../Machines.ts"
import { Icon, IconButton } from "../views/Icon.tsx"
import { type Drafts, useDrafts } from "./Drafts.ts"
import { FileList } from "./FileList.tsx"
import { FileSection } from "./FileSection.tsx"
import { useLoaded } from "./Hooks.ts"
import { Waiting } from "./Parts.tsx"
import { visible } from "./Rows.ts"
import { CloseSheet, CommentsSheet, ShipSheet } from "./Sheets.tsx"
import "./review.css"

export interface ReviewProps {
  readonly target: Target
  readonly onClose: () => void
  /** Opens the file browser at this path. An empty one is the folder itself. */
  readonly onOpenFile: (path: string) => void
}

type Changes = OutputOf<typeof ListChanges>
type Action = "commit" | "pr" | "merge" | "discard"

const FILES_PER_PAGE = 50
const LABELS = { commit: "Commit", pr: "Pull request", merge: "Merge", discard: "Discard" }
const OWN_SCROLLING = ["wheel", "touchstart", "pointerdown", "keydown"]

/** The last is the usual next step. */
const actionsFor = ({ task, entries, isCommitted, canPush }: Summary): ReadonlyArray<Action> => {
  const pr: ReadonlyArray<Action> = canPush ? ["pr"] : []
  if (task) return task.isActive ? [] : entries > 0 ? ["discard", ...pr, "merge"] : ["discard"]
  return !isCommitted && entries > 0 ? [...pr, "commit"] : pr
}

/** The file that was last opened whole, so that Back returns to it. */
let leftAt: { readonly view: string; readonly index: number } | undefined

const subtitleOf = ({ branch, head, doing }: Summary): string =>
  [
    branch === undefined ? `detached at ${head?.slice(0, 7)}` : visible(branch),
    doing && `${doing} in progress`,
  ]
    .filter(Boolean)
    .join(" · ")

/** Files above it grow as they load, so it is held in place until the reader scrolls. Returns what lets it go. */
const holdAtTop = (element: Element | null): (() => void) => {
  const observer = new ResizeObserver(() => element?.scrollIntoView())
  const release = (): void => {
    observer.disconnect()
    for (const name of OWN_SCROLLING) removeEventListener(name, release, true)
  }
  if (element?.parentElement) observer.observe(element.parentElement)
  for (const name of OWN_SCROLLING) addEventListener(name, release, { capture: true, passive: true })
  return release
}

interface BodyProps extends Changes {
  readonly drafts: Drafts
  readonly picked: { readonly index: number } | undefined
  readonly onPick: (index: number) => void
  readonly onOpenFile: (path: string) => void
}

const Body = ({ view, summary, files, folder, drafts, picked, onPick, onOpenFile }: BodyProps): VNode => {
  const index = Math.min(picked?.index ?? 0, files.length - 1)
  const first = index - (index % FILES_PER_PAGE)
  const last = Math.min(first + FILES_PER_PAGE, files.length)
  useLayoutEffect(() => picked && holdAtTop(document.getElementById(`file-${index}`)), [picked])
  return (
    <div class="rv-scroll rv-split">
      <FileList summary={summary} files={files} comments={drafts.comments} onPick={onPick} />
      <div class="rv-files">
        {files.slice(first, last).map((file, at) => (
          <FileSection
            key={`${view} ${first + at}`}
            {...{ view, file, drafts }}
            index={first + at}
            onOpen={(line) => {
              leftAt = { view, index: first + at }
              onOpenFile(`${folder}/${file.path}${line === undefined ? "" : `:${line}`}`)
            }}
          />
        ))}
        <div class="rv-remark">
          {first > 0 && (
            <button type="button" class="button" onClick={() => onPick(first - FILES_PER_PAGE)}>
              Earlier files
            </button>
          )}
          <p>
            {files.length > FILES_PER_PAGE
              ? `Files ${first + 1} to ${last} of ${files.length.toLocaleString("en-US")}`
              : "That was the last file."}
          </p>
          {last < files.length && (
            <button type="button" class="button" onClick={() => onPick(last)}>
              Next files
            </button>
          )}
        </div>
      </div>
    </div>
  )
}

export const Review = ({ target, onClose, onOpenFile }: ReviewProps): VNode => {
  const main = useRef<HTMLElement>(null)
  const loaded = useLoaded(
    () => operateOn(shownMachine())<typeof ListChanges>("review/changes", { target }),
    [],
  )
  const drafts = useDrafts(target)
  const [sheet, setSheet] = useState<Action | "comments">()
  const [picked, setPicked] = useState<{ readonly index: number }>()
  const changes = loaded.value
  const hasDrafts = drafts.comments.length > 0 || drafts.note !== ""
  const actions = changes ? actionsFor(changes.summary) : []

  useLayoutEffect(() => {
    if (!changes) return
    if (leftAt?.view === changes.view) setPicked(leftAt)
    leftAt = undefined
  }, [changes])

  const closeSheet = (outcome?: Outcome): void => {
    setSheet(undefined)
    if (outcome?.isDone && (sheet === "merge" || sheet === "discard")) onClose()
    else if (outcome) loaded.reload()
  }
  const toList = (): void => main.current?.querySelector(".rv-scroll")?.scrollTo(0, 0)
  const shown = changes && { target, view: changes.view, summary: changes.summary, onClose: closeSheet }

  return (
    <main class="rv" ref={main}>
      <header>
        <IconButton icon="back" label="Back" onClick={onClose} />
        <div class="who">
          <h1>{changes ? visible(changes.summary.title) : "Changes"}</h1>
          {changes && (
            <span class="rv-subtitle">
              {[machineName(shownMachine()), subtitleOf(changes.summary)].filter(Boolean).join(" · ")}
            </span>
          )}
        </div>
        <IconButton icon="menu" label="List of changed files" look="rv-narrow" onClick={toList} />
        <IconButton icon="folder" label="Browse the files" onClick={() => onOpenFile("")} />
        <IconButton icon="refresh" label="Refresh" disabled={loaded.isLoading} onClick={loaded.reload} />
      </header>
      {!changes ? (
        <div class="empty">
          <Waiting {...loaded} />
        </div>
      ) : changes.files.length === 0 ? (
        <p class="empty">No changes{changes.summary.task?.isActive ? " yet" : ""}.</p>
      ) : (
        <Body {...changes} {...{ drafts, picked, onOpenFile }} onPick={(index) => setPicked({ index })} />
      )}
      <div class="rv-actions">
        {hasDrafts && (
          <button type="button" class="button primary rv-send" onClick={() => setSheet("comments")}>
            <Icon icon="comment" />
            Send {drafts.comments.length > 0 ? count(drafts.comments.length, "comment") : "your note"}
          </button>
        )}
        {actions.map((action) => (
          <button
            type="button"
            class={`button ${action === "discard" ? "danger" : !hasDrafts && action === actions.at(-1) ? "primary" : ""}`}
            onClick={() => setSheet(action)}
          >
            {LABELS[action]}
          </button>
        ))}
      </div>
      {sheet === "comments" && <CommentsSheet target={target} drafts={drafts} onClose={closeSheet} />}
      {shown && (sheet === "commit" || sheet === "pr") && <ShipSheet {...shown} action={sheet} />}
      {shown && (sheet === "merge" || sheet === "discard") && <CloseSheet {...shown} action={sheet} />}
    </main>
  )
}
