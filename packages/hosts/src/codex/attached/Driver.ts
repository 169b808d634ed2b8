// Codex starts an adapter only when a tool is called, so the adapter is no session: it carries calls for threads.
import { type HostDriver, sessionInfo } from "@c3/core/ports/HostDriver"
import { HostLink } from "@c3/core/ports/HostLink"
import type { Connection } from "@c3/core/ports/SessionState"
import { Hooks } from "@c3/core/runtime/Hooks"
import { Paths } from "@c3/core/runtime/Paths"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Context, Effect, Layer, Scope } from "effect"
import { attachedHost } from "../../shared/AttachedHost.ts"
import { codexHome, HOME_VARIABLE } from "../protocol/Home.ts"
import { isUninstalledFrom, untilInstalled } from "./Installed.ts"
import { NO_SERVER } from "./Servers.ts"
import { codexTables, makeThreadRepo } from "./ThreadRepo.ts"
import { CODEX, sessionIdOf, type Threads, watchThreads } from "./Threads.ts"

const NO_CONTROL = `${NO_SERVER}, so c3 cannot control it. Do that at the desk instead.`

const notFound = ({ message }: Refusal): Refusal =>
  refuse(`c3 cannot find this conversation (${message}). Try again, or run \`c3 install codex\`.`)

const makeHomes = Effect.gen(function* () {
  const [link, repo, hooks, paths] = yield* Effect.all([HostLink, makeThreadRepo, Hooks, Paths])
  const scope = yield* Effect.scope
  const homes = new Map<string, Threads>()

  const threadsIn = Effect.fnUntraced(function* (home: string): Effect.fn.Return<Threads> {
    const known = homes.get(home)
    if (known) return known
    yield* repo.addHome(home)
    const threads = yield* Scope.extend(watchThreads(link, repo, home), scope)
    homes.set(home, threads)
    return threads
  }, Effect.unsafeMakeSemaphore(1).withPermits(1))

  yield* hooks.on("routeChanged", () =>
    homes.size > 0 ? Effect.forEach(homes.values(), (it) => it.claimsChanged) : Effect.void,
  )
  const start = Effect.gen(function* () {
    for (const home of yield* repo.homes) if (!(yield* isUninstalledFrom(home))) yield* threadsIn(home)
    const usual = codexHome(process.env)
    if (homes.has(usual)) return
    const added = Effect.zipRight(Effect.interruptible(untilInstalled(usual, paths.state)), threadsIn(usual))
    yield* Effect.forkIn(added, scope)
  })
  return { threadsIn, start }
})

/** The Codex homes that c3 watches: the usual one if c3 is installed there, and any in which a Codex has started c3's adapter. */
class Homes extends Context.Tag("c3/hosts/codex/Homes")<Homes, Effect.Effect.Success<typeof makeHomes>>() {}

const driver = Effect.map(Effect.all([HostLink, Homes]), ([link, homes]): HostDriver => ({
  ...CODEX,
  recognises: ({ client }) => client.name === "codex-mcp-client",
  connect: Effect.fn("Codex.connect")(function* ({ hello }) {
    const threads = yield* homes.threadsIn(hello.env[HOME_VARIABLE] ?? codexHome(hello.env))
    const pullOnly = new Map<string, Connection>()
    if (hello.reconnect) yield* Effect.forkScoped(threads.adapterCame(hello))
    return {
      info: { cwd: hello.cwd, interactive: true, reportsAnswers: true },
      sessionFor: Effect.fnUntraced(function* ({ meta: { threadId: id } }) {
        if (typeof id !== "string")
          return yield* refuse("This Codex does not say which conversation is calling. Update Codex.")
        const known = pullOnly.get(id) ?? (yield* Effect.mapError(threads.sessionFor(id, hello), notFound))
        if (known) return known
        // With no app-server to ask, a thread can still fetch and reply.
        const info = { ...sessionInfo(CODEX, hello), id: sessionIdOf(id) }
        const own = yield* link.connectPulling(info, {
          reason: NO_SERVER,
          whyNot: NO_CONTROL,
          conversation: id,
        })
        pullOnly.set(id, own)
        return own
      }),
      beforeEnd: Effect.andThen(threads.adapterLeft(hello), () =>
        Effect.forEach(pullOnly.values(), (it) => it.end),
      ),
    }
  }),
}))

export const attachedCodex = attachedHost({
  driver,
  tables: [codexTables],
  layer: Layer.scoped(Homes, makeHomes),
  start: Effect.flatMap(Homes, ({ start }) => start),
})
