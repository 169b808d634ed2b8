// Pi asks about nothing, which suits someone who watches it. While chat steers it, c3 asks before each change.
import { randomUUID } from "node:crypto"
import type { Closure, Journal } from "./extension/journal.ts"
import type { Context, ToolCall } from "./piApi.ts"

type Block = { readonly block: true; readonly reason: string } | undefined

const READS = /^(read|grep|find|ls|tool_search)$/
const MAX_SHOWN = 600

const block = (reason: string): Block => ({ block: true, reason })

/** The dialog is only a reminder, since Pi shows the call above it. */
const titleOf = ({ toolName, input }: ToolCall): string => {
  const what = input.command ?? input.path
  const text = `${toolName}: ${typeof what === "string" ? what : JSON.stringify(input)}`
  const shown = text.slice(0, MAX_SHOWN).replace(/[\p{Cc}\p{Cf}]/gu, " ")
  return `c3 asks, because chat is steering Pi\n${shown}${text.length > MAX_SHOWN ? "…" : ""}`
}

export const makeApprovals = (journal: Journal) => {
  /** Pi shows one dialog at a time. */
  let queue: Promise<unknown> = Promise.resolve()
  let open: { readonly key: string; decide(result: Block, closure: Closure): void } | undefined

  const ask = (call: ToolCall, context: Context): Promise<Block> =>
    new Promise((resolve) => {
      const { signal } = context
      if (signal?.aborted) return resolve(block("The turn was stopped."))
      // A provider may give two calls the same id.
      const key = randomUUID()
      const dialog = new AbortController()
      const decide = (result: Block, closure: Closure): void => {
        if (open?.key !== key) return
        open = undefined
        signal?.removeEventListener("abort", stop)
        dialog.abort()
        journal.close(key, closure)
        resolve(result)
      }
      const stop = (): void => decide(block("The turn was stopped."), "cancelled")
      open = { key, decide }
      signal?.addEventListener("abort", stop)
      journal.open({ key, type: "tool", data: { name: call.toolName, input: call.input } })
      context.ui
        .select(titleOf(call), ["Allow", "Deny"], { signal: dialog.signal })
        .then((choice) =>
          choice === "Allow"
            ? decide(undefined, "allowed-at-desk")
            : decide(block("The user denied this."), "denied-at-desk"),
        )
        .catch(stop)
    })

  return {
    isAsking: (): boolean => open !== undefined,
    /** Settles with what `tool_call` should return. With c3 stopped, the desk can still answer. */
    check: (call: ToolCall, context: Context): Promise<Block> | undefined => {
      if (READS.test(call.toolName)) return undefined
      const result = queue.then(() => ask(call, context))
      queue = result.catch(() => {})
      return result
    },
    answer: ({ key, denial }: { key: string; denial?: string }): boolean => {
      if (open?.key !== key) return false
      open.decide(denial === undefined ? undefined : block(denial), "cancelled")
      return true
    },
  }
}
