// The driver for a host that starts c3's extension once for each conversation. The extension starts the adapter.
import type { Hello } from "@c3/core/ports/Hello"
import { type Adapter, type HostDriver, type HostGateway, sessionInfo } from "@c3/core/ports/HostDriver"
import { HostLink } from "@c3/core/ports/HostLink"
import type { Connection, SessionState } from "@c3/core/ports/SessionState"
import { refuse } from "@c3/util/Refusal"
import { Effect, type Scope } from "effect"
import { type AttachedHost, attachedHost } from "../shared/AttachedHost.ts"
import { followConversation } from "./Conversation.ts"
import type { ExtensionHost } from "./ExtensionHost.ts"
import { portOf } from "./Port.ts"

const argumentsOf = ({ args }: Hello) => {
  const [, host, terminal, conversation = ""] =
    /^--host (\w+)(?: --terminal (\d+) --conversation (.+))?$/.exec(args.join(" ")) ?? []
  return { host, pid: Number(terminal), conversation }
}

/** For an extension that must know the tools before it has a conversation. */
const listingOnly = ({ cwd }: Hello): HostGateway => ({
  info: { cwd, interactive: true, reportsAnswers: true },
  sessionFor: () => refuse("This connection only lists c3's tools."),
})

export const extensionHost = (host: ExtensionHost): AttachedHost =>
  attachedHost({
    driver: Effect.map(HostLink, (link): HostDriver => {
      /** The sessions whose extension has ended while this broker ran. */
      const left = new WeakSet<SessionState>()

      /** A conversation that replaces another takes over its session, and so its topic. */
      const sessionOf = (hello: Hello): SessionState | undefined => {
        const { pid, conversation } = argumentsOf(hello)
        const ofTerminal = link.sessions(host.host).filter(({ info }) => info.pid === pid)
        return (
          ofTerminal.find((it) => it.conversation === conversation) ??
          ofTerminal.find((it) => !host.hasTabs || (left.has(it) && !hello.reconnect))
        )
      }

      const connect = Effect.fnUntraced(function* (
        adapter: Adapter,
      ): Effect.fn.Return<HostGateway, never, Scope.Scope> {
        const { hello } = adapter
        const { pid, conversation: id } = argumentsOf(hello)
        const known = sessionOf(hello)
        if (known) left.delete(known)
        const info = {
          ...sessionInfo(host, hello),
          ...(known && { id: known.info.id }),
          pid,
          reportsAnswers: true,
        }
        const conversation = yield* followConversation(link, host, adapter, id, () => own)
        const port = portOf(host, conversation)
        const own: Connection = yield* link.connect(info, port)
        yield* conversation.wake
        return {
          info,
          hook: ({ args }) =>
            Effect.as(
              Effect.sync(() => conversation.noticed(args)),
              "",
            ),
          sessionFor: () => Effect.as(Effect.ignore(conversation.look), own),
          beforeEnd: Effect.suspend(() => {
            if (own.session.port === port) left.add(own.session)
            return own.disconnect
          }),
        }
      })

      return {
        host: host.host,
        label: host.label,
        recognises: (hello) => argumentsOf(hello).host === host.host,
        connect: (adapter) =>
          argumentsOf(adapter.hello).conversation
            ? connect(adapter)
            : Effect.succeed(listingOnly(adapter.hello)),
      }
    }),
  })
