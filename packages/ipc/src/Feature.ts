// The hosts' link to core, the tools that every agent gets, and the broker's local sockets.
import { feature } from "@c3/core/runtime/Feature"
import { Effect } from "effect"
import { serveControl } from "./ControlServer.ts"
import { linkLayer } from "./link/Link.ts"
import { serveMcp } from "./mcp/McpServer.ts"
import { askTool } from "./tools/AskTool.ts"
import { attachTools } from "./tools/AttachTools.ts"
import { inboxTools } from "./tools/InboxTools.ts"
import { resumeLateAnswers } from "./tools/LateAnswers.ts"
import { messageTools } from "./tools/MessageTools.ts"
import { serveWire } from "./wire/WireServer.ts"

export const ipc = feature({
  title: "Tools for agents",
  layer: linkLayer,
  operations: [...attachTools, ...messageTools, ...inboxTools, askTool],
  start: resumeLateAnswers,
})

/** Opens the local sockets. The control socket comes last, so a broker that answers there is ready. */
export const openSockets = Effect.all([serveMcp, serveWire, serveControl], { discard: true })
