import type { Hello } from "@c3/core/ports/Hello"
import { type HostDriver, type HostLink, type HostSession, pullPort } from "@c3/core/ports/HostDriver"
import { refuse } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { Effect, type Scope } from "effect"

/** A session that fetches and replies. With no id from the host, the adapter's own lets it outlast a long outage. */
export const connectPulling = (
  link: HostLink,
  label: string,
  conversation = link.hello.instance,
  reason = "this host takes no pushed messages",
): Effect.Effect<HostSession, never, Scope.Scope> =>
  link.report({ _tag: "ReachChanged", reach: { mode: "pull", reason } }).pipe(
    Effect.zipRight(link.report({ _tag: "Identified", conversation })),
    Effect.forkScoped,
    Effect.as({
      ...pullPort(label),
      info: { cwd: link.hello.cwd, interactive: true, reportsAnswers: false },
    }),
  )

/** Any MCP client can fetch and reply. */
export const unknownHost = ({ client }: Hello): HostDriver => {
  const label = preview(client.name, 40) || "An MCP client"
  return { host: "mcp", label, recognises: () => true, connect: (link) => connectPulling(link, label) }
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

export { pullPort }
