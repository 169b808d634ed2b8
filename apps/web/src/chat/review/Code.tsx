// Draws rows of code. A block is drawn when it nears the screen, so a long file costs no more than a short one.
import { type ComponentChildren, Fragment, type VNode } from "preact"
import { useEffect, useMemo, useRef, useState } from "preact/hooks"
import { useWasNear } from "./Hooks.ts"
import { type Piece, piecesOf, tokensOf } from "./Pieces.ts"
import { blocksOf, type Row } from "./Rows.ts"
import "./code.css"

interface Props {
  /** Chooses the language. */
  readonly path: string
  readonly rows: ReadonlyArray<Row>
  readonly hasNumbers?: boolean
  /** This line is marked, and scrolled to. */
  readonly markedLine?: number | undefined
  readonly onPick?: (row: Row) => void
  /** What goes under a row. */
  readonly below?: (row: Row) => ComponentChildren
}

const SIGNS = { added: "+", removed: "−", same: "", gap: "", note: "" }
const MAX_HANGING = 12
/** These only size a block that has not been drawn yet. */
const CHARACTER_PX = 7.6
const ROW_PX = 20
const GUTTER_PX = 64

const show = ({ text, look, isChanged }: Piece): VNode | string =>
  isChanged ? <mark class={look}>{text}</mark> : look ? <span class={look}>{text}</span> : text

/** A wrapped line goes on a little to the right of where it began. */
const hangingOf = (text: string): number =>
  Math.min(MAX_HANGING, (/^\s*/.exec(text)?.[0].replaceAll("\t", "  ").length ?? 0) + 2)

const Line = (props: Props & { readonly row: Row; readonly pieces: ReadonlyArray<Piece> }): VNode => {
  const { row, pieces, hasNumbers, markedLine, onPick } = props
  const { kind, text, line } = row
  if (kind === "gap" || kind === "note")
    return <div class={`rv-${kind}`}>{kind === "gap" ? `⋯ ${text}` : text}</div>
  const hanging = hangingOf(text)
  // Dragging over text to copy it also ends in a click.
  const pick = (): void => (getSelection()?.isCollapsed === false ? undefined : onPick?.(row))
  return (
    <div class={`rv-line rv-${kind} ${line === markedLine ? "rv-marked" : ""}`} onClick={pick}>
      {onPick ? (
        <button
          type="button"
          class="rv-number"
          aria-label={`Comment on ${kind === "removed" ? "removed " : ""}line ${line}`}
        >
          {line}
        </button>
      ) : (
        hasNumbers && <span class="rv-number">{line}</span>
      )}
      <span class="rv-sign">{SIGNS[kind]}</span>
      <span class="rv-source" style={{ paddingLeft: `${hanging}ch`, textIndent: `-${hanging}ch` }}>
        {pieces.map(show)}
      </span>
    </div>
  )
}

const Block = (props: Props & { readonly isFirst: boolean }): VNode => {
  const { path, rows, markedLine, below, isFirst } = props
  const element = useRef<HTMLDivElement>(null)
  const holdsMark = rows.some(({ line }) => line === markedLine)
  const isDrawn = useWasNear(element, isFirst || holdsMark)
  const [tokens, setTokens] = useState<Awaited<ReturnType<typeof tokensOf>>>()
  useEffect(() => void (isDrawn && tokensOf(rows, path).then(setTokens)), [isDrawn, rows])
  useEffect(
    () => element.current?.querySelector(".rv-marked")?.scrollIntoView({ block: "center" }),
    [markedLine],
  )

  // The same nodes are not compared again, so typing a comment redraws no line.
  const lines = useMemo(
    () =>
      isDrawn
        ? rows.map((row) => <Line {...props} row={row} pieces={piecesOf(row, tokens?.get(row))} />)
        : [],
    [isDrawn, rows, tokens, markedLine],
  )
  const height = useMemo(() => {
    const columns = Math.max(20, (Math.min(innerWidth, 1000) - GUTTER_PX) / CHARACTER_PX)
    return `${rows.reduce((sum, { text }) => sum + Math.max(1, Math.ceil(text.length / columns)), 0) * ROW_PX}px`
  }, [rows])
  return (
    <div
      class="rv-block"
      ref={element}
      style={{ containIntrinsicHeight: `auto ${height}`, height: isDrawn ? "" : height }}
    >
      {lines.map((line, at) => (
        <Fragment key={at}>
          {line}
          {below?.(rows[at] as Row)}
        </Fragment>
      ))}
    </div>
  )
}

export const Code = (props: Props): VNode => {
  const blocks = useMemo(() => blocksOf(props.rows), [props.rows])
  const digits = useMemo(
    () => String(props.rows.reduce((most, { line }) => Math.max(most, line), 10)).length,
    [props.rows],
  )
  return (
    <div class="rv-code" style={{ "--digits": digits }} translate={false}>
      {blocks.map(({ first, rows }) => (
        <Block {...props} key={first} rows={rows} isFirst={first === 0} />
      ))}
    </div>
  )
}
