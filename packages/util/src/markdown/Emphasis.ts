// Decides which `*`, `_` and `~` are emphasis. CommonMark finds it in `a*b*c`, `COUNT(*)` and globs,
// and misses it in `**注意：**先`. If unsure, a mark stays visible, which loses nothing.

/** A stretch of the source. */
export interface Range {
  readonly from: number
  readonly to: number
}

export interface Pair {
  readonly type: "strong" | "em" | "del"
  readonly open: Range
  readonly close: Range
}

/** A run of one mark, with a few characters from each side. */
interface Run {
  readonly marks: string
  readonly before: string
  readonly after: string
}

const CONTEXT = 4
const MAX_OPEN = 16

const isNeverEmphasis = ({ marks, before, after }: Run): boolean =>
  marks.length > 3 ||
  (marks.startsWith("~") && marks.length !== 2) ||
  // `"*"`, and the power in `x**2`.
  (marks.length === 1 && /^(["'])\1$/.test(before.slice(-1) + after.charAt(0))) ||
  (marks === "**" && /[a-z\d)]$/i.test(before) && /^\d/.test(after))

const canOpen = ({ marks, before, after }: Run): boolean => {
  if (!/^[^\s)\]},;]/.test(after)) return false
  if (marks.startsWith("_")) return !/[\p{L}\p{N}\p{M}./\\]$/u.test(before)
  if (marks === "~~") return true
  // After a slash it is a glob, unless a word follows `**`, or the slash stands between two emphases.
  if (/(?<!\*)\/$|\\$/.test(before)) return marks === "**" && /^[\p{L}\p{N}`]/u.test(after)
  if (marks === "*") return !/[a-z\d.)\]]$|\w_$/i.test(before) && !/^(?:\.[\w*{]|\/)/.test(after)
  if (after.startsWith("/*")) return false
  return (
    !/[a-z\d]$/i.test(before) || (marks === "**" && /[a-z]{2}$|\d$/i.test(before) && /^\p{L}/u.test(after))
  )
}

const canClose = ({ marks, before, after }: Run): boolean => {
  // `**Note: **` is a common slip.
  if (marks === "**" && /[:：] $/.test(before)) return true
  if (!/[^\s\p{Ps}]$/u.test(before)) return false
  if (marks.startsWith("_")) return !/^(?:[\p{L}\p{N}(]|\.\w)/u.test(after)
  if (/[/\\]$/.test(before)) return marks !== "*" && !/^(?:[/\\]|\.?\w)/.test(after)
  return marks === "*" ? !/^\)?[a-z\d]/i.test(after) : !(/[,=]$/.test(before) && /^\w/.test(after))
}

/** A glob with a slash just inside each pair of stars. */
const isGlob = (inside: string): boolean => inside.startsWith("/") && inside.endsWith("/")

/** Pairs up the runs of marks. The pairs nest properly, and the time is linear. */
export const pairEmphasis = (source: string, runs: ReadonlyArray<Range>): Array<Pair> => {
  const pairs: Array<Pair> = []
  const open: Array<{ readonly from: number; to: number }> = []
  for (const { from: start, to } of runs) {
    const run = {
      marks: source.slice(start, to),
      before: source.slice(Math.max(0, start - CONTEXT), start),
      after: source.slice(to, to + CONTEXT),
    }
    if (isNeverEmphasis(run)) continue
    let from = start
    for (const closes = canClose(run); closes && from < to;) {
      const left = to - from
      // Three marks are one and two together. Otherwise the counts must agree.
      const index = open.findLastIndex(
        (it) => source[it.from] === source[start] && (left === 3 || [left, 3].includes(it.to - it.from)),
      )
      const opener = open[index]
      if (!opener) break
      const size = Math.min(2, left, opener.to - opener.from)
      if (isGlob(source.slice(opener.to, from))) {
        open.splice(index, 1)
        from = to
        break
      }
      const type = run.marks === "~~" ? "del" : size === 2 ? "strong" : "em"
      pairs.push({ type, open: { from: opener.to - size, to: opener.to }, close: { from, to: from + size } })
      opener.to -= size
      from += size
      open.length = opener.to > opener.from ? index + 1 : index
    }
    if (from === start && canOpen(run) && open.push({ from, to }) > MAX_OPEN) open.shift()
  }
  return pairs
}
