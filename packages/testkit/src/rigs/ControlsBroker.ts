// The controls feature, with scripted terminals that can change their mode and model.
import type { Controls } from "@c3/core/ports/Controls"
import type { Facts } from "@c3/core/ports/Facts"
import type { SessionInfo } from "@c3/core/ports/Session"
import { Effect } from "effect"
import { makeAgentBroker } from "./AgentBroker.ts"
import type { Post } from "./FakeChannel.ts"

const MODELS = [
  { id: "opus", label: "Opus 4.5", efforts: ["low", "high", "xhigh", "ultra"] },
  { id: "sonnet", label: "Sonnet 4.5", efforts: ["low", "high"] },
  { id: "haiku", label: "Haiku" },
  { id: "gpt-5.1-codex-max", label: "Codex Max" },
]

export const labelsOf = (post: Pick<Post, "content"> | undefined): ReadonlyArray<string> =>
  (post?.content.buttons ?? []).flat().map(({ text }) => text)

export const makeControlsBroker = Effect.fnUntraced(function* (config: object = {}) {
  const broker = yield* makeAgentBroker({}, [], config)

  /** It attaches to `topic`, unless that is null. A test may change its `abilities`. */
  const terminal = Effect.fnUntraced(function* (
    id = "one",
    topic: string | null = "api",
    info: Partial<SessionInfo> = {},
  ) {
    const session = yield* broker.session(id, { label: "Term", cwd: broker.project, ...info })
    const changed = (facts: Facts) => ({ _tag: "FactsChanged", facts }) as const
    const confirm = (facts: Facts) => Effect.as(session.connection.report(changed(facts)), undefined)
    const abilities = Object.assign(session.connection.session.port?.controls ?? {}, {
      modes: ["plan", "ask", "edits", "auto"],
      setMode: (mode) => confirm({ mode }),
      models: Effect.succeed(MODELS),
      setModel: ({ model, effort }) => {
        const label = MODELS.find((it) => it.id === model)?.label
        return confirm({
          ...(model && { model: { id: model, label: label ?? model } }),
          ...(effort && { effort }),
        })
      },
    } satisfies Controls)
    if (topic !== null) yield* session.attach(topic)
    return Object.assign(session, {
      abilities,
      tell: (facts: Facts) => session.report(changed(facts)),
      facts: () => session.connection.session.facts,
    })
  })

  /** Sends a command, and returns its answer, which follows later edits. */
  const ask = (...args: Parameters<typeof broker.say>) =>
    Effect.map(broker.say(...args), ({ id }) => broker.channel.posts.find(({ replyTo }) => replyTo === id))

  return { ...broker, terminal, ask }
})
