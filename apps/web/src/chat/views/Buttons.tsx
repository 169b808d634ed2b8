// The buttons of a message or a card.
import type { Button } from "@c3/core/ports/Content"
import type { VNode } from "preact"
import { hrefOf } from "../Address.ts"
import { Link } from "./Text.tsx"

interface Props {
  readonly rows: ReadonlyArray<ReadonlyArray<Button>>
  readonly route: number
  readonly onTap: (data: string) => void
}

/** The command would post a diff as text, and the page has a screen for it. */
const diffAddress = (data: string, route: number): string | undefined => {
  const [isDiff, task] = /^c3:\/diff(?: #?(\d+))?(?:\p{Cc}|$)/u.exec(data) ?? []
  return isDiff && hrefOf({ screen: "diff", ...(task ? { task: Number(task) } : { route }) })
}

export const Buttons = ({ rows, route, onTap }: Props): VNode => {
  const show = ({ text, data, url, tone }: Button): VNode => {
    if (url !== undefined) return <Link url={url}>{text} ↗</Link>
    const diff = diffAddress(data, route)
    return diff ? (
      <a href={diff}>{text}</a>
    ) : (
      <button key={data} type="button" class={tone} onClick={() => onTap(data)}>
        {text}
      </button>
    )
  }
  return (
    <>
      {rows.map((row) => (
        <div class="buttons">{row.map(show)}</div>
      ))}
    </>
  )
}
