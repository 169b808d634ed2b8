// What a progress message shows.
import { preview } from "@c3/util/Text"
import { bold, code, type Content, markdown, type Piece, say } from "../ports/Content.ts"
import { Activity, SessionEvent } from "../ports/Session.ts"

export type Level = "off" | "on" | "full"

export type Retrying = Extract<SessionEvent, { _tag: "Retrying" }>

const TOOLS_KEPT = 6
const TEXT_KEPT = 1500

/** What a turn has done lately. Its size is bounded. */
export interface Recent {
  readonly tools: ReadonlyArray<{ readonly name: string; readonly detail: string }>
  readonly text: string
  /** What stands for the part of the passage that was dropped. */
  readonly lead: string
  readonly writing: boolean
  /** Why the host is retrying a request to its model. */
  readonly retrying?: string | undefined
}

export const NOTHING_YET: Recent = { tools: [], text: "", lead: "", writing: false }

const OPEN_FENCE = "…\n```\n"

const withoutStart = (text: string, lead: string): Pick<Recent, "text" | "lead"> => {
  if (text.length <= TEXT_KEPT) return { text, lead }
  const earliest = text.length - TEXT_KEPT / 2
  const cut = Math.max(earliest, text.indexOf("\n", earliest) + 1)
  const fences = (lead + text.slice(0, cut)).match(/^ *```/gm)?.length ?? 0
  return { text: text.slice(cut), lead: fences % 2 === 1 ? OPEN_FENCE : "…\n" }
}

export const withActivity = (recent: Recent, event: Activity | Retrying): Recent => {
  if (event._tag === "Retrying") return { ...recent, retrying: preview(event.reason, 200) }
  if (event._tag === "ToolStarted") {
    const tool = { name: preview(event.tool), detail: preview(event.detail ?? "", 120) }
    return {
      ...recent,
      tools: [...recent.tools, tool].slice(-TOOLS_KEPT),
      writing: false,
      retrying: undefined,
    }
  }
  const { text, lead } = event.fresh || !(recent.writing || event.beforeTool) ? NOTHING_YET : recent
  return {
    ...recent,
    ...withoutStart(text + event.delta, lead),
    writing: !event.beforeTool,
    retrying: undefined,
  }
}

export const progressContent = (
  { tools, text, lead, writing, retrying }: Recent,
  label: string,
  level: Level,
): Content => {
  const shown = level === "full" ? tools : writing ? [] : tools.slice(-1)
  return say(
    retrying ? `🔁 ${label} is retrying: ${retrying}` : `⏳ ${label} is working`,
    ...shown.flatMap(({ name, detail }): ReadonlyArray<Piece> => [
      "\n🔧 ",
      bold(name),
      ...(detail ? [" ", code(detail)] : []),
    ]),
    ...(text.trim() === "" ? [] : ["\n\n", markdown(lead + text)]),
  )
}
