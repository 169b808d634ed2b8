// A hub and its members, each with agents on a scripted runner and a git repository of its own.
import type { Message } from "@c3/core/ports/Message"
import type { Place } from "@c3/core/ports/Route"
import { Members } from "@c3/machines/hub/Members"
import { review } from "@c3/review/Feature"
import { work } from "@c3/work/Feature"
import { jobs } from "@c3/work/jobs/Feature"
import { workOnMachines } from "@c3/work/machines/Feature"
import { messaging } from "@c3/work/messaging/Feature"
import { Effect } from "effect"
import { vi } from "vitest"
import { settle } from "../Idle.ts"
import { eventually } from "../Waiting.ts"
import { makeAgentBroker } from "./AgentBroker.ts"
import { PLACES } from "./FakeChannel.ts"
import { makeHub } from "./Machines.ts"
import { folderAt, repositoryAt } from "./Repository.ts"

type Broker = Effect.Effect.Success<ReturnType<typeof makeAgentBroker>>

/** The hub has the agent `pear`, and the member `devbox` has `plum`. Neither answers in a topic. */
export const makeWorkMachines = Effect.gen(function* () {
  vi.stubEnv("GIT_CONFIG_GLOBAL", "/dev/null")
  vi.stubEnv("GIT_CONFIG_NOSYSTEM", "1")
  const made = yield* makeHub((features) =>
    makeAgentBroker({}, [...features, work, review, messaging, jobs, workOnMachines]),
  )
  const { posts } = made.hub.channel

  // Git takes real time, so these wait for what it leads to.
  const until = <A>(check: () => A) =>
    Effect.promise(() =>
      eventually(check, { timeoutMs: 15_000 }).catch((error: Error) => {
        throw new Error(
          [error.message, ...posts.map(({ route, text }) => `${route}: ${text}`)].join("\n---\n"),
        )
      }),
    ).pipe(Effect.zipLeft(settle))
  const read = new Set()
  const next = <A>(all: ReadonlyArray<A>, matches: (it: A) => unknown) =>
    Effect.tap(
      until(() => all.find((it) => !read.has(it) && matches(it))),
      (found) => read.add(found),
    )

  const equip = Effect.fnUntraced(function* <B extends Broker>(broker: B, agent: string) {
    const repo = repositoryAt(broker.project)
    const addAgent = (name: string) => broker.cli("create", { name, path: broker.project })
    yield* addAgent(agent)
    /** Its next session that has been given such a prompt. */
    const turn = (pattern: string | RegExp = "") =>
      Effect.map(
        next(broker.script.sessions, (it) => it.inputs[0]?.text.match(pattern)),
        (it) => Object.assign(it, { told: it.inputs[0]?.text, ...folderAt(it.launch.program.cwd) }),
      )
    return { ...broker, repo, turn, addAgent }
  })
  const addMember = (name: string, agent: string) =>
    Effect.flatMap(made.addMember(name), (it) => equip(it, agent))
  const [hub, devbox] = [yield* equip(made.hub, "pear"), yield* addMember("devbox", "plum")]

  return {
    hub,
    devbox,
    addMember,
    until,
    own: hub.get(Members).ownName(),
    /** The first post that matches, of those not given before. */
    post: (pattern: string | RegExp) => next(posts, (it) => it.text.match(pattern)),
    ask: Effect.fnUntraced(function* (
      text: string,
      place: Place = PLACES.api,
      fields: Partial<Message> = {},
    ) {
      const { id } = yield* hub.say(text, { place, ...fields })
      return (yield* until(() => posts.find(({ replyTo }) => replyTo === id))).text
    }),
    /** Restarts one end of devbox's link, and connects it again. */
    restart: (machine: Pick<Broker, "restart">) => Effect.all([devbox.cut, machine.restart, devbox.connect]),
  }
})
