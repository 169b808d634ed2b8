// Notices when a host's list of tools is out of date.
import type { Frame } from "./frames.ts"

const NOTE =
  "Note: c3's tools have changed, and this session still has the old list. Tell the user to reconnect the MCP server c3, or to restart this session."

/** Tells a host that ignores `list_changed`, once for each change, that its list of tools is out of date. */
export const watchToolList = () => {
  let offered: unknown
  let forModel: ReadonlyArray<unknown> = []
  /** The digest of the list that the host has, or was last told of. Undefined until it first lists. */
  let known: unknown
  return {
    welcomed(params: Frame["params"]): void {
      offered = params?.digest
      forModel = (params?.forModel ?? []) as ReadonlyArray<unknown>
    },
    listedAlone(): void {
      known = "no tools"
    },
    /** `couldKnow` says that the host made the call after it was sent `list_changed`. */
    answer(call: Frame, reply: Frame, couldKnow: boolean): Frame {
      if (call.method === "tools/list") known = offered
      const result = reply.result as { readonly content?: ReadonlyArray<object> } | undefined
      const stale = known !== undefined && known !== offered
      if (!stale || !couldKnow || !result?.content || !forModel.includes(call.params?.name)) return reply
      known = offered
      return { ...reply, result: { ...result, content: [...result.content, { type: "text", text: NOTE }] } }
    },
  }
}
