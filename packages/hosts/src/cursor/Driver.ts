// Cursor. Only its hooks know the conversation, and one adapter may serve several. So a session follows the one last
// typed in until it has a topic, or the one that called `attach`. No other conversation is given its messages.
import type { Hello } from "@c3/core/ports/Hello"
import { gatewayTo, pullPort, sessionInfo } from "@c3/core/ports/HostDriver"
import { HostLink } from "@c3/core/ports/HostLink"
import type { Connection } from "@c3/core/ports/SessionState"
import { peekJson } from "@c3/util/Files"
import { randomId } from "@c3/util/RandomId"
import type { Refusal } from "@c3/util/Refusal"
import { Effect, Predicate } from "effect"
import { PLUGIN_MARK } from "../claude/attached/Launch.ts"
import { hasHook } from "../shared/FileInstaller.ts"
import { makeHookCards } from "../shared/HookCards.ts"
import { type HookedDriver, hookedHost } from "../shared/HookedHost.ts"
import { adapterAbove, AT_TURN_END, holderOf } from "../shared/TurnEnd.ts"
import { cursorFile } from "./Installer.ts"
import { askAboutCommand } from "./ShellCards.ts"
import { makeTurns, Payload } from "./Turns.ts"

const HOST = { host: "cursor", label: "Cursor" }

interface Served extends Connection {
  readonly hello: Hello
  readonly hostPid: number
  readonly hear: ReturnType<typeof makeTurns>
  /** Tells core whether the answers will come through the hooks. */
  readonly expectAnswers: (reportsAnswers: boolean) => Effect.Effect<unknown>
  /** Ends the result of the latest `attach`, until a hook shows which conversation got that result. */
  mark?: string | undefined
}

const hasAnswerHook = ({ env }: Hello): Effect.Effect<boolean> =>
  hasHook(cursorFile(env, "hooks.json"), "afterAgentResponse")

/** Cursor also starts the server of c3's Claude Code plugin, which would be a second session. */
const idleBecause = ({ env }: Hello): Effect.Effect<string | undefined> => {
  if (!env[PLUGIN_MARK]) return Effect.succeed(undefined)
  return Effect.map(peekJson(cursorFile(env, "mcp.json")), ({ mcpServers }) =>
    Predicate.hasProperty(mcpServers, "c3")
      ? "This copy of c3 is Claude Code's. Use the server named c3, which `agent mcp enable c3` turns on."
      : undefined,
  )
}

const identify = ({ report }: Served, conversation: string): Effect.Effect<void> =>
  report({ _tag: "Identified", conversation })

const attach = Effect.fnUntraced(function* (adapter: Served, run: Effect.Effect<string, Refusal>) {
  const { session } = adapter
  const { conversation, route } = session
  // Until a hook says who is calling, the new topic must not be recorded as the last conversation's.
  const unknown = `unknown-${randomId()}`
  yield* identify(adapter, unknown)
  const restore = Effect.suspend(() =>
    conversation !== null && route !== null && session.route === route && session.conversation === unknown
      ? identify(adapter, conversation)
      : Effect.void,
  )
  const result = yield* Effect.ensuring(run, restore)
  if (!result.startsWith("Attached")) return result
  adapter.mark = randomId()
  return `${result}\n(attachment ${adapter.mark})`
})

const make = Effect.gen(function* () {
  const [link, cards] = yield* Effect.all([HostLink, makeHookCards])
  const adapters = new Set<Served>()

  const adapterFor = Effect.fnUntraced(function* (event: string, conversation: string, pid: number) {
    const holder = holderOf(link, HOST.host, conversation)
    const known = [...adapters].filter(({ session }) => session.conversation === conversation)
    if (holder) return known.find(({ session }) => session === holder)
    if (known.length === 1) return known[0]
    const isTyped = event === "beforeSubmitPrompt"
    const isUnnamed = ({ session, hello }: Served): boolean => session.conversation === hello.instance
    const mayReturn = yield* link.hasTopic(HOST.host, conversation)
    const takesIt = (it: Served): boolean =>
      isUnnamed(it) || (it.session.route === null && (isTyped || mayReturn))
    const adapter = [...adapters].some(takesIt) ? yield* adapterAbove(pid, adapters) : undefined
    return adapter && takesIt(adapter)
      ? yield* Effect.as(identify(adapter, conversation), adapter)
      : undefined
  })

  return {
    ...HOST,
    recognises: ({ client }) => /^cursor\b/i.test(client.name),
    fetchPrompt: true,
    idleBecause,
    cardEvent: "beforeShellExecution",

    onHook: Effect.fnUntraced(function* ({ event, pid, key }, payload) {
      const { conversation_id: conversation, command } = payload
      if (payload.hook_event_name !== event) return undefined
      if (event === "afterMCPExecution") {
        const result = payload.tool_name?.endsWith("attach") ? JSON.stringify(payload.result_json ?? "") : ""
        const caller = [...adapters].find(({ mark }) => mark && result.includes(mark))
        if (!caller) return undefined
        caller.mark = undefined
        return yield* Effect.as(identify(caller, conversation), undefined)
      }
      const adapter = yield* adapterFor(event, conversation, pid)
      // The broker has restarted, and the adapter is on its way back.
      if (!adapter) return key && holderOf(link, HOST.host, conversation)?.working ? "later" : undefined
      // A run with `-p` has none of these hooks, so only they show that answers will come.
      if (event === "beforeSubmitPrompt" || event === "afterAgentResponse")
        yield* adapter.expectAnswers(yield* hasAnswerHook(adapter.hello))
      const output = yield* adapter.hear(payload)
      // Cursor runs a command in its sandbox without asking.
      if (!key || !command || payload.sandbox === true) return output
      return yield* askAboutCommand(cards, adapter, adapter.hello.env, key, {
        command,
        cwd: payload.cwd ?? "",
      })
    }),

    connect: Effect.fn("Cursor.connect")(function* ({ hello }) {
      const before = link.sessions(HOST.host).find(({ info }) => info.id === hello.instance)
      const port = { ...pullPort(HOST.label), answer: cards.answer }
      const connect = (reportsAnswers: boolean): Effect.Effect<Connection> =>
        Effect.tap(link.connect({ ...sessionInfo(HOST, hello), reportsAnswers }, port), ({ report }) =>
          report({ _tag: "ReachChanged", reach: { mode: "pull", reason: AT_TURN_END } }),
        )
      const own = yield* connect(before?.info.reportsAnswers ?? false)
      const adapter: Served = {
        ...own,
        hello,
        hostPid: hello.parentPid,
        hear: makeTurns(link, own),
        expectAnswers: (wanted) =>
          own.session.port === port && own.session.info.reportsAnswers !== wanted
            ? connect(wanted)
            : Effect.void,
      }
      yield* identify(adapter, before?.conversation ?? hello.instance)
      adapters.add(adapter)
      yield* Effect.addFinalizer(() => Effect.sync(() => adapters.delete(adapter)))
      return {
        ...gatewayTo(own),
        info: { ...own.session.info, reportsAnswers: yield* hasAnswerHook(hello) },
        aroundTool: (call, run) =>
          link.turnEnd.aroundTool(own.session, call, call.name === "attach" ? attach(adapter, run) : run),
        beforeEnd: Effect.zipRight(link.turnEnd.confirm(own.session), own.end),
      }
    }),
  } satisfies HookedDriver<Payload>
})

export const attachedCursor = hookedHost(HOST.host, Payload, make)
