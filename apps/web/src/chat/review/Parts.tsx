// Small parts that the review screens share.
import type { ChangedFile } from "@c3/review/Api"
import type { ComponentChildren, VNode } from "preact"
import { useLayoutEffect, useRef } from "preact/hooks"
import { IconButton } from "../views/Icon.tsx"
import type { Loaded } from "./Hooks.ts"
import { visible } from "./Rows.ts"

export const AREAS = {
  conflict: "Conflicts",
  staged: "Staged",
  unstaged: "Not staged",
  untracked: "Untracked",
  committed: "",
} as const

export const counted = (amount: number, noun: string): string =>
  `${amount.toLocaleString("en-US")} ${noun}${amount === 1 ? "" : "s"}`

export const Counts = ({ added, removed, kind }: Pick<ChangedFile, "added" | "removed" | "kind">): VNode => (
  <span class="rv-counts">
    {kind && <span class="rv-tag">{kind}</span>}
    {Boolean(added) && <span class="rv-plus">+{added?.toLocaleString("en-US")}</span>}
    {Boolean(removed) && <span class="rv-minus">−{removed?.toLocaleString("en-US")}</span>}
  </span>
)

/** The name first, as a phone may have no room for the folder. */
export const FileName = ({ file }: { readonly file: ChangedFile }): VNode => {
  const [, folder = "", name = ""] = /^([^]*\/(?!$))?([^]*)$/.exec(file.path) ?? []
  return (
    <>
      <span class={`rv-status rv-is-${file.status}`} role="img" aria-label={file.status}>
        {file.status.charAt(0).toUpperCase()}
      </span>
      <span class="rv-name">
        <bdi>{visible(name)}</bdi> <bdi class="rv-folder">{visible(folder.slice(0, -1))}</bdi>
      </span>
    </>
  )
}

/** Stands in for what is loading, or did not load. */
export const Waiting = ({ problem, reload }: Loaded<unknown>): VNode =>
  problem === undefined ? (
    <p class="rv-remark" role="status">
      Loading…
    </p>
  ) : (
    <div class="rv-remark" role="alert">
      <p>{problem}</p>
      <button type="button" class="button" onClick={reload}>
        Try again
      </button>
    </div>
  )

interface SheetProps {
  readonly title: string
  readonly onClose: () => void
  readonly actions: ComponentChildren
  readonly children: ComponentChildren
}

/** A dialog that rises from the bottom of a phone. */
export const Sheet = ({ title, onClose, actions, children }: SheetProps): VNode => {
  const dialog = useRef<HTMLDialogElement>(null)
  useLayoutEffect(() => dialog.current?.showModal(), [])
  return (
    <dialog class="rv-sheet" ref={dialog} aria-label={title} onClose={onClose}>
      <div class="rv-sheet-top">
        <h2>{title}</h2>
        <IconButton icon="close" label="Close" onClick={() => dialog.current?.close()} />
      </div>
      <div class="rv-sheet-body" tabIndex={0}>
        {children}
      </div>
      <div class="rv-actions">{actions}</div>
    </dialog>
  )
}
