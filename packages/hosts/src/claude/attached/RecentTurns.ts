// Reads the last turns of a transcript from its end, so that its length does not matter.
import type { PastTurn } from "@c3/core/ports/Controls"
import { tryFilesAsync } from "@c3/util/Files"
import { sizeOf } from "@c3/util/LogReader"
import type { Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"
import { open } from "node:fs/promises"
import { decodeJson } from "../../shared/Decoder.ts"
import { pastTurnsIn, promptIn } from "../protocol/PastTurns.ts"

const CHUNK = 512 * 1024
const MAX_READ = 64 * 1024 * 1024
/** A longer row would hold the event loop while it is parsed. */
const MAX_ROW = 8 * 1024 * 1024
const LINE_FEED = 0x0a

/** Stands in for a prompt that lies further back than c3 reads. */
const UNREAD_PROMPT = { type: "user", origin: { kind: "plugin" }, message: { content: "…" } }

/** Most of a transcript is tools' results and copies of requests. In a JSON string, these quotes would be escaped. */
const mayMatter = (line: Buffer): boolean =>
  line.length <= MAX_ROW &&
  !line.includes('"type":"tool_result"') &&
  ['"type":"user"', '"type":"assistant"', '"queued_command"', '"local_command"'].some((it) =>
    line.includes(it),
  )

const readBack = async (path: string, most: number): Promise<ReadonlyArray<PastTurn>> => {
  const size = sizeOf(path)
  const file = await open(path)
  /** The latest first. */
  const rows: Array<unknown> = []
  let prompts = 0
  const take = (parts: ReadonlyArray<Buffer>): void => {
    const line = Buffer.concat(parts)
    const row = mayMatter(line) ? decodeJson(line.toString()) : undefined
    if (row !== undefined) rows.push(row)
    if (promptIn(row)) prompts++
  }
  try {
    let rest: Array<Buffer> = []
    for (let end = size; end > 0; end -= CHUNK) {
      if (size - end >= MAX_READ) return pastTurnsIn([UNREAD_PROMPT, ...rows.toReversed()]).filter(hasContent)
      const start = Math.max(0, end - CHUNK)
      let chunk = (await file.read(Buffer.alloc(end - start), 0, end - start, start)).buffer
      const promptsBefore = prompts
      for (let at = chunk.lastIndexOf(LINE_FEED); at >= 0; at = chunk.lastIndexOf(LINE_FEED)) {
        take([chunk.subarray(at + 1), ...rest])
        rest = []
        chunk = chunk.subarray(0, at)
      }
      rest.unshift(chunk)
      const turns =
        prompts > promptsBefore && prompts >= most && start > 0 ? pastTurnsIn(rows.toReversed()) : []
      if (turns.length >= most) return turns
    }
    take(rest)
    return pastTurnsIn(rows.toReversed())
  } finally {
    await file.close()
  }
}

const hasContent = ({ answer, tools }: PastTurn, index: number): boolean =>
  index > 0 || answer !== "" || tools > 0

export const recentTurns = (
  path: string | undefined,
  most: number,
): Effect.Effect<ReadonlyArray<PastTurn>, Refusal> =>
  path === undefined || sizeOf(path) === 0 || most < 1
    ? Effect.succeed([])
    : tryFilesAsync("read Claude Code's record of the conversation", async () =>
        (await readBack(path, most)).slice(-most),
      )
