// Small parts that the review screens share.
import type { ChangedFile } from "@c3/review/Api"
import type { VNode } from "preact"
import { useCallback, useState } from "preact/hooks"
import type { Loaded } from "./Hooks.ts"
import { visible } from "./Rows.ts"

export const Counts = ({ added, removed, kind }: Pick<ChangedFile, "added" | "removed" | "kind">): VNode => (
  <span class="rv-counts">
    {kind && <span class="tag">{kind}</span>}
    {Boolean(added) && <span class="plus">+{added?.toLocaleString("en-US")}</span>}
    {Boolean(removed) && <span class="minus">−{removed?.toLocaleString("en-US")}</span>}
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

/** Returns the field that narrows a list of names, and its test. */
export const useSearch = (label: string): readonly [field: VNode, matches: (name: string) => boolean] => {
  const [typed, setTyped] = useState("")
  const field = (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      value={typed}
      onInput={({ currentTarget }) => setTyped(currentTarget.value)}
    />
  )
  return [
    field,
    useCallback((name: string) => name.toLowerCase().includes(typed.trim().toLowerCase()), [typed]),
  ]
}
