// Core with agents, tasks and the away feature, and scripted terminals that a person can type at.
import { away } from "@c3/away/Feature"
import type { Controls } from "@c3/core/ports/Controls"
import type { SessionEvent, SessionInfo } from "@c3/core/ports/Session"
import { Routes } from "@c3/core/routes/Routes"
import type { Feature } from "@c3/core/runtime/Feature"
import { work } from "@c3/work/Feature"
import { Effect } from "effect"
import { makeAgentBroker } from "./AgentBroker.ts"
import { PLACES, type Post } from "./FakeChannel.ts"

export const labelsOf = (post: Post | undefined): ReadonlyArray<string> =>
  post?.content.buttons?.flat().map(({ text }) => text) ?? []

export const makeAwayBroker = Effect.fnUntraced(function* (
  keys: object = {},
  more: ReadonlyArray<Partial<Feature>> = [],
) {
  const broker = yield* makeAgentBroker({}, [work, away, ...more], keys)
  const { channel } = broker
  let turns = 0

  /** Opens a terminal in the folder, or reconnects one. `first` is what it reports before it is ready. */
  const terminal = Effect.fnUntraced(function* (
    id: string,
    cwd: string,
    { first = [], ...info }: Partial<SessionInfo> & { first?: Array<SessionEvent> } = {},
  ) {
    /** What the terminal was told to show, as topic and notice. */
    const shown: Array<[string | undefined, string | undefined]> = []
    const controls: Controls = {
      showAtDesk: (topic, notice) => Effect.sync(() => void shown.push([topic, notice])),
    }
    const session = yield* broker.session(id, { cwd, ...info }, first, controls)
    let turnId = ""
    return Object.assign(session, {
      shown,
      control: (more: Controls) => Object.assign(session.connection.session.port?.controls ?? {}, more),
      topic: () => {
        const { route } = session.connection.session
        return route === null ? undefined : broker.get(Routes).get(route).name
      },
      /** Starts a desk turn, and returns its id. */
      type: Effect.fnUntraced(function* (text: string) {
        turnId = `desk-${turns++}`
        yield* session.report({ _tag: "TurnStarted", origin: "keyboard", turnId })
        yield* session.report({ _tag: "TypedAtDesk", text, turnId })
        return turnId
      }),
      speak: (text: string) => session.report({ _tag: "Said", text }),
      end: (text: string, outcome: "answered" | "failed" | "interrupted" = "answered") =>
        session.finishTurn(text, { turnId, outcome }),
    })
  })

  return {
    ...broker,
    terminal,
    /** Sends a chat command, and returns the post that answers it, as it is now. */
    ask: (text: string, place: Parameters<typeof broker.command>[1] = PLACES.api) =>
      Effect.map(broker.say(text, { place }), ({ id }) => ({
        ...(channel.posts.find(({ replyTo }) => replyTo === id) as Post),
      })),
    /** Taps a button in whichever chat its message is, and returns what was posted since. */
    press: Effect.fnUntraced(function* (
      post: Post,
      label: string,
      sender?: Parameters<typeof broker.tap>[2],
    ) {
      if (!labelsOf(post).some((text) => text.includes(label)))
        return yield* Effect.dieMessage(`No button ${label} among: ${labelsOf(post).join(", ")}`)
      const before = channel.posts.length
      const route = broker
        .get(Routes)
        .all()
        .find(({ name }) => name === post.route)
      yield* broker.tap(post, label, sender, route?.chat)
      return channel.posts.slice(before)
    }),
  }
})
