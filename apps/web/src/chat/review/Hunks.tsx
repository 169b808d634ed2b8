// One file's hunks inside a message or a card.
import type { VNode } from "preact"
import { useMemo } from "preact/hooks"
import { Code } from "./Code.tsx"
import { rowsOfHunks } from "./Rows.ts"

/** It has no line numbers, since a host may give an edit without its place in the file. */
export const Hunks = ({ path, hunks }: { readonly path: string; readonly hunks: string }): VNode => {
  const rows = useMemo(() => rowsOfHunks(hunks).filter(({ kind }, at) => at > 0 || kind !== "gap"), [hunks])
  return (
    <div class="rv-hunks">
      <Code path={path} rows={rows} />
    </div>
  )
}
