// An OpenCode terminal connects twice. Its plugin's connection is the session, and its adapter only carries tool calls.
import type { Hello } from "@c3/core/ports/Hello"
import { type Adapter, type HostDriver, type HostGateway, sessionInfo } from "@c3/core/ports/HostDriver"
import { HostLink } from "@c3/core/ports/HostLink"
import type { Connection } from "@c3/core/ports/SessionState"
import { refuse } from "@c3/util/Refusal"
import { Duration, Effect, type Scope } from "effect"
import { attachedHost } from "../../shared/AttachedHost.ts"
import { decoder } from "../../shared/Decoder.ts"
import { Notice } from "../protocol/Protocol.ts"
import { makePlugin } from "./Plugin.ts"
import { portOf } from "./Port.ts"
import { followTerminal } from "./Terminal.ts"

const HOST = { host: "opencode", label: "OpenCode" }
/** After a restart of the broker, the adapter may be back before the plugin. */
const PLUGIN_WAIT = Duration.seconds(30)
const NOT_SHOWN = "The terminal shows another conversation now, and c3's tools belong to that one."

const decodeNotice = decoder(Notice)
const isPlugin = ({ client }: Hello): boolean => client.name === "c3-opencode-plugin"
/** The plugin starts the adapter with its own instance as the last argument. */
const terminalOf = ({ args }: Hello): string | undefined =>
  args.join(" ").startsWith("--host opencode --terminal ") ? args.at(-1) : undefined

const driver = Effect.gen(function* () {
  const link = yield* HostLink
  const terminals = new Map<string | undefined, HostGateway>()
  const added = yield* Effect.makeLatch()

  const servePlugin = Effect.fnUntraced(function* (
    adapter: Adapter,
  ): Effect.fn.Return<HostGateway, never, Scope.Scope> {
    const { hello } = adapter
    const info = { ...sessionInfo(HOST, hello), reportsAnswers: true }
    const plugin = yield* makePlugin(adapter, link.unreadable)
    const terminal = yield* followTerminal(link, plugin, hello.cwd, () => own)
    const own: Connection = yield* link.connect(info, portOf(plugin, terminal, hello.args))
    const gateway: HostGateway = {
      info,
      hook: ({ args }) =>
        Effect.sync(() => {
          const notice = decodeNotice(args)
          if (notice) terminal.noticed(notice)
          return ""
        }),
      sessionFor: ({ name }) =>
        Effect.flatMap(terminal.callerOf(name), (caller) =>
          caller && caller !== terminal.current() ? refuse(NOT_SHOWN) : Effect.succeed(own),
        ),
      beforeEnd: own.end,
    }
    terminals.set(hello.instance, gateway)
    yield* Effect.addFinalizer(() =>
      Effect.sync(() => terminals.get(hello.instance) === gateway && terminals.delete(hello.instance)),
    )
    yield* Effect.zipRight(added.release, terminal.wake)
    return gateway
  })

  const serveAdapter = (hello: Hello): HostGateway => {
    const find = Effect.gen(function* () {
      for (;;) {
        const gateway = terminals.get(terminalOf(hello))
        if (gateway) return gateway
        yield* added.await
      }
    }).pipe(
      Effect.timeoutFail({
        duration: PLUGIN_WAIT,
        onTimeout: () => refuse("c3's plugin is not running in this terminal. Start OpenCode again."),
      }),
    )
    return {
      info: { cwd: hello.cwd, interactive: true, reportsAnswers: true },
      sessionFor: (call) => Effect.flatMap(find, (gateway) => gateway.sessionFor(call)),
    }
  }

  return {
    ...HOST,
    recognises: (hello) => isPlugin(hello) || terminalOf(hello) !== undefined,
    connect: (adapter) =>
      isPlugin(adapter.hello) ? servePlugin(adapter) : Effect.succeed(serveAdapter(adapter.hello)),
  } satisfies HostDriver
})

export const attachedOpenCode = attachedHost({ driver })
