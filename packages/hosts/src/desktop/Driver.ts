import type { HostDriver } from "@c3/core/ports/HostDriver"
import type { SessionInfo } from "@c3/core/ports/Session"
import { Paths } from "@c3/core/runtime/Paths"
import { connectPulling } from "@c3/ipc/mcp/UnknownHost"
import { registerObserveTool } from "@c3/ipc/tools/ObserveTool"
import { readText } from "@c3/util/JsonFile"
import { refuse } from "@c3/util/Refusal"
import { Effect } from "effect"
import { join } from "node:path"
import { registerInboxTools } from "./InboxTools.ts"

const LABEL = "Claude Desktop"
const PANEL = "ui://c3/inbox.html"

const isDesktop = ({ host }: SessionInfo): boolean => host === "desktop"

/** The whole app is one session: it tells a server neither the conversation nor a project. */
export const makeDesktopDriver = Effect.gen(function* () {
  const page = join((yield* Paths).dist, "inbox.html")
  yield* registerObserveTool(isDesktop)
  yield* registerInboxTools(isDesktop)
  return {
    host: "desktop",
    label: LABEL,
    recognises: ({ client }) => client.name === "claude-ai" || client.name.startsWith("local-agent-mode"),
    fetchPrompt: true,
    app: {
      uri: PANEL,
      name: "c3 inbox",
      html: Effect.flatMap(readText(page), (html) =>
        html === undefined ? refuse(`${page} is missing. Build or reinstall c3.`) : Effect.succeed(html),
      ),
      toolMeta: {
        open_inbox: { ui: { resourceUri: PANEL, visibility: ["model", "app"] }, "ui/resourceUri": PANEL },
        attach: { ui: { visibility: ["model", "app"] } },
        inbox_panel: { ui: { visibility: ["app"] } },
      },
    },
    connect: (link) => connectPulling(link, LABEL, link.hello.env.C3_DESKTOP_SESSION || undefined),
  } satisfies HostDriver
})
