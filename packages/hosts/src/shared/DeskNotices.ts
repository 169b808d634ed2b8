// Words what `Controls.showAtDesk` shows, for a host that can show a passing message.
import { spellOutInvisible } from "@c3/util/Text"

/** The function returns undefined when there is no news. */
export const makeDeskNotices = (): ((topic: string | undefined, notice?: string) => string | undefined) => {
  /** Null until core has said, since a reconnect is no news. */
  let shown: string | undefined | null = null
  return (topic, notice) => {
    const change = topic === undefined ? "Detached." : `Attached to "${topic}".`
    const message = notice ?? (shown === null || topic === shown ? undefined : change)
    shown = topic
    return message && spellOutInvisible(message)
  }
}
