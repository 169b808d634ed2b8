import { feature } from "@c3/core/runtime/Feature"
import { Effect, Layer } from "effect"
import { serveControl } from "./ControlServer.ts"
import { serveMcp } from "./mcp/McpServer.ts"
import { registerAskTool } from "./tools/AskTool.ts"
import { registerAttachTools } from "./tools/AttachTools.ts"
import { registerFetchTool } from "./tools/FetchTool.ts"
import { registerMessageTools } from "./tools/MessageTools.ts"
import { serveWire } from "./wire/WireServer.ts"

export const ipc = feature({
  title: "Tools for agents",
  layer: Layer.effectDiscard(
    Effect.all([registerAttachTools, registerMessageTools, registerFetchTool, registerAskTool]),
  ),
})

/** Opens the local sockets. The control socket comes last, so a broker that answers there is ready. */
export const openSockets = Effect.all([serveMcp, serveWire, serveControl], { discard: true })
