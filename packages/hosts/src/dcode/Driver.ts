// dcode. It starts and ends MCP servers as it likes, so a session is the terminal's process, as its hooks name it.
// Where no hook runs, a session is one adapter, and c3 knows nothing of its turns.
import type { Hello } from "@c3/core/ports/Hello"
import { type HostGateway, sessionInfo } from "@c3/core/ports/HostDriver"
import { HostLink } from "@c3/core/ports/HostLink"
import type { SessionInfo } from "@c3/core/ports/Session"
import { Tools } from "@c3/core/runtime/Tools"
import { isAlive } from "@c3/util/Processes"
import { randomId } from "@c3/util/RandomId"
import { ancestorPids } from "@c3/util/system/System"
import { Effect, Fiber, FiberSet, Schedule, type Scope } from "effect"
import { hasHook } from "../shared/FileInstaller.ts"
import { makeHookCards } from "../shared/HookCards.ts"
import { type HookedDriver, hookedHost } from "../shared/HookedHost.ts"
import { findEventSocket } from "./EventSocket.ts"
import { makeHookHandler, Payload, permissionOutput } from "./Hooks.ts"
import { hooksFile } from "./Installer.ts"
import { openTerminal, type Terminal } from "./Terminal.ts"

const HOST = { host: "dcode", label: "dcode" }
/** A terminal that is killed runs no hook, and may have no adapter whose end would tell. */
const watchProcess = Schedule.union(Schedule.exponential("500 millis"), Schedule.spaced("15 seconds"))

const make = Effect.gen(function* () {
  const [link, tools, cards] = yield* Effect.all([HostLink, Tools, makeHookCards])
  const watchers = yield* FiberSet.make()
  const handle = makeHookHandler(link, cards)
  const oneAtATime = (yield* Effect.makeSemaphore(1)).withPermits(1)
  /** By the terminal's pid. */
  const hooked = new Map<number, Terminal>()
  /** With the ancestors of each one's adapter. */
  const unhooked = new Map<Terminal, ReadonlyArray<number>>()

  const end = (pid: number): Effect.Effect<void> =>
    Effect.suspend(() => {
      const terminal = hooked.get(pid)
      hooked.delete(pid)
      return terminal?.own.end ?? Effect.void
    }).pipe(oneAtATime)

  const openHooked = Effect.fnUntraced(function* (info: SessionInfo, env: Hello["env"]) {
    const { pid } = info
    const terminal = yield* openTerminal(link, cards, info)
    hooked.set(pid, terminal)
    yield* terminal.lookForSocket(env, [pid])
    const check = Effect.suspend(() => (isAlive(pid) ? terminal.lookForSocket(env, [pid]) : end(pid)))
    const watch = Effect.repeat(check, { schedule: watchProcess, while: () => hooked.get(pid) === terminal })
    yield* FiberSet.run(watchers, Effect.interruptible(watch))
    return terminal
  })

  /** A terminal's session, which may be one from before the broker restarted. */
  const infoOf = (pid: number): SessionInfo | undefined =>
    link.sessions(HOST.host).find(({ info }) => info.reportsAnswers && info.pid === pid)?.info

  const terminalOfHook = Effect.fnUntraced(function* (pid: number, cwd: string, env: Hello["env"]) {
    const known = hooked.get(pid)
    if (known) return known
    // Its adapter has called first, when the broker missed the earlier hooks.
    const [early] = [...unhooked].find(([, ancestors]) => ancestors.includes(pid)) ?? []
    if (early) unhooked.delete(early)
    const id = early?.own.session.info.id ?? randomId()
    return yield* openHooked(
      infoOf(pid) ?? { ...HOST, id, pid, cwd, interactive: true, reportsAnswers: true },
      env,
    )
  }, oneAtATime)

  const connect = Effect.fnUntraced(function* (
    hello: Hello,
  ): Effect.fn.Return<HostGateway, never, Scope.Scope> {
    const hasHooks = yield* hasHook(hooksFile(hello.env), "Stop")
    const lookingUp = yield* Effect.forkScoped(ancestorPids(hello.pid))
    let alone: Terminal | undefined
    yield* Effect.addFinalizer(() => Effect.sync(() => alone && unhooked.delete(alone)))

    const terminalAmong = Effect.fnUntraced(
      function* (ancestors: ReadonlyArray<number>, mustExist: boolean) {
        const info = ancestors.map(infoOf).find((it) => it !== undefined)
        if (info) return hooked.get(info.pid) ?? (yield* openHooked(info, hello.env))
        if ((alone && unhooked.has(alone)) || !mustExist) return alone
        alone = yield* openTerminal(link, cards, sessionInfo(HOST, hello))
        unhooked.set(alone, ancestors)
        yield* alone.lookForSocket(hello.env, ancestors)
        // With no id from the host, the adapter's own lets it return to its topic after a long outage.
        yield* alone.own.report({ _tag: "Identified", conversation: hello.instance })
        return alone
      },
      Effect.uninterruptible,
      oneAtATime,
    )

    const wasAlone = link.sessions(HOST.host).some(({ info }) => info.id === hello.instance)
    yield* Effect.forkScoped(
      Effect.flatMap(Fiber.join(lookingUp), (it) => terminalAmong(it, !hasHooks || wasAlone)),
    )

    return {
      info: { ...sessionInfo(HOST, hello), reportsAnswers: hasHooks },
      sessionFor: Effect.fnUntraced(function* ({ name }) {
        const ancestors = yield* Fiber.join(lookingUp)
        const terminal = (yield* terminalAmong(ancestors, true)) as Terminal
        if (name === "reply") terminal.state.unanswered = 0
        if (name === "attach" && unhooked.has(terminal)) yield* terminal.lookForSocket(hello.env, ancestors)
        return terminal.own
      }),
      beforeEnd: oneAtATime(
        Effect.suspend(() => (alone && unhooked.delete(alone) ? alone.own.end : Effect.void)),
      ),
    }
  })

  return {
    ...HOST,
    // It gives its MCP library's name, so only the installer's argument identifies it.
    recognises: ({ args }) => args.join(" ").includes("--host dcode"),
    connect: ({ hello }) => connect(hello),
    cardEvent: "PermissionRequest",

    onHook: Effect.fnUntraced(function* ({ event, parentPid: pid = 0, env = {}, key }, payload) {
      if (payload.hook_event_name !== event || pid <= 1) return undefined
      if (event === "SessionEnd")
        return yield* Effect.as(
          /^(clear|resume)$/.test(payload.reason ?? "") ? Effect.void : end(pid),
          undefined,
        )
      const terminal = yield* terminalOfHook(pid, payload.cwd, env)
      yield* terminal.lookForSocket(env, [pid])
      // dcode has no list of allowed tools. c3's own ask for a tap themselves wherever they need one.
      const isOwn = key !== undefined && tools.all().some(({ name }) => payload.tool_name === `c3_${name}`)
      const output = yield* handle(terminal, payload, isOwn ? undefined : key)
      return isOwn ? permissionOutput({ behavior: "allow" }) : output
    }),

    // Another process may have the pid by now, so a terminal with no socket returns only with its next hook.
    recover: Effect.gen(function* () {
      for (const { info } of link.sessions(HOST.host))
        if (
          info.reportsAnswers &&
          !hooked.has(info.pid) &&
          isAlive(info.pid) &&
          findEventSocket({}, [info.pid])
        )
          yield* openHooked(info, {})
    }).pipe(oneAtATime),
  } satisfies HookedDriver<Payload>
})

export const attachedDcode = hookedHost(HOST.host, Payload, make)
