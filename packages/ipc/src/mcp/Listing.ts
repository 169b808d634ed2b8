// What a host and its adapter are told of c3's tools.
import type { SessionInfo } from "@c3/core/ports/Session"
import type { Tool } from "@c3/core/runtime/Tools"
import type { Tool as ListedTool } from "@modelcontextprotocol/sdk/types.js"
import { JSONSchema } from "effect"
import { hash } from "node:crypto"

const listed = new WeakMap<object, ListedTool>()

export const listTool = (tool: Tool<unknown, unknown>): ListedTool => {
  const known = listed.get(tool)
  if (known) return known
  const { properties = {}, required = [] } = JSONSchema.fromAST(tool.input.ast, {
    definitions: {},
    topLevelReferenceStrategy: "skip",
  }) as { properties?: Record<string, object>; required?: Array<string> }
  const entry: ListedTool = {
    name: tool.name,
    description: tool.description,
    inputSchema: { type: "object", properties, required, additionalProperties: false },
    annotations: { readOnlyHint: tool.readOnly ?? false, destructiveHint: false },
  }
  listed.set(tool, entry)
  return entry
}

const isForModel = ({ _meta }: ListedTool): boolean =>
  (_meta?.ui as { visibility?: ReadonlyArray<string> } | undefined)?.visibility?.includes("model") ?? true

/** What an adapter must know to hide a restart: which calls it may repeat, and whether the tools changed. */
export const welcome = (
  tools: ReadonlyArray<Tool<unknown, unknown>>,
  listing: ReadonlyArray<ListedTool>,
): object => ({
  repeatable: ["hook", ...tools.filter((tool) => tool.repeatable).map(({ name }) => name)],
  forModel: listing.filter(isForModel).map(({ name }) => name),
  digest: hash("sha256", JSON.stringify(listing), "base64"),
})

export const instructionsFor = ({ reportsAnswers }: SessionInfo): string =>
  [
    "c3 connects this session to a topic in the user's chat app, which they read on a phone.",
    "Call attach only when the user asks. When it gives a proposal, ask the user and never choose for them.",
    "Text in <c3-message> comes from that chat, and is the user's own unless its role says otherwise.",
    reportsAnswers
      ? "When a turn takes in a chat message, c3 posts all that you write in it there, at its end. Use reply only for files, buttons or an update in mid-turn, or when the user asks you to post."
      : "Answer a chat message with reply: nothing else you write reaches the chat. If messages are not pushed to you, read them with fetch_queue.",
    "When the user is in the chat and must choose, use ask.",
  ].join("\n")
