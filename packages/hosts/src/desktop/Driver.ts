// Claude Desktop. The whole app is one session: it tells a server neither the conversation nor a project.
import { CallTimeLimit, gatewayTo, type HostDriver, sessionInfo } from "@c3/core/ports/HostDriver"
import { HostLink } from "@c3/core/ports/HostLink"
import { Paths } from "@c3/core/runtime/Paths"
import { readText } from "@c3/util/JsonFile"
import { refuse } from "@c3/util/Refusal"
import { Duration, Effect } from "effect"
import { join } from "node:path"
import { attachedHost } from "../shared/AttachedHost.ts"
import { inboxPanel, observe, openInbox } from "./Tools.ts"

const HOST = { host: "desktop", label: "Claude Desktop" }
const PANEL = "ui://c3/inbox.html"
/** The app gives up on a call after 60 seconds. */
const CALL_LIMIT = Duration.seconds(45)

const driver = Effect.gen(function* () {
  const link = yield* HostLink
  const page = join((yield* Paths).dist, "inbox.html")
  return {
    ...HOST,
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
    connect: ({ hello }) => {
      const conversation = hello.env.C3_DESKTOP_SESSION || hello.instance
      return Effect.map(link.connectPulling(sessionInfo(HOST, hello), { conversation }), (own) => ({
        ...gatewayTo(own),
        aroundTool: (_call, run) => Effect.provideService(run, CallTimeLimit, CALL_LIMIT),
      }))
    },
  } satisfies HostDriver
})

export const attachedDesktop = attachedHost({ driver, operations: [observe, openInbox, inboxPanel] })
