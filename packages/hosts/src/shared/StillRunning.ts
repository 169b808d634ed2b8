// What the chat is told when a turn has stopped and some of its work has not.
import { preview } from "@c3/util/Text"

const MAX_NAMED = 3

export const stillRunning = (work: ReadonlyArray<string>): string | undefined => {
  if (work.length === 0) return undefined
  const named = work.slice(0, MAX_NAMED).map((it) => preview(it, 120))
  const more = work.length > MAX_NAMED ? `; and ${work.length - MAX_NAMED} more` : ""
  return `⚠️ Still running in the background: ${named.join("; ")}${more}`
}
