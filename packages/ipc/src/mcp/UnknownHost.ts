// The drivers of connections that no vendor's driver serves.
import type { Hello } from "@c3/core/ports/Hello"
import { gatewayTo, type HostDriver, sessionInfo } from "@c3/core/ports/HostDriver"
import type { SessionHub } from "@c3/core/turns/SessionHub"
import { refuse } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { Effect } from "effect"
import { connectPulling } from "../link/Link.ts"

/** Any MCP client can fetch and reply. With no id from the host, the adapter's own lets it outlast a long outage. */
export const unknownHost = (hub: SessionHub["Type"], hello: Hello): HostDriver => {
  const host = { host: "mcp", label: preview(hello.client.name, 40) || "An MCP client" }
  const connecting = connectPulling(hub, sessionInfo(host, hello), { conversation: hello.instance })
  return { ...host, recognises: () => true, connect: () => Effect.map(connecting, gatewayTo) }
}

/** For a connection that must not become a session. */
export const idleHost = (reason: string): HostDriver => ({
  host: "idle",
  label: "An idle adapter",
  recognises: () => true,
  connect: ({ hello }) =>
    Effect.succeed({
      info: { cwd: hello.cwd, interactive: false, reportsAnswers: false },
      sessionFor: () => refuse(reason),
    }),
})
